"""The page that shows one session as a conversation, with its scores."""

from typing import Annotated

from fastapi import Query, Request, Response

from api.auth import Reader
from api.console import conversation
from api.console.rendering import render
from api.console.routing import pages
from api.dependencies import AppContext
from engine.evaluations.subjects import SubjectKind
from services.evaluations import results
from services.paging import Paging
from services.traces import runs
from store.evaluations.lists import EvaluationFilter

router = pages("/session")


@router.get("")
async def show_session(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    key: str,
    run: str | None = None,
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    session = await runs.session(ctx, caller, key)
    own = EvaluationFilter(subject_kind=SubjectKind.SESSION, subject_ref=session.session_key)
    return await render(
        request,
        "session",
        session=session,
        conversation=await conversation.read(ctx, caller, session, page, run),
        evaluations=(await results.page(ctx, caller, own, Paging())).items,
    )
