"""Mounts the web console, with every `router` in `api/console/pages/`."""

import importlib
import pkgutil

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from api.console import assets
from api.console import pages as page_modules
from api.console.pages import sign_in
from api.console.rendering import redirect
from api.console.routing import pages
from services.problems import Problem

router = APIRouter(include_in_schema=False)


@router.get("/")
async def to_console() -> RedirectResponse:
    return RedirectResponse("/console")


router.include_router(assets.router)
router.include_router(sign_in.open_router)
for _page in pkgutil.iter_modules(page_modules.__path__, f"{page_modules.__name__}."):
    router.include_router(importlib.import_module(_page.name).router)


# It matches every path, so it goes last.
_fallback = pages()


@_fallback.get("/{path:path}")
async def missing(path: str) -> Response:
    if not path:
        return redirect("")
    raise Problem(404, "not_found", "The console has no such page.")


router.include_router(_fallback)
