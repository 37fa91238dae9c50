"""The page that lists sessions."""

from fastapi import Request, Response

from api.auth import Reader
from api.console.filtering import filtered_pages
from api.console.rendering import render
from api.console.routing import Paged
from api.dependencies import AppContext
from engine.evaluations.subjects import SubjectKind
from services.evaluations import results
from services.paging import TimeParameter
from services.problems import Problem
from services.scores import outside
from services.traces import sessions
from store.traces.sessions import SessionFilter


async def _show_form(request: Request, problem: Problem) -> Response:
    return await render(request, "sessions", problem, page=None)


router = filtered_pages("/sessions", _show_form)


@router.get("")
async def list_sessions(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    paging: Paged,
    key: str = "",
    since: TimeParameter | None = None,
) -> Response:
    prefix = key.removeprefix("session ").removesuffix("...")  # As a long key is printed.
    page = await sessions.page(ctx, caller, SessionFilter(prefix, since), paging)
    keys = [each.session_key for each in page.items]
    return await render(
        request,
        "sessions",
        page=page,
        evaluations=await results.current_of(ctx, caller, SubjectKind.SESSION, keys),
        scores=await outside.current_of(ctx, caller, SubjectKind.SESSION, keys),
    )
