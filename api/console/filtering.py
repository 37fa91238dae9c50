"""Routes for a page with a form of filters: they tidy what was typed, and show a bad filter in place."""

import re
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from api.console.routing import SignedInRoute
from api.problems import as_problem
from engine.validation import AllInvalid, Invalid
from services.problems import Problem

ShowForm = Callable[[Request, Problem], Awaitable[Response]]


def filtered_pages(prefix: str, show_form: ShowForm) -> APIRouter:
    """Like `pages`. If a route with no path parameter refuses its query, `show_form` answers in its place."""

    class ShowsBadFilters(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            page = super().get_route_handler()

            async def handle(request: Request) -> Response:
                query = request.scope["query_string"].decode()
                request.scope["query_string"] = urlencode(list(_tidied(parse_qsl(query)))).encode()
                try:
                    return await page(request)
                except (Problem, Invalid, AllInvalid, RequestValidationError) as error:
                    if (problem := as_problem(error)).status not in (400, 404):
                        raise
                    return await show_form(request, problem)

            return page if self.param_convertors else handle

    class FilteredRoute(SignedInRoute, ShowsBadFilters):
        """In this order, a request is signed in before its filters are read."""

    return APIRouter(prefix=f"/console{prefix}", route_class=FilteredRoute)


def _tidied(query: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Drops the spaces around values, and splits an evaluator's `name@3` into its name and version."""
    given = [(name, value.strip()) for name, value in query if value.strip()]
    evaluator_id, _, version = dict(given).get("evaluator_id", "").partition("@")
    for name, value in given:
        if name == "evaluator_id":
            yield name, evaluator_id.strip()
        elif name == "where":
            yield name, "=".join(re.split(r" ?= ?", value, maxsplit=1))
        elif name != "version" or not version:
            yield name, value.removeprefix("@") if name == "version" else value
    if version:
        yield "version", version.strip()
