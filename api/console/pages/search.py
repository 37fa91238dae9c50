"""The page that searches runs' text and judges' explanations."""

from contextlib import suppress

from fastapi import Request, Response

from api.auth import Searcher
from api.console import run_ids
from api.console.filtering import filtered_pages
from api.console.forms import catch_problem
from api.console.rendering import render
from api.console.routing import Paged
from api.dependencies import AppContext
from api.filters import FilteredSearch, SearchPlaces
from engine.validation import Invalid
from services.problems import Problem
from services.search import search


async def _show_form(request: Request, problem: Problem) -> Response:
    return await render(request, "search", problem, page=None, named_runs=[])


router = filtered_pages("/search", _show_form)


@router.get("")
async def search_text(
    request: Request,
    ctx: AppContext,
    caller: Searcher,
    places: SearchPlaces,
    filters: FilteredSearch,
    paging: Paged,
    q: str = "",
) -> Response:
    page, named_runs = None, []
    with suppress(Invalid):  # Most words are no id.
        named_runs = await run_ids.first_two(ctx, caller, run_ids.prefix_of(q, "q"))
    with catch_problem() as caught:
        if q:
            page = await search.page(ctx, caller, q, places, filters, paging)
    return await render(request, "search", caught.problem, page=page, named_runs=named_runs)
