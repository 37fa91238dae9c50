"""Approvals of a judge's tool calls: the worker asks for them and reads them, and people decide them."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from activities.contracts.evaluation import ApprovalStatus, GatedCalls
from clients.temporal import TemporalUnavailable
from engine.access import ActorKind, Caller
from engine.approvals import Approval, ApprovalRule, ApprovalState
from engine.evaluations.outcomes import ErrorType, Failed, State
from engine.evaluations.subjects import SubjectKind
from engine.judge.tools import CallOutcome
from engine.monitoring.events import KEEP_FOR, EventType, approval_event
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
from store.admission import tickets
from store.database import Connection, now
from store.evaluations import approvals, evaluations
from store.tenancy import budgets


class ApprovalDecision(Strict):
    decision: Literal["approve", "reject"]
    reason: Annotated[Text, Field(max_length=2000)] | None = None
    """For the record. The judge is not told it."""


class Decisions(ApprovalDecision):
    approval_ids: list[Annotated[Text, Field(max_length=100)]] = Field(min_length=1, max_length=1000)


class ApproverView(BaseModel):
    name: str
    kind: ActorKind
    actor_id: str | None
    approved_at: datetime
    reason: str | None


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
    judge_said: str | None
    """What the judge wrote with the call, if anything. It is withheld and erased with the arguments."""
    call_outcome: CallOutcome | None
    """What became of the call. Null until a worker has dealt with it."""
    state: ApprovalState
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    """Who rejected the call, or gave the last approval that it needed."""
    decided_by_kind: ActorKind | None
    decided_by_id: str | None
    decided_by_key_id: str | None
    reason: str | None
    approvers_required: int
    people_only: bool
    approvers: list[ApproverView]
    """Those who have approved so far. It stays `pending` until there are enough."""
    approved_by_caller: bool


class DecisionOutcome(BaseModel):
    approval_id: str
    status: int
    """What the same decision alone would have answered."""
    detail: str | None = None
    approval: ApprovalView | None = None


async def open_for(running: RunningEvaluation, gated: GatedCalls) -> ApprovalStatus:
    """Opens an approval for each call, and gives up the money and slot, which a long wait must not hold."""
    ctx, evaluation = running.ctx, running.evaluation
    lifetime = timedelta(seconds=running.version.judge.approval_timeout_seconds)
    masker = await masking.masker_for(ctx, evaluation.project_id)
    async with ctx.db.write() as conn:
        await running.lock(conn)
        conversation = await running.conversation(conn)
        asked = {place: conversation.call(gated.turn, place) for place in gated.places}
        # Another worker planned the turn, and its config may have gated a tool that this one's does not.
        calls = {
            at: (call, ctx.tools.approval_rule(call.name) or ApprovalRule()) for at, call in asked.items()
        }
        opened = await approvals.open_for(conn, evaluation, gated.turn, calls, conversation, lifetime, masker)
        await budgets.settle(conn, running.workflow_id, conversation.cost_nanos)
        await tickets.delete(conn, running.workflow_id)
        found = await approvals.of_turn(conn, evaluation, gated.turn)
        for approval in found:
            if approval.approval_id in opened:
                event = approval_event(EventType.APPROVAL_REQUESTED, evaluation, approval)
                await queue_event(ctx, conn, approval.project_id, event)
        status = await _set_state(conn, running, found)
    ctx.queue.note_release()
    return status


async def read_decisions(running: RunningEvaluation, turn: int) -> ApprovalStatus:
    """Expires overdue approvals and reports the rest. The rows settle a race between signal and timer."""
    async with running.ctx.db.write() as conn:
        await running.lock(conn)
        await approvals.expire_overdue(conn, running.evaluation)
        found = await approvals.of_turn(conn, running.evaluation, turn)
        for approval in filter(_is_newly_part_approved, found):
            event = approval_event(EventType.APPROVAL_PARTLY_APPROVED, running.evaluation, approval)
            await queue_event(running.ctx, conn, approval.project_id, event)
        return await _set_state(conn, running, found)


def _is_newly_part_approved(approval: Approval) -> bool:
    """The worker announces it, since the API may not know the webhooks. The outbox drops a recent repeat."""
    is_recent = any(approver.at > now() - KEEP_FOR for approver in approval.approvers)
    return approval.state is ApprovalState.PENDING and is_recent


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
    return Page(items=[view_of(approval, caller, policy) for approval in kept], next_cursor=cursor)


async def decide(ctx: Context, caller: Caller, approval_id: str, body: ApprovalDecision) -> ApprovalView:
    policy = await policy_service.get(ctx, caller)
    approval = await _write_decision(ctx, caller, policy, approval_id, body)
    await _wake(ctx, [approval])
    return view_of(approval, caller, policy)


async def decide_each(ctx: Context, caller: Caller, body: Decisions) -> Page[DecisionOutcome]:
    """Makes the same decision on several approvals. One that is refused does not stop the rest."""
    policy, decided, outcomes = await policy_service.get(ctx, caller), [], []
    for approval_id in dict.fromkeys(body.approval_ids):
        try:
            decided.append(await _write_decision(ctx, caller, policy, approval_id, body))
            view = view_of(decided[-1], caller, policy)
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
    """Stores a decision. Returns the approval, which is still pending if it needs a further approver."""
    approval = await find(ctx, caller, approval_id)
    state = ApprovalState.APPROVED if body.decision == "approve" else ApprovalState.REJECTED
    if approval.state is ApprovalState.PENDING:
        if state is ApprovalState.APPROVED:
            _require_may_approve(approval, caller, policy)
        reason = (await masking.masker_for(ctx, caller.project_id)).text(body.reason)
        async with ctx.db.write() as conn:
            await evaluations.lock(conn, approval.evaluation_id)
            current = await approvals.get(conn, caller.project_id, approval_id)
            if current and current.state is ApprovalState.PENDING:
                await evaluations.request_wake(conn, evaluations.with_id(approval.evaluation_id))
                if state is ApprovalState.REJECTED:
                    await approvals.reject(conn, current, caller, reason)
                elif not current.is_approved_by(caller):
                    await approvals.approve(conn, current, caller, reason)
            approval = await approvals.get(conn, caller.project_id, approval_id) or approval
    if approval.state not in (state, ApprovalState.PENDING):
        raise Problem(409, "approval_closed", f"This call is already {approval.state}.", state=approval.state)
    return approval


def _require_may_approve(approval: Approval, caller: Caller, policy: Policy) -> None:
    if not approval.admits(caller):
        detail = "Only a signed-in person may approve this call, not a key. Open it in the console."
        raise Problem(403, "person_required", detail)
    if hidden := _why_hidden(approval, caller, policy):
        detail = f"Nobody approves a call whose arguments they may not read. {hidden}"
        raise Problem(403, "arguments_withheld", detail)


async def _wake(ctx: Context, decided: Sequence[Approval]) -> None:
    """Signals the waiting workflows. It gives up at the first outage, since the reconciler repeats them."""
    with suppress(TemporalUnavailable):
        for workflow_id in {approval.workflow_id for approval in decided}:
            await ctx.orchestrator.wake(workflow_id)


async def find(ctx: Context, caller: Caller, approval_id: str) -> Approval:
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


def view_of(approval: Approval, caller: Caller, policy: Policy) -> ApprovalView:
    """Shows an approval. A reason may quote the arguments, so only its author sees it without them."""
    hidden, reasons = _why_hidden(approval, caller, policy), approval.approver_reasons or {}

    def guarded(reason: str | None, author_id: str | None) -> str | None:
        return None if hidden and author_id != caller.actor.actor_id else reason

    shown = {
        "evaluator": EvaluatorName(evaluator_id=approval.evaluator_id, version=approval.version),
        "arguments": None if hidden else approval.arguments,
        "arguments_withheld": hidden,
        "judge_said": None if hidden else approval.judge_said,
        "reason": guarded(approval.reason, approval.decided_by_id),
        "approvers": [
            ApproverView(
                **vars(each.actor),
                approved_at=each.at,
                reason=guarded(reasons.get(each.identity), each.actor.actor_id),
            )
            for each in approval.approvers
        ],
        "approved_by_caller": approval.is_approved_by(caller),
    }
    return ApprovalView.model_validate(vars(approval) | shown)
