"""Renders templates into responses. Every value is escaped, and no template marks one safe."""

import asyncio
from functools import partial
from http import HTTPStatus
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from api.console import assets, charts, cookies, formatting, navigation
from engine.access import Caller
from engine.evaluators.drafts import owner_of
from engine.experiments.formatting import baseline_text, coverage_text, unseen_text
from engine.plurals import counted
from engine.scores.conditions import show_condition
from services.evaluations import results
from services.problems import Problem

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("api.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(formatting.FILTERS, counted=counted, coverage=coverage_text, owner=owner_of)
_templates.filters.update(baseline_coverage=baseline_text, unseen=unseen_text)
_templates.globals.update(assets=assets.URLS, charts=charts, condition=show_condition)


async def render(
    request: Request, name: str, problem: Problem | None = None, **values: object
) -> HTMLResponse:
    """Renders a page. `problem` is an error to show above a form, which keeps what was typed into it."""
    caller, waiting = _caller(request), 0
    if caller and navigation.APPROVALS in navigation.open_to(caller):
        waiting = await results.count_pending_approvals(request.app.state.context, caller)
    return await asyncio.to_thread(_respond, request, name, problem, {"waiting": waiting, **values})


async def render_at(
    request: Request, address: str, name: str, problem: Problem | None = None, **values: object
) -> HTMLResponse:
    """Answers a form with a page, where a redirect would put what was typed into an address.

    The page refreshes from `address`, so it drops content that is denied later. Its template includes
    `parts/address.html`.
    """
    if request.method != "GET":
        values |= {"address": address, "reloadable": True}
    return await render(request, name, problem, **values)


def render_problem(request: Request, problem: Problem) -> HTMLResponse:
    """Renders an error page. It reads nothing from the database, which may be what failed."""
    return _respond(request, "problem", problem, {"waiting": 0, "phrase": HTTPStatus(problem.status).phrase})


def redirect(path: str, **query: object) -> RedirectResponse:
    """Redirects to a path under /console."""
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return RedirectResponse(f"/console{path}{'?' if given else ''}{given}", 303)


def _respond(request: Request, name: str, problem: Problem | None, values: dict[str, object]) -> HTMLResponse:
    caller = _caller(request)
    common = {
        "caller": caller,
        # Inside a macro, Jinja gives `caller` a meaning of its own.
        "own_project": caller.project.name if caller else None,
        "membership": getattr(request.state, "membership", None),
        "memberships": getattr(request.state, "memberships", ()),
        "sections": navigation.open_to(caller) if caller else [],
        "can": partial(navigation.holds, caller) if caller else None,
        "csrf": cookies.csrf_token(request.cookies.get(cookies.SIGNED_IN, "")),
        "query": request.query_params if request.method == "GET" else {},
        "with_query": partial(_with_query, request),
        "problem": problem,
        "reloadable": request.method == "GET",
    }
    page = _templates.get_template(f"{name}.html").render(common | values)
    return HTMLResponse(page, problem.status if problem else 200)


def _caller(request: Request) -> Caller | None:
    return getattr(request.state, "caller", None)


def _with_query(request: Request, **changes: object) -> str:
    """A link to this page with some parameters changed. None removes one."""
    kept = [(name, value) for name, value in request.query_params.multi_items() if name not in changes]
    return "?" + urlencode([*kept, *((name, value) for name, value in changes.items() if value is not None)])
