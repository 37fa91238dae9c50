"""Mounts the web console, which lives in `api/console/`."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse

from api.console import assets
from api.console.pages import (
    approvals,
    drafts,
    evaluations,
    evaluators,
    experiments,
    missing,
    overview,
    review,
    runs,
    settings,
    sign_in,
)

router = APIRouter(include_in_schema=False)


@router.get("/")
async def to_console() -> RedirectResponse:
    return RedirectResponse("/console")


router.include_router(assets.router)
router.include_router(sign_in.open_router)
for _page in (
    sign_in,
    overview,
    approvals,
    runs,
    evaluations,
    evaluators,
    drafts,
    experiments,
    review,
    settings,
):
    router.include_router(_page.router)
# It matches every path, so it goes last.
router.include_router(missing.router)
