"""The page that lists outside scores, which the figures of the overview and of monitors open."""

from fastapi import Request, Response

from api.auth import Reader
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from api.filters import OnlyCountedScores
from services.scores import outside
from store.scores.outside import ScoreFilter

router = pages("/scores")


@router.get("")
async def list_scores(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    paging: Paged,
    only: OnlyCountedScores,
    name: str | None = None,
) -> Response:
    page = await outside.page(ctx, caller, ScoreFilter(name=name), paging, only)
    return await render(request, "scores", page=page)
