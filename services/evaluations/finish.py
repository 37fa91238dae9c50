"""Ending an evaluation. One transaction stores its outcome and releases its money, approvals and content."""

from contextlib import nullcontext
from dataclasses import replace

import structlog

from engine.evaluations.evaluation import Evaluation, ExecutionResult
from engine.evaluations.identity import Execution
from engine.evaluations.outcomes import (
    CONTENT_ERASED,
    Cancelled,
    ErrorType,
    Failed,
    Scored,
    State,
    Unmeasured,
    Unscored,
)
from engine.evaluations.provenance import Provenance
from engine.evaluators.versions import Version
from engine.judge.outcome import final_outcome
from engine.judge.task_template import TaskReply
from engine.judge.user_message import UserMessage
from engine.masking.masker import NO_MASKING, Masker
from engine.monitoring.events import outcome_event
from engine.sampling.flow import judge_fault
from services import masking
from services.context import WorkerContext
from services.evaluations.running import telemetry_scope
from services.monitoring.webhooks import queue_event
from services.sampling.flow import update_holds
from store.admission import tickets
from store.database import Connection, now
from store.evaluations import approvals, conversations, evaluations
from store.evaluations.conversations import StoredConversation
from store.evaluators import evaluators
from store.experiments import simulated_turns
from store.jobs import texts
from store.tenancy import budgets

log = structlog.get_logger(__name__)


async def finish(
    ctx: WorkerContext,
    execution: Execution,
    version: Version | None,
    ending: ExecutionResult | Unscored | None,
    subject_span_id: str | None = None,
) -> State:
    """Ends an execution, unless it has already ended, and returns its final state.

    `ending` is a free evaluator's result, or the reason for having no score, or None for the verdict that the
    judge's conversation ends in. Pass no `version` as a last resort, after this has kept failing. It then
    reads neither the version's config nor the conversation, since either may be what is broken, and records
    an internal error unless `ending` is a cancellation.
    """
    masker = await masking.masker_for(ctx, version.project_id) if version else NO_MASKING
    async with ctx.db.write(version.project_id if version else None) as conn:
        evaluation = await evaluations.lock(conn, execution.evaluation_id)
        if evaluation is None or evaluation.execution != execution:
            return State.FAILED
        if not evaluation.unfinished:
            return evaluation.state
        if evaluation.provenance:  # Its content was erased. Nothing else sets this before the end.
            result = ExecutionResult(Unmeasured((CONTENT_ERASED,)), evaluation.provenance)
        elif isinstance(ending, ExecutionResult):
            result = ending
        elif version:
            result, subject_span_id = await _conclude(ctx, conn, evaluation, version, ending, masker)
        else:
            result = await _discard_conversation(conn, evaluation, ending)
        await evaluations.finish(conn, evaluation, result)
        if version is None or version.config.calls_out:
            await tickets.delete(conn, evaluation.workflow_id)
        try:
            async with nullcontext() if version else conn.begin_nested():
                event = outcome_event(evaluation, result.outcome, now())
                await queue_event(ctx, conn, evaluation.project_id, event)
        except Exception as error:
            if version:  # The last resort must commit, even without its webhook.
                raise
            log.error("outcome not announced", evaluation_id=evaluation.evaluation_id, exc_info=error)
    ctx.queue.note_release()
    _report(ctx, evaluation, result, subject_span_id)
    return State(result.outcome.state)


async def close_conversation(
    conn: Connection,
    locked: Evaluation,
    version: Version,
    stored: StoredConversation | None,
    ending: Unscored | None,
    masker: Masker = NO_MASKING,
) -> ExecutionResult:
    """Deletes a judge's conversation, settles its cost and cancels its approvals. Returns its result."""
    subject_digest = stored.subject_digest if stored else None
    base = Provenance(version.digest, subject_digest, locked.workflow_id, batched=locked.batched)
    revision = stored.subject_revision if stored else None
    if version.config.plays_user or version.config.is_task:
        await _keep_text(conn, locked, version, None if ending else stored, masker)
    if stored is None or stored.conversation is None:
        await conversations.delete(conn, locked.workflow_id)
        return ExecutionResult(ending or Failed(ErrorType.INTERNAL), base, revision)
    await _release(conn, locked, stored.conversation.cost_nanos, bool(version.judge.allowed_tools))
    outcome, provenance = final_outcome(stored.conversation, ending, base)
    if isinstance(outcome, Scored):  # A judge may quote its rubric, or a run from before masking was on.
        criteria = tuple(replace(each, reason=masker.text(each.reason)) for each in outcome.criteria)
        outcome = replace(outcome, explanation=masker.text(outcome.explanation), criteria=criteria)
    return ExecutionResult(outcome, provenance, revision)


