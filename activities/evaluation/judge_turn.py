"""The `judge_turn` activity: calls the judge's model at most once, and tells the workflow what is next."""

from dataclasses import replace
from typing import assert_never

from activities.contracts.evaluation import PlannedCall, StepInput, StepResult
from activities.evaluation.time_budget import with_time_budget
from engine.admission.pace import MAX_PAUSE_SECONDS, MAX_THROTTLES
from engine.admission.tickets import Wait
from engine.evaluations.outcomes import CANNOT_JUDGE, ErrorType, Failed, Halt, Unmeasured
from engine.judge.conversation import Conversation, Turn
from engine.judge.replies import MAX_CALLS_PER_ROUND, PartRead, RetryableFailure, ToolRound
from engine.judge.tools import server_of
from engine.judge.verdict import Verdict
from engine.policy import ContentKind, Policy
from services.batches.queue import enqueue
from services.context import WorkerContext
from services.evaluations.admit import require_transfer, shrink_prompt
from services.evaluations.approval_rules import apply_rules
from services.evaluations.model_calls import Requeued, call_model
from services.evaluations.money import MoneyNeeded
from services.evaluations.running import RunningEvaluation
from store.evaluations import batches
from store.tenancy import policies


async def judge_turn(ctx: WorkerContext, params: StepInput) -> StepResult:
    """Takes one turn. The SDK is loaded first, so that its slow import is not counted as the judge's time."""
    await ctx.models.warm_up()
    result = await _take_turn(ctx, params)
    return replace(result, seconds_used=0) if result.throttled and not result.pause_seconds else result


@with_time_budget
async def _take_turn(running: RunningEvaluation, params: StepInput) -> StepResult:
    async with running.ctx.db.read() as conn:
        # A request is removed as its answer is stored, so this must be read before the conversation.
        if running.evaluation.batched and await batches.has_request(conn, running.workflow_id):
            return StepResult(in_batch=True)
        conversation = await running.conversation(conn)
        policy = await policies.get(conn, running.evaluation.project_id)
    if params.turn < conversation.prompt.first_turn:
        return StepResult(prompt_shrunk=True)
    answer = next((turn.answer for turn in conversation.turns if turn.number == params.turn), None)
    if answer is None:
        require_transfer(policy, conversation.kinds)
        running.require_provider()
        try:
            if running.evaluation.batched:
                await enqueue(running, conversation, params.turn)
                return StepResult(in_batch=True)
            answer = await call_model(running, conversation, params.turn, params.seconds_left)
        except Requeued:
            return StepResult(needs_money=True, waits_for=Wait.RATE_LIMIT)
        except MoneyNeeded:
            return StepResult(needs_money=True)
    earlier = conversation.before(params.turn).turns
    return await _plan_next(
        running, replace(conversation, turns=(*earlier, Turn(params.turn, answer, 0))), policy
    )


async def _plan_next(running: RunningEvaluation, conversation: Conversation, policy: Policy) -> StepResult:
    turn, action = conversation.actions[-1]
    match action:
        case Verdict(status="scored"):
            return StepResult(concluded=True)
        case Verdict():
            return StepResult(halt=Unmeasured((CANNOT_JUDGE,)))
        case PartRead():
            return StepResult(part_read=(len(conversation.notes), len(conversation.prompt.parts)))
        case ToolRound():
            planned = _plan_round(running, conversation, action, policy)
            return StepResult(calls=await apply_rules(running, conversation, turn.number, planned.calls))
        case RetryableFailure() if turn.was_throttled:
            return _plan_after_throttling(running, conversation, action)
        case RetryableFailure():
            return _plan_retry(running, conversation, action)
        case Failed():
            is_too_long = action.error_type is ErrorType.CONTEXT_WINDOW
            if is_too_long and await shrink_prompt(running, conversation, turn.number + 1):
                return StepResult(prompt_shrunk=True)
            return StepResult(halt=action)
        case _:
            assert_never(action)


def _plan_round(
    running: RunningEvaluation, conversation: Conversation, tool_round: ToolRound, policy: Policy
) -> StepResult:
    judge = running.version.judge
    if len(list(conversation.rounds())) > judge.max_tool_rounds:
        raise Halt(Failed(ErrorType.ROUNDS_CAP))
    calls = tuple(
        PlannedCall(place, call.name, running.ctx.tools.requires_approval(call.name))
        if call.name in judge.allowed_tools
        else PlannedCall(place, None)
        for place, call in enumerate(tool_round.calls[:MAX_CALLS_PER_ROUND])
    )
    if any(server_of(call.tool_name or "") for call in calls):
        # Nobody should be asked to approve a call whose result could not go back to the judge.
        require_transfer(policy, {*conversation.kinds, ContentKind.TOOL_ARGUMENTS})
    return StepResult(calls=calls)


def _plan_after_throttling(
    running: RunningEvaluation, conversation: Conversation, failure: RetryableFailure
) -> StepResult:
    """A 429 uses no attempt. Bulk work leaves the wait to the profile's pace, so it uses no time either."""
    throttles, asked = conversation.throttles_in_a_row, failure.retry_after_seconds or 0
    is_bulk = running.evaluation.origin.is_bulk
    if throttles >= MAX_THROTTLES or (is_bulk and asked > MAX_PAUSE_SECONDS):
        raise Halt(Failed(failure.error_type, throttled=True))
    back_off = asked or running.ctx.options.retry_seconds * 2 ** (throttles - 1)
    return StepResult(throttled=True, pause_seconds=0 if is_bulk else back_off)


def _plan_retry(
    running: RunningEvaluation, conversation: Conversation, failure: RetryableFailure
) -> StepResult:
    attempts = conversation.failures_in_a_row
    if attempts >= running.version.judge.max_attempts:
        raise Halt(Failed(failure.error_type))
    if failure.error_type is ErrorType.UNUSABLE_REPLY:
        return StepResult()
    back_off = running.ctx.options.retry_seconds * 2 ** (attempts - 1)
    return StepResult(pause_seconds=failure.retry_after_seconds or back_off)
