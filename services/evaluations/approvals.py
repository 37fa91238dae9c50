"""Approvals of a judge's tool calls: the worker asks for them and reads them, and people decide them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from activities.contracts.evaluation import ApprovalStatus, GatedCalls
from clients.temporal import TemporalUnavailable
from engine.access import Caller
from engine.approvals import Approval, ApprovalState
from engine.evaluations.outcomes import ErrorType, Failed, State
from engine.evaluations.subjects import SubjectKind
from engine.monitoring.events import approval_requested
from engine.policy import Policy
from engine.text import Text
from engine.validation import Strict
from services import masking
from services.context import Context
from services.evaluations.results import EvaluatorName
from services.evaluations.running import RunningEvaluation
from services.monitoring.webhooks import queue_event
from services.paging import Page, Paging, Serial
from services.problems import Problem, not_found
from services.tenancy import policy as policy_service
from store.database import Connection, now
from store.evaluations import approvals, evaluations
from store.tenancy import budgets


class ApprovalDecision(Strict):
    decision: Literal["approve", "reject"]
    reason: Annotated[Text, Field(max_length=2000)] | None = None
    """For the record. The judge is not told it."""


class Decisions(ApprovalDecision):
    approval_ids: list[Annotated[Text, Field(max_length=100)]] = Field(min_length=1, max_length=1000)


class ApprovalView(BaseModel):
    approval_id: str
    evaluation_id: str
    evaluator: EvaluatorName
    subject_kind: SubjectKind
    subject_ref: str
    tool_name: str
    arguments: JsonValue
    arguments_withheld: str | None
    """Why `arguments` is null. Such a call can be rejected, but not approved."""
    arguments_digest: str
    state: ApprovalState
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    decided_by_key_id: str | None
    reason: str | None


class DecisionOutcome(BaseModel):
    approval_id: str
    status: int
    """What the same decision alone would have answered."""
    detail: str | None = None
    approval: ApprovalView | None = None


async def open_for(running: RunningEvaluation, gated: GatedCalls) -> ApprovalStatus:
    """Opens an approval for each call, and settles the reserved money, which a wait of days must not hold."""
    ctx, evaluation = running.ctx, running.evaluation
    lifetime = timedelta(seconds=running.version.judge.approval_timeout_seconds)
    async with ctx.db.write() as conn:
        await running.lock(conn)
        conversation = await running.conversation(conn)
        calls = {place: conversation.call(gated.turn, place) for place in gated.places}
        opened = await approvals.open_for(conn, evaluation, gated.turn, calls, conversation.kinds, lifetime)
        await budgets.settle(conn, running.workflow_id, conversation.cost_nanos)
        found = await approvals.of_turn(conn, evaluation, gated.turn)
        for approval in found:
            if approval.approval_id in opened:
                await queue_event(ctx, conn, approval.project_id, approval_requested(evaluation, approval))
        return await _set_state(conn, running, found)


async def read_decisions(running: RunningEvaluation, turn: int) -> ApprovalStatus:
    """Expires overdue approvals and reports the rest. The rows settle a race between signal and timer."""
    async with running.ctx.db.write() as conn:
        await running.lock(conn)
        await approvals.expire_overdue(conn, running.evaluation)
        return await _set_state(conn, running, await approvals.of_turn(conn, running.evaluation, turn))


async def _set_state(conn: Connection, running: RunningEvaluation, found: list[Approval]) -> ApprovalStatus:
    if any(approval.state is ApprovalState.EXPIRED for approval in found):
        return ApprovalStatus(halt=Failed(ErrorType.APPROVAL_EXPIRED))
    pending = [approval for approval in found if approval.state is ApprovalState.PENDING]
    state = State.AWAITING_APPROVAL if pending else State.RUNNING
    await evaluations.update(conn, running.evaluation, state=state)
    left = min(((approval.expires_at - now()).total_seconds() for approval in pending), default=0)
    return ApprovalStatus(tuple(sorted(approval.place for approval in pending)), left)


async def page(
    ctx: Context, caller: Caller, state: ApprovalState | None, evaluation_id: str | None, paging: Paging
) -> Page[ApprovalView]:
    after = paging.after(Serial)
    async with ctx.db.read() as conn:
        rows = await approvals.page(conn, caller.project_id, state, evaluation_id, after, paging.fetch)
    kept, cursor = paging.cut(rows, lambda approval: approval.serial)
    policy = await policy_service.get(ctx, caller)
    return Page(items=[_view(approval, caller, policy) for approval in kept], next_cursor=cursor)


async def get(ctx: Context, caller: Caller, approval_id: str) -> ApprovalView:
    return _view(await _find(ctx, caller, approval_id), caller, await policy_service.get(ctx, caller))


async def decide(ctx: Context, caller: Caller, approval_id: str, body: ApprovalDecision) -> ApprovalView:
    policy = await policy_service.get(ctx, caller)
    approval = await _write_decision(ctx, caller, policy, approval_id, body)
    await _wake(ctx, [approval])
    return _view(approval, caller, policy)


async def decide_each(ctx: Context, caller: Caller, body: Decisions) -> Page[DecisionOutcome]:
    """Makes the same decision on several approvals. One that is refused does not stop the rest."""
    policy, decided, outcomes = await policy_service.get(ctx, caller), [], []
    for approval_id in dict.fromkeys(body.approval_ids):
        try:
            decided.append(await _write_decision(ctx, caller, policy, approval_id, body))
            view = _view(decided[-1], caller, policy)
            outcomes.append(DecisionOutcome(approval_id=approval_id, status=200, approval=view))
        except Problem as problem:
            outcomes.append(
                DecisionOutcome(approval_id=approval_id, status=problem.status, detail=problem.detail)
            )
    await _wake(ctx, decided)
    return Page(items=outcomes)


async def _write_decision(
    ctx: Context, caller: Caller, policy: Policy, approval_id: str, body: ApprovalDecision
) -> Approval:
    approval = await _find(ctx, caller, approval_id)
    state = ApprovalState.APPROVED if body.decision == "approve" else ApprovalState.REJECTED
    if approval.state is ApprovalState.PENDING:
        if state is ApprovalState.APPROVED and (hidden := _why_hidden(approval, caller, policy)):
            detail = f"Nobody approves a call whose arguments they may not read. {hidden}"
            raise Problem(403, "arguments_withheld", detail)
        reason = (await masking.masker_for(ctx, caller.project_id)).text(body.reason)
        async with ctx.db.write() as conn:
            await evaluations.request_wake(conn, evaluations.with_id(approval.evaluation_id))
            await approvals.decide(conn, approval_id, state, caller, reason)
        approval = await _find(ctx, caller, approval_id)
    if approval.state is not state:
        raise Problem(409, "approval_closed", f"This call is already {approval.state}.", state=approval.state)
    return approval


async def _wake(ctx: Context, decided: Sequence[Approval]) -> None:
    """Signals the waiting workflows. It gives up at the first outage, since the reconciler repeats them."""
    with suppress(TemporalUnavailable):
        for workflow_id in {approval.workflow_id for approval in decided}:
            await ctx.orchestrator.wake(workflow_id)


async def _find(ctx: Context, caller: Caller, approval_id: str) -> Approval:
    async with ctx.db.read() as conn:
        approval = await approvals.get(conn, caller.project_id, approval_id)
    if approval is None:
        raise not_found("approval", approval_id, "`jurat approvals list` shows those that are pending.")
    return approval


def _why_hidden(approval: Approval, caller: Caller, policy: Policy) -> str | None:
    erased = (
        "They were erased with the content that they derived from." if approval.arguments is None else None
    )
    return policy_service.why_hidden(caller, policy, approval.kinds) or erased


def _view(approval: Approval, caller: Caller, policy: Policy) -> ApprovalView:
    """Shows an approval. A reason may quote the arguments, so only its author sees it without them."""
    hidden = _why_hidden(approval, caller, policy)
    shown = {
        "evaluator": EvaluatorName(evaluator_id=approval.evaluator_id, version=approval.version),
        "arguments": None if hidden else approval.arguments,
        "arguments_withheld": hidden,
        "reason": None if hidden and approval.decided_by_key_id != caller.key_id else approval.reason,
    }
    return ApprovalView.model_validate(vars(approval) | shown)
