"""Routes that have a model draft a better judge, and test the draft on held-out labels."""

from fastapi import APIRouter

from api.auth import Configurer, Improver, ReaderOrConfigurer
from api.dependencies import AppContext, Paged
from engine.access import Name
from services.improvement import improvements
from services.improvement.improvements import Estimate, ImprovementView, NewImprovement
from services.paging import Page

router = APIRouter(prefix="/api/v1/evaluation/improvements", tags=["improvements"])


@router.post("", status_code=202)
async def start_improvement(ctx: AppContext, caller: Improver, body: NewImprovement) -> ImprovementView:
    """Starts a job that drafts a better judge and tests it. It saves no version."""
    return await improvements.start(ctx, caller, body)


@router.post("/estimate")
async def estimate_improvement(ctx: AppContext, caller: Improver, body: NewImprovement) -> Estimate:
    """Says which labels the same request would use, and what it would cost. It calls no model."""
    return await improvements.estimate(ctx, caller, body)


@router.get("")
async def list_improvements(
    ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged, evaluator_id: Name | None = None
) -> Page[ImprovementView]:
    return await improvements.page(ctx, caller, evaluator_id, paging)


@router.get("/{improvement_id}")
async def get_improvement(
    ctx: AppContext, caller: ReaderOrConfigurer, improvement_id: str
) -> ImprovementView:
    """Returns the job with this `job_id`, with its report and its draft once it has them."""
    return await improvements.get(ctx, caller, improvement_id)


@router.post("/{improvement_id}/cancel")
async def cancel_improvement(ctx: AppContext, caller: Configurer, improvement_id: str) -> ImprovementView:
    return await improvements.cancel(ctx, caller, improvement_id)
