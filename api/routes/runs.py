"""Routes that read runs and sessions."""

from typing import Annotated

from fastapi import APIRouter, Query

from api.auth import ContentReader, Reader
from api.dependencies import AppContext, Paged
from api.filters import FilteredRuns
from services import masking
from services.paging import Page, TimeParameter
from services.traces import questions, runs, sessions
from store.traces.runs import Group, RunFilter
from store.traces.sessions import SessionFilter

router = APIRouter(prefix="/api/v1", tags=["runs"])


@router.get("/runs")
async def list_runs(
    ctx: AppContext, caller: Reader, filters: FilteredRuns, paging: Paged, sort: str | None = None
) -> Page[runs.ListedRun]:
    """Lists the newest first. With `sort=score:NAME` or `sort=result:EVALUATOR`, it lists only the runs that
    have that score, lowest first. A leading `-` puts the highest first.
    """
    return await runs.page(ctx, caller, filters, paging, sort)


@router.get("/run-questions")
async def get_run_questions(
    ctx: AppContext, caller: ContentReader, run_id: Annotated[list[str], Query(max_length=questions.MAX_RUNS)]
) -> questions.Questions:
    """Returns the beginning of what the user asked in each run. Repeat `run_id` for up to 100."""
    return await questions.of_runs(ctx, caller, run_id)


@router.get("/moved-runs")
async def list_moved_runs(
    ctx: AppContext, caller: Reader, from_session: str, paging: Paged
) -> Page[runs.ListedRun]:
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


@router.get("/sessions")
async def list_sessions(
    ctx: AppContext,
    caller: Reader,
    paging: Paged,
    key_prefix: str | None = None,
    since: TimeParameter | None = None,
) -> Page[sessions.SessionSummary]:
    """Lists sessions, beginning with the one whose newest run arrived last."""
    return await sessions.page(ctx, caller, SessionFilter(key_prefix, since), paging)


@router.get("/sessions/{key:path}")
async def get_session(ctx: AppContext, caller: Reader, key: str) -> runs.SessionDetail:
    return await runs.session(ctx, caller, key)
