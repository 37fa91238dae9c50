"""The workflow of one execution of an evaluation.

    free:    load_and_score
    code:    run_check
    judged:  load_subject → check_policy → charge_budget → judge_turn → record_outcome
                                                            ↑    ↓
                                                            run_tool (after approval, if the tool needs it)

With a delay, each begins with a timer and end_delay. A turn may also read one part of long evidence, or wait
for its answer in a Message Batch. The short database steps are local activities: see local_steps.py.

Waiting workflows replay this code, so see CONTRIBUTING.md before you change it.
"""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count

from temporalio import workflow
from temporalio.common import SearchAttributeKey
from temporalio.exceptions import ActivityError

from activities.contracts import evaluation as activities
from activities.contracts.evaluation import GatedCalls, OutcomeInput, PlannedCall, StepResult
from activities.contracts.worker import model_queue
from engine.admission.tickets import Wait
from engine.evaluations.identity import STATE_ATTRIBUTE, WAKE_SIGNAL, WORKFLOW_TYPE, EvaluationInput
from engine.evaluations.outcomes import BudgetLimit, Cancelled, Halt, OverBudget, State, Unscored
from workflows.activity_calls import TimeBudget, TimedActivity

_STATE = SearchAttributeKey.for_keyword(STATE_ATTRIBUTE)
_MAX_BUDGET_WAIT_SECONDS = 900
_MAX_BUDGET_WAITS = 700
"""About a week. A cap that has no room by then never will."""
_BATCH_CHECK_SECONDS = 3600
"""A batch's answer wakes the workflow. This only makes up for a signal that is lost."""
_QUEUE_WAITS = {
    Wait.CAPACITY: "Wait for a slot",
    Wait.RATE_LIMIT: "Wait for the provider's rate limit",
    Wait.MONEY: "Wait for reserved money",
    Wait.HOLD: "Wait for the hold to be lifted",
}


