"""Pages that list and decide pending tool calls."""

from typing import Literal

from fastapi import Request, Response

from api.auth import Approver, ReaderOrApprover
from api.console import transcripts
from api.console.forms import Field, catch_problem, validate
from api.console.rendering import redirect, render, render_at
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.access import Caller
from engine.approvals import ApprovalState
from services.context import Context
from services.evaluations import approval_details, approvals
from services.evaluations.approval_details import ApprovalDetail
from services.evaluations.approvals import ApprovalDecision, ApprovalView
from services.paging import Paging
from services.problems import Problem

router = pages("/approvals")


@router.get("")
async def list_approvals(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrApprover,
    paging: Paged,
    show: Literal["pending", "all"] = "pending",
) -> Response:
    state = ApprovalState.PENDING if show == "pending" else None
    page = await approvals.page(ctx, caller, state, None, paging)
    return await render(request, "approvals", show=show, page=page)


@router.get("/{approval_id}")
async def show_approval(
    request: Request, ctx: AppContext, caller: ReaderOrApprover, approval_id: str
) -> Response:
    return await _render(request, ctx, caller, approval_id)


@router.post("/{approval_id}/decision")
async def decide(
    request: Request, ctx: AppContext, caller: Approver, approval_id: str, decision: Field, reason: Field = ""
) -> Response:
    with catch_problem() as caught:
        body = validate(ApprovalDecision, decision=decision, reason=reason.strip() or None)
        decided = await approvals.decide(ctx, caller, approval_id, body)
        return redirect(f"/approvals/{decided.approval_id}")
    return await _render(request, ctx, caller, approval_id, caught.problem, reason)


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    approval_id: str,
    problem: Problem | None = None,
    reason: str = "",
) -> Response:
    approval = await approval_details.get(ctx, caller, approval_id)
    return await render_at(
        request,
        f"/approvals/{approval.approval_id}",
        "approval",
        problem,
        approval=approval,
        reason=reason,
        meanings=_meanings(approval),
        transcripts=await transcripts.read(ctx, caller, approval.run_ids),
        following=await _another_waiting(ctx, caller, approval_id),
        next_of_judge=await _another_waiting(ctx, caller, approval_id, approval.evaluation_id),
    )


async def _another_waiting(
    ctx: Context, caller: Caller, approval_id: str, evaluation_id: str | None = None
) -> ApprovalView | None:
    pending = await approvals.page(ctx, caller, ApprovalState.PENDING, evaluation_id, Paging(2))
    return next((each for each in pending.items if each.approval_id != approval_id), None)


def _meanings(approval: ApprovalDetail) -> dict[str, str]:
    """What the tool's schema says of each argument that the call has."""
    properties = approval.tool.input_schema.get("properties") if approval.tool else None
    if not isinstance(properties, dict) or not isinstance(approval.arguments, dict):
        return {}
    return {
        name: str(schema["description"])
        for name, schema in properties.items()
        if name in approval.arguments and isinstance(schema, dict) and schema.get("description")
    }
