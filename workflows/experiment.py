"""The workflow of one experiment. It keeps no state, so it can continue as new after any activity."""

import asyncio
from contextlib import suppress

from temporalio import workflow
from temporalio.common import (
    Priority,
    SearchAttributeKey,
    SearchAttributePair,
    TypedSearchAttributes,
    WorkflowIDReusePolicy,
)
from temporalio.exceptions import ActivityError, WorkflowAlreadyStartedError

from activities.contracts.bulk import AdvanceInput, advance_experiment, cancel_experiment
from engine.evaluations import identity
from engine.evaluations.identity import WAKE_SIGNAL, EvaluationInput
from engine.experiments.experiment import WORKFLOW_TYPE, ExperimentKey, ExperimentState
from workflows.activity_calls import execute_until_committed, stop_if_cancelled

MAX_EVENTS = 400


@workflow.defn(name=WORKFLOW_TYPE)
class ExperimentWorkflow:
    def __init__(self) -> None:
        self._woken = False

    @workflow.run
    async def run(self, key: ExperimentKey) -> ExperimentState:
        try:
            state = await self._advance(key)
        except (asyncio.CancelledError, ActivityError):
            # An activity that cannot succeed says so in its result, so only a cancellation makes one raise.
            await execute_until_committed(cancel_experiment, key, "Cancel the experiment")
            raise
        if state is ExperimentState.RUNNING:
            workflow.continue_as_new(key)
        return state

    @workflow.signal(name=WAKE_SIGNAL)
    def wake(self) -> None:
        """Tells the workflow to read the store again. A repeated signal does no harm."""
        self._woken = True

    async def _advance(self, key: ExperimentKey) -> ExperimentState:
        """Keeps scoring until the experiment ends, or this run's history is long enough."""
        idle_passes = 0
        while workflow.info().get_current_history_length() < MAX_EVENTS:
            self._woken = False
            # Every evaluator of one answer may run to its time limit, after waiting behind other checks.
            params = AdvanceInput(key, idle_passes)
            result = await execute_until_committed(
                advance_experiment, params, "Score a page of answers", minutes=60
            )
            await asyncio.gather(*map(self._start_judge, result.judges))
            stop_if_cancelled()
            if result.state is not ExperimentState.RUNNING:
                return result.state
            if result.pause_seconds:
                with suppress(TimeoutError):
                    await workflow.wait_condition(
                        lambda: self._woken,
                        timeout=result.pause_seconds,
                        timeout_summary="Wait for answers, traces or judges",
                    )
            idle_passes = 0 if result.scored or self._woken else idle_passes + 1
        return ExperimentState.RUNNING

    async def _start_judge(self, evaluation: EvaluationInput) -> None:
        pairs = [
            SearchAttributePair(SearchAttributeKey.for_keyword(k), v)
            for k, v in evaluation.search_values.items()
        ]
        with suppress(WorkflowAlreadyStartedError):  # The reconciler came first.
            child = await workflow.start_child_workflow(
                identity.WORKFLOW_TYPE,
                evaluation,
                id=evaluation.execution.workflow_id,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                # One that awaits approval must outlive this run. It is cancelled through its row.
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
                search_attributes=TypedSearchAttributes(pairs),
                priority=Priority(evaluation.priority, evaluation.fairness_key),
                static_summary=f"{evaluation.evaluator_id}@{evaluation.version} ({evaluation.origin})",
            )
            child.add_done_callback(self._judge_ended)

    def _judge_ended(self, child: "asyncio.Future[object]") -> None:
        """Wakes the loop. It fetches any failure only so that asyncio does not log it."""
        if not child.cancelled():
            child.exception()
        self._woken = True
