"""Routes that read runs and sessions."""

from fastapi import APIRouter

from api.auth import ContentReader, Reader
from api.dependencies import AppContext, Paged
from api.filters import FilteredRuns
from services import masking
from services.paging import Page
from services.traces import runs
from store.traces.runs import Group, RunFilter

router = APIRouter(prefix="/api/v1", tags=["runs"])


@router.get("/runs")
async def list_runs(
    ctx: AppContext, caller: Reader, filters: FilteredRuns, paging: Paged
) -> Page[runs.RunSummary]:
    return await runs.page(ctx, caller, filters, paging)


@router.get("/moved-runs")
async def list_moved_runs(
    ctx: AppContext, caller: Reader, from_session: str, paging: Paged
) -> Page[runs.RunSummary]:
    """Lists the runs that were in this session until a late span, or a change of settings, moved them."""
    key = await masking.lookup(ctx, caller.project_id, from_session)
    return await runs.page(ctx, caller, RunFilter(former_session_key=key), paging)


@router.get("/run-groups")
async def group_runs(ctx: AppContext, caller: Reader, filters: FilteredRuns, group_by: str) -> Page[Group]:
    """Returns counts, duration and cost for the 1,000 largest groups by `group_by`.

    They count production's runs, or with `experiment_run=true` experiments' runs instead.
    """
    return await runs.groups(ctx, caller, filters, group_by)


@router.get("/runs/{run_id}")
async def get_run(ctx: AppContext, caller: Reader, run_id: str) -> runs.RunDetail:
    return await runs.detail(ctx, caller, run_id)


@router.get("/runs/{run_id}/content")
async def get_run_content(ctx: AppContext, caller: ContentReader, run_id: str) -> runs.ReadableContent:
    return await runs.content(ctx, caller, run_id)


@router.get("/sessions/{key:path}")
async def get_session(ctx: AppContext, caller: Reader, key: str) -> runs.SessionDetail:
    return await runs.session(ctx, caller, key)
