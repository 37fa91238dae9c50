"""The page that lists what rules and backfills have yet to score."""

from fastapi import Request, Response

from api.auth import Reader
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.sampling.backlog import Stage
from services.sampling import backlog

router = pages("/backlog")


@router.get("")
async def list_backlog(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    paging: Paged,
    job_id: str | None = None,
    stage: Stage | None = None,
) -> Response:
    return await render(request, "backlog", page=await backlog.page(ctx, caller, job_id, stage, paging))
