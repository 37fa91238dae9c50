"""Routes that list and decide the tool calls that wait for a person's approval."""

from fastapi import APIRouter

from api.auth import Approver, ReaderOrApprover
from api.dependencies import AppContext, Paged
from engine.approvals import ApprovalState
from services.evaluations import approval_details, approvals
from services.evaluations.approval_details import ApprovalDetail
from services.evaluations.approvals import ApprovalDecision, ApprovalView, DecisionOutcome, Decisions
from services.paging import Page

router = APIRouter(prefix="/api/v1/evaluation/approvals", tags=["approvals"])


@router.get("")
async def list_approvals(
    ctx: AppContext,
    caller: ReaderOrApprover,
    paging: Paged,
    state: ApprovalState | None = None,
    evaluation_id: str | None = None,
) -> Page[ApprovalView]:
    return await approvals.page(ctx, caller, state, evaluation_id, paging)


@router.get("/{approval_id}")
async def get_approval(ctx: AppContext, caller: ReaderOrApprover, approval_id: str) -> ApprovalDetail:
    """Returns the call with what its tool does, what the judge is checking, and how its evaluation stands."""
    return await approval_details.get(ctx, caller, approval_id)


@router.post("/{approval_id}/decision")
async def decide(ctx: AppContext, caller: Approver, approval_id: str, body: ApprovalDecision) -> ApprovalView:
    """Approves or rejects one tool call."""
    return await approvals.decide(ctx, caller, approval_id, body)


@router.post("/decisions")
async def decide_several(ctx: AppContext, caller: Approver, body: Decisions) -> Page[DecisionOutcome]:
    """Approves or rejects up to 1,000 tool calls. Each gets a `status` of its own."""
    return await approvals.decide_each(ctx, caller, body)
