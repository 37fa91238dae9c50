"""Route classes that add sign-in, the CSRF check, error pages and security headers to every page.

A signed-in request has its `Caller` where the API's has, so a page names its scope as a route does.
"""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute

from api.console import cookies, projects, unsent
from api.console.rendering import redirect, render_problem
from api.problems import as_problem
from engine.access import Caller
from services.paging import Paging
from services.tenancy import sign_ins
from services.tenancy.sign_ins import SignedOut

PAGE_SIZE = 50
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class OpenRoute(APIRoute):
    def get_route_handler(self) -> _Handler:
        page = super().get_route_handler()

        async def handle(request: Request) -> Response:
            # A form sends its empty fields too, and they mean "any".
            query = parse_qsl(request.scope["query_string"].decode(errors="replace"))
            request.state.project = dict(query).get(projects.PARAMETER)
            query = [(name, value) for name, value in query if name != projects.PARAMETER]
            request.scope["query_string"] = urlencode(query).encode()
            try:
                response = await self.admit(request) or await page(request)
            except Exception as error:
                response = render_problem(request, as_problem(error))
            response.headers.update(HEADERS)
            membership = getattr(request.state, "membership", None)
            if membership and membership.project.name != request.cookies.get(cookies.PROJECT):
                cookies.set_cookie(request, response, cookies.PROJECT, membership.project.name)
            return response

        return handle

    async def admit(self, request: Request) -> Response | None:
        """Returns a response to send in place of the page, or None to let the request through."""
        return None


class SignedInRoute(OpenRoute):
    async def admit(self, request: Request) -> Response | None:
        who = await sign_ins.find(request.app.state.context, request.cookies.get(cookies.SIGNED_IN))
        named, is_form = request.state.project, request.method != "GET"
        unsaved = is_form and request.scope["path"] != "/console/sign-out"
        if unsaved and unsent.can_keep(request) and not await _is_current(request, who):
            return unsent.keep(request, _return_path(request, named))
        if isinstance(who, SignedOut):
            return redirect("/sign-in", next=_return_path(request, named), unsaved=unsaved or None)
        if is_form:
            named = str((await request.form()).get(projects.PARAMETER, "")) or None
        if isinstance(who, Caller):
            request.state.caller = who
            projects.require_own(who, named)
        elif named or is_form:
            projects.enter(request, who, named)
        else:
            return RedirectResponse(_return_path(request, await projects.likeliest(request, who)), 303)
        if is_form:
            await cookies.require_csrf_token(request, cookies.SIGNED_IN)
        return None


async def _is_current(request: Request, who: object) -> bool:
    """Whether the form was served to the sign-in that now sends it."""
    return not isinstance(who, SignedOut) and await cookies.has_csrf_token(request, cookies.SIGNED_IN)


def pages(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=f"/console{prefix}", route_class=SignedInRoute)


def _return_path(request: Request, project: str | None) -> str:
    """Returns the page that was asked for, in this project. For a POST, that is the one with the form."""
    if request.method == "GET":
        path, query = quote(request.scope["path"]), request.scope["query_string"].decode()
        if project:
            query = "&".join(filter(None, (query, urlencode({projects.PARAMETER: project}))))
    else:
        _, _, path, query, _ = urlsplit(request.headers.get("referer", ""))
    return f"{path}?{query}" if query else path


async def _paging(cursor: str | None = None) -> Paging:
    return Paging(PAGE_SIZE, cursor)


Paged = Annotated[Paging, Depends(_paging)]