async def _keep_text(
    conn: Connection,
    locked: Evaluation,
    version: Version,
    concluded: StoredConversation | None,
    masker: Masker,
) -> None:
    """Stores what a simulator or a task wrote. That is content, so it is no part of the outcome."""
    last = concluded.conversation.actions[-1][1] if concluded and concluded.conversation else None
    if isinstance(last, TaskReply):
        await texts.put_reply(conn, locked.subject_ref, masker.text(last.document))
    elif version.config.plays_user:
        await simulated_turns.put_message(
            conn, locked, masker.text(last.message) if isinstance(last, UserMessage) else None
        )


async def _conclude(
    ctx: WorkerContext,
    conn: Connection,
    locked: Evaluation,
    version: Version,
    ending: Unscored | None,
    masker: Masker,
) -> tuple[ExecutionResult, str | None]:
    """Closes the conversation, then deals with refunds and holds. Also returns the subject's span id."""
    stored = None
    if version.config.uses_model:
        stored = await conversations.get(conn, locked.workflow_id, version.judge)
    if stored is None or (conversation := stored.conversation) is None:
        span_id = (await conversations.subject_of(conn, locked.workflow_id)).span_id if stored else None
        return await close_conversation(conn, locked, version, stored, ending), span_id
    result = await close_conversation(conn, locked, version, stored, ending, masker)
    # Bulk work gets its charge back if the provider turned it away and cannot have billed for it.
    tried = conversation.turns or judge_fault(result.outcome, result.provenance)
    if locked.origin.is_bulk and tried and not (conversation.replies or result.provenance.lost_calls):
        await budgets.refund(conn, locked.workflow_id)
    await update_holds(ctx, conn, locked, version, conversation, result)
    return result, conversation.prompt.subject_span_id


async def _discard_conversation(
    conn: Connection, locked: Evaluation, ending: Unscored | None
) -> ExecutionResult:
    """Closes a conversation without reading it, so the provenance has only the number and cost of calls."""
    calls, cost = await conversations.spent(conn, locked.workflow_id)
    digest = await evaluators.digest_of(conn, locked.project_id, locked.evaluator_id, locked.version)
    await _release(conn, locked, cost, may_have_approvals=True)
    spent = Provenance(digest, None, locked.workflow_id, cost_nanos=cost if calls else None, attempts=calls)
    return ExecutionResult(ending if isinstance(ending, Cancelled) else Failed(ErrorType.INTERNAL), spent)


async def _release(conn: Connection, locked: Evaluation, cost_nanos: int, may_have_approvals: bool) -> None:
    await conversations.delete(conn, locked.workflow_id)
    await budgets.settle(conn, locked.workflow_id, cost_nanos)
    if may_have_approvals:
        await approvals.cancel_pending(conn, evaluations.with_id(locked.evaluation_id))


def _report(ctx: WorkerContext, evaluation: Evaluation, result: ExecutionResult, span_id: str | None) -> None:
    """Writes the log line, the metrics and the telemetry span of an evaluation that has ended."""
    outcome = result.outcome
    error_type = outcome.error_type if isinstance(outcome, Failed) else None
    log.info(
        "evaluation ended",
        evaluation_id=evaluation.evaluation_id,
        workflow_id=evaluation.workflow_id,
        evaluator=f"{evaluation.evaluator_id}@{evaluation.version}",
        state=outcome.state,
        error_type=error_type,
    )
    ctx.metrics.evaluation_ended(evaluation, outcome)
    send_telemetry(ctx, replace(evaluation, outcome=outcome, provenance=result.provenance), span_id)


def send_telemetry(ctx: WorkerContext, ended: Evaluation, span_id: str | None) -> None:
    outcome, provenance = ended.outcome, ended.provenance
    assert outcome is not None and provenance is not None
    error_type = outcome.error_type if isinstance(outcome, Failed) else None
    scored = outcome if isinstance(outcome, Scored) else None
    ctx.telemetry.evaluation(
        telemetry_scope(ended, span_id),
        ended.started_at,
        outcome.state,
        score=scored.score if scored else None,
        label=scored.label.value if scored else None,
        error_type=error_type.value if error_type else None,
        usage=provenance.usage,
        cost_nanos=provenance.cost_nanos,
    )