@workflow.defn(name=WORKFLOW_TYPE)
class EvaluationWorkflow:
    @workflow.init
    def __init__(self, evaluation: EvaluationInput) -> None:
        self._input, self._time = evaluation, TimeBudget(evaluation)
        self._woken = False
        self._has_waited = False

    @workflow.run
    async def run(self, evaluation: EvaluationInput) -> State:
        try:
            if evaluation.due_at:
                await self._wait_until(evaluation.due_at)
            if not evaluation.judged:
                return self._publish((await self._score()).recorded or State.FAILED)
            await self._load(activities.load_subject, "Load and freeze the subject")
            await self._time.run(activities.check_policy, "Check the content policy")
            await self._charge_budget("Charge the budget")
            await self._judge_until_verdict()
        except Halt as halt:
            return await self._record_outcome(halt.outcome)
        except (asyncio.CancelledError, ActivityError):
            # An activity that cannot succeed says so in its result, so only a cancellation makes one raise.
            await self._record_outcome(Cancelled())
            raise
        return await self._record_outcome(None)

    @workflow.signal(name=WAKE_SIGNAL)
    def wake(self) -> None:
        """Tells the workflow to read the store again. A repeated signal does no harm."""
        self._woken = True

    async def _wait_until(self, due_at: datetime) -> None:
        if due_at > workflow.now():
            await workflow.sleep(due_at - workflow.now(), summary="Wait out the delay")
        await self._time.run(activities.end_delay, "End the delay")
        self._publish(State.RUNNING)

    async def _score(self) -> StepResult:
        if not self._input.calls_check:
            return await self._load(activities.load_and_score, "Load and score the subject")
        queue = model_queue(workflow.info().task_queue)
        return await self._load(activities.run_check, "Load the subject and call the function", queue)

    async def _load(self, activity: TimedActivity, summary: str, queue: str | None = None) -> StepResult:
        """Runs a loading activity until the subject has settled. One that also calls out is given longer."""
        own_seconds = math.inf if queue else self._input.subject_seconds
        for waits in count():
            result = await self._time.run(activity, summary, waits, queue, own_seconds)
            if not result.pause_seconds:
                break
            self._time.local.stop()
            await workflow.sleep(result.pause_seconds, summary="Wait for the subject to settle")
        return result

    async def _charge_budget(self, summary: str) -> None:
        """Charges the budget. After a long wait, it waits for room even in a cap that is used up."""
        for waits in count():
            try:
                await self._charge_in_turn(summary)
                return
            except Halt as halt:
                # Bulk work meets `RESERVED` here only in a history from before the queue.
                limit = halt.outcome.limit if isinstance(halt.outcome, OverBudget) else None
                reserved = limit == BudgetLimit.RESERVED and self._input.origin.is_bulk
                may_wait = reserved or (self._has_waited and limit is not None)
                if not may_wait or waits >= _MAX_BUDGET_WAITS:
                    raise
            await self._wait_for_signal(
                min(2**waits, _MAX_BUDGET_WAIT_SECONDS), "Wait for room in the budget"
            )

    async def _charge_in_turn(self, summary: str) -> None:
        """Waits in the queue for as long as the charge says. Those waits use none of the working time."""
        for tries in count(1):
            self._woken = False
            result = await self._time.run(activities.charge_budget, summary, tries)
            if not (result.waits_for and workflow.patched("queue")):
                return
            await self._wait_for_signal(result.pause_seconds, _QUEUE_WAITS[result.waits_for])

    async def _judge_until_verdict(self) -> None:
        for turn in count(1):
            result = await self._take_turn(turn)
            if result.concluded:
                return
            if result.pause_seconds:
                await self._time.back_off(result.pause_seconds)
            await self._run_tools(turn, [call for call in result.calls if not call.gated])
            if gated := [call for call in result.calls if call.gated]:
                await self._run_after_approval(turn, gated)
                await self._charge_budget("Reserve money again")

    async def _take_turn(self, turn: int) -> StepResult:
        """Runs the turn until it has the model's answer."""
        queue = model_queue(workflow.info().task_queue)
        while True:
            self._woken = False
            result = await self._time.run(activities.judge_turn, f"Judge, turn {turn}", turn, queue)
            if result.needs_money:
                await self._charge_budget("Reserve more money")
            elif result.in_batch:
                self._has_waited = True
                await self._wait_for_signal(_BATCH_CHECK_SECONDS, "Wait for the batch")
            else:
                return result

    async def _run_after_approval(self, turn: int, waiting: Sequence[PlannedCall]) -> None:
        """Waits for approvals, and runs each call once it is decided. A rejected one only tells the judge."""
        calls = GatedCalls(self._input.execution, turn, tuple(call.place for call in waiting))
        names = ", ".join(sorted({str(call.tool_name) for call in waiting}))[:150]
        self._publish(State.AWAITING_APPROVAL)
        self._woken, self._has_waited = False, True
        decisions = await self._time.run_untimed(
            activities.open_approvals, calls, f"Ask for approval of {names}"
        )
        while not decisions.halt:
            if not decisions.pending:
                self._publish(State.RUNNING)
            await self._run_tools(turn, [call for call in waiting if call.place not in decisions.pending])
            if not (waiting := [call for call in waiting if call.place in decisions.pending]):
                return
            await self._wait_for_signal(decisions.expires_in_seconds, "Wait for approval")
            self._woken = False
            decisions = await self._time.run_untimed(activities.read_approvals, calls, "Read the decisions")
        raise Halt(decisions.halt)

    async def _run_tools(self, turn: int, calls: Sequence[PlannedCall]) -> None:
        summaries = {
            call.place: f"Tool {call.tool_name}" if call.tool_name else "Refuse a tool off the allowlist"
            for call in calls
        }
        await self._time.run_together(activities.run_tool, turn, summaries)

    async def _wait_for_signal(self, seconds: float, summary: str) -> None:
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: self._woken, timeout=max(seconds, 0.1), timeout_summary=summary
            )

    async def _record_outcome(self, unscored: Unscored | None) -> State:
        """Stores the outcome, even if the workflow is cancelled meanwhile."""
        ending = OutcomeInput(self._input.execution, unscored)
        recording = asyncio.create_task(
            self._time.run_untimed(activities.record_outcome, ending, "Record the outcome")
        )
        with suppress(asyncio.CancelledError):
            await asyncio.shield(recording)
        return self._publish(await recording)

    def _publish(self, state: State) -> State:
        workflow.upsert_search_attributes([_STATE.value_set(state.value)])
        return state
