"""The route that searches runs' text and judges' explanations."""

from typing import Annotated

from fastapi import APIRouter, Query

from api.auth import Searcher
from api.dependencies import AppContext, Paged
from api.filters import FilteredSearch, SearchPlaces
from services.search import search

router = APIRouter(prefix="/api/v1", tags=["search"])


@router.get("/search")
async def search_text(
    ctx: AppContext,
    caller: Searcher,
    q: Annotated[str, Query(description='Words and "quoted phrases". A match holds all of them.')],
    places: SearchPlaces,
    filters: FilteredSearch,
    paging: Paged,
) -> search.SearchPage:
    """Finds runs and explanations by their words, newest first. `warnings` says what was not searched."""
    return await search.page(ctx, caller, q, places, filters, paging)
