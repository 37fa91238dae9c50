"""The page that searches runs' text and judges' explanations."""

from fastapi import Request, Response

from api.auth import Searcher
from api.console.forms import catch_problem
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from api.filters import FilteredSearch, SearchPlaces
from services.search import search

router = pages("/search")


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
    page = None
    with catch_problem() as caught:
        if q:
            page = await search.page(ctx, caller, q, places, filters, paging)
    return await render(request, "search", caught.problem, page=page)
