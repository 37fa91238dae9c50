"""The route that reads the audit log. No route changes it."""

from fastapi import APIRouter

from api.auth import Admin
from api.dependencies import AppContext, Paged
from api.filters import FilteredAudit
from services.paging import Page
from services.tenancy import audit
from store.tenancy.audit import AuditEntry

router = APIRouter(prefix="/api/v1", tags=["audit"])


@router.get("/audit")
async def list_audit_entries(
    ctx: AppContext, caller: Admin, filters: FilteredAudit, paging: Paged
) -> Page[AuditEntry]:
    """Lists who changed what in this project, newest first."""
    return await audit.page(ctx, caller, filters, paging)
