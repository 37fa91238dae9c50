"""The routes that say why a figure changed."""

from typing import Annotated

from fastapi import APIRouter, Query

from api.auth import Reader
from api.dependencies import AppContext, Paged
from api.filters import AskedWhy
from services.paging import Page
from services.why import answers
from services.why.query import Why

router = APIRouter(prefix="/api/v1/evaluation/why", tags=["summaries"])


@router.get("")
async def why(ctx: AppContext, caller: Reader, query: AskedWhy) -> Why:
    """Explains the change between a window and the equal one before it, or between two experiments."""
    return await answers.why(ctx, caller, query)


@router.get("/runs")
async def list_runs_of_finding(
    ctx: AppContext,
    caller: Reader,
    query: AskedWhy,
    paging: Paged,
    part: Annotated[str, Query(alias="slice", description="A finding's `slice`")],
) -> Page[answers.CountedRun]:
    """Lists the runs that a finding counts, lowest value first. A finding's `runs_url` leads here."""
    return await answers.runs(ctx, caller, query, part, paging)
