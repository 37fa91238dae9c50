"""Routes that import trace files and derive stored runs again."""

from fastapi import APIRouter, Request

from api.auth import Configurer, Ingester
from api.dependencies import FILE_BODY, AppContext
from engine.traces import limits
from services.traces import ingestion

router = APIRouter(prefix="/api/v1/traces", tags=["traces"], max_body_size=limits.REQUEST_BYTES)


@router.post("/import", openapi_extra=FILE_BODY)
async def import_traces(
    ctx: AppContext, caller: Ingester, request: Request, settle: bool = True
) -> ingestion.ImportedTraces:
    """Stores the trace file in the body, in any format that `jurat traces import` reads.

    Its scores are stored only if the key also has the `feedback` scope.
    """
    return await ingestion.import_file(ctx, caller, await request.body(), settle)


@router.post("/reprocess")
async def reprocess_traces(
    ctx: AppContext, caller: Configurer, cursor: str | None = None
) -> ingestion.Reprocessed:
    """Derives one page of runs again from their spans. Repeat with `next_cursor` until it is null."""
    return await ingestion.reprocess(ctx, caller, cursor)
