"""The activities of an evaluation outside the judge loop: load, score, admit, await approval and record."""

from activities.contracts.evaluation import ApprovalStatus, GatedCalls, OutcomeInput, StepInput, StepResult
from activities.evaluation.time_budget import with_time_budget
from engine.admission.tickets import Wait
from engine.evaluations.outcomes import BudgetLimit, ErrorType, Failed, Halt, OverBudget, State
from services.admission import charging
from services.context import WorkerContext
from services.evaluations import admit, approvals, code_checks
from services.evaluations.finish import finish
from services.evaluations.running import RunningEvaluation, load_running
from services.evaluations.score import score_one
from store.evaluations import evaluations

MAX_SETTLE_WAITS = 20
"""When loading, `params.turn` counts the waits. A subject that is still growing is then read as it is."""
_RECHECK_SECONDS = 3600
"""The queue wakes a waiter when its turn comes. This is only a last resort."""


@with_time_budget
async def load_and_score(running: RunningEvaluation, params: StepInput) -> StepResult:
    loaded = await running.read_subject(with_content=False)
    if params.turn < MAX_SETTLE_WAITS and (pause := loaded.seconds_until_settled()):
        return StepResult(pause_seconds=pause)
    return StepResult(recorded=await score_one(running, loaded))


@with_time_budget
async def run_check(running: RunningEvaluation, params: StepInput) -> StepResult:
    loaded = await running.read_subject(with_content=False)
    if params.turn < MAX_SETTLE_WAITS and (pause := loaded.seconds_until_settled()):
        return StepResult(pause_seconds=pause)
    return StepResult(recorded=await code_checks.score_by_function(running))


@with_time_budget
async def end_delay(running: RunningEvaluation, params: StepInput) -> StepResult:
    await running.end_delay()
    return StepResult()


@with_time_budget
async def load_subject(running: RunningEvaluation, params: StepInput) -> StepResult:
    loaded = await running.read_subject(running.version.config.reads_content)
    if params.turn < MAX_SETTLE_WAITS and (pause := loaded.seconds_until_settled()):
        return StepResult(pause_seconds=pause)
    await admit.freeze_subject(running, loaded)
    return StepResult()


@with_time_budget
async def check_policy(running: RunningEvaluation, params: StepInput) -> StepResult:
    """Checks the policy and stores the prompt. Evidence is content, so it cannot go through a workflow."""
    evidence = await admit.check_policy(running)
    await admit.store_prompt(running, evidence)
    return StepResult()


async def charge_budget(ctx: WorkerContext, params: StepInput) -> StepResult:
    """The SDK is loaded first, since measuring the prompt takes it, and importing it would block the loop."""
    await ctx.models.warm_up()
    return await _charge_budget(ctx, params)


@with_time_budget
async def _charge_budget(running: RunningEvaluation, params: StepInput) -> StepResult:
    # A workflow from before the queue sends no `turn`. It cannot queue, and only bulk work retries.
    needs_slot = bool(params.turn) or running.evaluation.origin.is_bulk
    if (wait := await admit.charge_budget(running, needs_slot)) is None:
        return StepResult()
    if not params.turn:
        raise Halt(OverBudget(BudgetLimit.RESERVED))
    patience = charging.seconds_of_patience(running)
    may_give_up = wait is Wait.MONEY and patience > 0 and not running.evaluation.origin.is_bulk
    return StepResult(waits_for=wait, pause_seconds=patience if may_give_up else _RECHECK_SECONDS)


async def open_approvals(ctx: WorkerContext, calls: GatedCalls) -> ApprovalStatus:
    try:
        return await approvals.open_for(await load_running(ctx, calls.execution), calls)
    except Halt as halt:
        return ApprovalStatus(halt=halt.outcome)


async def read_approvals(ctx: WorkerContext, calls: GatedCalls) -> ApprovalStatus:
    try:
        return await approvals.read_decisions(await load_running(ctx, calls.execution), calls.turn)
    except Halt as halt:
        return ApprovalStatus(halt=halt.outcome)


async def halt_approvals(ctx: WorkerContext, calls: GatedCalls) -> ApprovalStatus:
    """The fallback of both approval activities. Recording the halt cancels any pending approval."""
    return ApprovalStatus(halt=Failed(ErrorType.INTERNAL))


async def record_outcome(ctx: WorkerContext, params: OutcomeInput) -> State:
    if (evaluation := ctx.last_loaded.pop(params.execution, None)) is None:
        async with ctx.db.read() as conn:
            evaluation = await evaluations.get(conn, params.execution.evaluation_id)
    if evaluation is None:
        return State.FAILED
    await ctx.queue.make_way(evaluation.project_id, evaluation.origin.is_bulk)
    version = await ctx.versions.get(evaluation.project_id, evaluation.evaluator_id, evaluation.version)
    return await finish(ctx, params.execution, version, params.unscored)


async def record_failure(ctx: WorkerContext, params: OutcomeInput) -> State:
    """The fallback of `record_outcome`."""
    return await finish(ctx, params.execution, None, params.unscored)
