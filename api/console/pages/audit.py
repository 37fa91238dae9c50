"""The page that shows the audit log."""

from fastapi import Request, Response

from api.auth import Admin
from api.console.filtering import filtered_pages
from api.console.rendering import render
from api.console.routing import Paged
from api.dependencies import AppContext
from api.filters import FilteredAudit
from engine.audit import side_by_side
from services.problems import Problem
from services.tenancy import audit


async def _show(request: Request, problem: Problem | None = None, page: object = None) -> Response:
    helpers = {"groups": audit.GROUPS, "actions_named": audit.actions_named, "side_by_side": side_by_side}
    return await render(request, "audit", problem, page=page, **helpers)


router = filtered_pages("/audit", _show)


@router.get("")
async def list_entries(
    request: Request, ctx: AppContext, caller: Admin, paging: Paged, filters: FilteredAudit
) -> Response:
    return await _show(request, page=await audit.page(ctx, caller, filters, paging))
