"""Answers a form with a page in place of a redirect, since no address may carry what was typed."""

from fastapi import Request, Response

from api.console.rendering import render
from services.problems import Problem


async def render_at(
    request: Request, address: str, name: str, problem: Problem | None = None, **values: object
) -> Response:
    """Renders a page that refreshes from `address`, so that it too drops content that is denied later.

    Its template includes `parts/address.html`.
    """
    if request.method != "GET":
        values |= {"address": address, "reloadable": True}
    return await render(request, name, problem, **values)
