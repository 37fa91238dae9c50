"""The page that says why a figure changed, and the list of a finding's runs."""

from typing import Annotated

from fastapi import Query, Request, Response

from api.auth import Reader
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from api.filters import AskedWhy
from services.why import answers

router = pages("/why")


@router.get("")
async def show_why(request: Request, ctx: AppContext, caller: Reader, query: AskedWhy) -> Response:
    return await render(request, "why", answer=await answers.why(ctx, caller, query))


@router.get("/runs")
async def list_runs_of_finding(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    query: AskedWhy,
    paging: Paged,
    part: Annotated[str, Query(alias="slice")],
) -> Response:
    return await render(request, "why_runs", page=await answers.runs(ctx, caller, query, part, paging))
