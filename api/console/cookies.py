"""The console's cookies, and the CSRF token that ties a form to one of them."""

import secrets
from datetime import timedelta

from fastapi import Request, Response

from engine.text import digest
from services.problems import Problem
from services.tenancy.sign_ins import LIFETIME

SIGNED_IN = "jurat_console"
VISITOR = "jurat_visitor"
"""Guards the sign-in form, or another site could sign a browser in to a project of its choosing."""
ATTEMPT = "jurat_attempt"
"""Begins the name of a cookie that lasts while the browser is at the identity provider."""
PROJECT = "jurat_project"
"""The project that a person last used. It decides only where an address that names none leads."""


def set_cookie(
    request: Request,
    response: Response,
    name: str,
    value: str | None,
    lifetime: timedelta = LIFETIME,
    path: str = "/console",
) -> None:
    """Sets the cookie, or with None removes it."""
    public_url = request.app.state.context.options.public_url or ""
    response.set_cookie(
        name,
        value or "",
        max_age=int(lifetime.total_seconds()) if value else 0,
        path=path,
        secure=request.url.scheme == "https" or public_url.rstrip("/") == f"https://{request.url.netloc}",
        httponly=True,
        # Strict would sign out whoever follows a webhook's link from their chat or mail.
        samesite="lax",
    )


def csrf_token(cookie: str) -> str:
    return digest(f"csrf {cookie}")


async def has_csrf_token(request: Request, name: str) -> bool:
    cookie, given = request.cookies.get(name, ""), str((await request.form()).get("csrf", ""))
    return bool(cookie) and secrets.compare_digest(given.encode(), csrf_token(cookie).encode())


async def require_csrf_token(request: Request, name: str) -> None:
    if not await has_csrf_token(request, name):
        raise foreign_form()


def foreign_form() -> Problem:
    detail = "This form is out of date, or did not come from the console. Reload its page and try again."
    return Problem(403, "csrf_refused", detail)
