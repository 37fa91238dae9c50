"""The page that shows the audit log."""

from fastapi import Request, Response

from api.auth import Admin
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from api.filters import FilteredAudit
from engine.audit import describe
from services.tenancy import audit

router = pages("/audit")


@router.get("")
async def list_entries(
    request: Request, ctx: AppContext, caller: Admin, filters: FilteredAudit, paging: Paged
) -> Response:
    page = await audit.page(ctx, caller, filters, paging)
    return await render(request, "audit", page=page, groups=audit.GROUPS, describe=describe)
