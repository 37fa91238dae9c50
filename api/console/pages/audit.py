"""The page that shows the audit log."""

from datetime import datetime

from fastapi import Request, Response

from api.auth import Admin
from api.console.forms import catch_problem
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.audit import side_by_side
from engine.times import parse_time
from engine.validation import Invalid
from services.tenancy import audit
from store.database import now
from store.tenancy.audit import AuditFilter

router = pages("/audit")


@router.get("")
async def list_entries(
    request: Request,
    ctx: AppContext,
    caller: Admin,
    paging: Paged,
    actor: str = "",
    action: str = "",
    target: str = "",
    since: str = "",
    until: str = "",
) -> Response:
    page = None
    with catch_problem() as caught:
        actions, times = (
            audit.actions_named(action.strip() or None),
            (_time("Since", since), _time("Until", until)),
        )
        wanted = AuditFilter(actor.strip() or None, actions, target.strip() or None, *times)
        page = await audit.page(ctx, caller, wanted, paging)
    helpers = {"groups": audit.GROUPS, "actions_named": audit.actions_named, "side_by_side": side_by_side}
    return await render(request, "audit", caught.problem, page=page, **helpers)


def _time(field: str, text: str) -> datetime | None:
    try:
        return parse_time(text.strip(), now()) if text.strip() else None
    except ValueError as error:
        raise Invalid(field, str(error)) from None
