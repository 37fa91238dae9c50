"""Routes for outside scores, and for the links with which a browser posts one."""

from fastapi import APIRouter, Request

from api.auth import Admin, FeedbackSender, Reader
from api.dependencies import AppContext, Paged
from api.filters import OnlyCountedScores
from services.paging import Page
from services.scores import links, outside
from services.scores.outside import NewScore, ScoreView
from store.scores.outside import ScoreFilter

router = APIRouter(prefix="/api/v1", tags=["outside scores"])


@router.post("/scores")
async def post_score(ctx: AppContext, caller: FeedbackSender, body: NewScore) -> ScoreView:
    """Stores a thumb, a rating or a status. Its trace need not have arrived."""
    return await outside.post(ctx, caller, body)


@router.get("/scores")
async def list_scores(
    ctx: AppContext,
    caller: Reader,
    paging: Paged,
    only: OnlyCountedScores,
    run_id: str | None = None,
    session_key: str | None = None,
    name: str | None = None,
) -> Page[ScoreView]:
    return await outside.page(ctx, caller, ScoreFilter(run_id, session_key, name), paging, only)


@router.delete("/scores/{score_id:path}")
async def delete_score(ctx: AppContext, caller: Admin, score_id: str) -> ScoreView:
    return await outside.delete(ctx, caller, score_id)


@router.post("/score-links")
async def create_link(
    ctx: AppContext, caller: FeedbackSender, body: links.NewLink, request: Request
) -> links.LinkView:
    """Returns a short-lived URL to which a browser can post one score of one run, with no key."""
    return await links.create(ctx, caller, body, str(request.base_url))
