"""Mounts the web console, which lives in `api/console/`."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from api.console import assets
from api.console.pages import (
    approvals,
    audit,
    drafts,
    evaluations,
    evaluators,
    experiments,
    overview,
    review,
    runs,
    search,
    settings,
    sign_in,
    why,
)
from api.console.rendering import redirect
from api.console.routing import pages
from services.problems import Problem

router = APIRouter(include_in_schema=False)


@router.get("/")
async def to_console() -> RedirectResponse:
    return RedirectResponse("/console")


router.include_router(assets.router)
router.include_router(sign_in.open_router)
_PAGES = (
    *(sign_in, overview, approvals, runs, search, evaluations, evaluators, drafts, why, experiments, review),
    *(settings, audit),
)
for _page in _PAGES:
    router.include_router(_page.router)


# It matches every path, so it goes last.
_fallback = pages()


@_fallback.get("/{path:path}")
async def missing(path: str) -> Response:
    if not path:
        return redirect("")
    raise Problem(404, "not_found", "The console has no such page.")


router.include_router(_fallback)
