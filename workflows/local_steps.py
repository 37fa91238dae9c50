"""Running an evaluation's short database steps as local activities, which saves Temporal most of its work.

A local activity holds its workflow task, has no heartbeat, and writes history for each late retry. So a step
gets one brief local attempt. If that fails or is slow, the step and all later ones are ordinary activities,
which can wait out an outage.

Temporal learns of local steps only when their workflow task ends. If it is lost, all of them run again.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import FailureError, is_cancelled_exception

from activities.contracts import evaluation as activities
from activities.contracts.worker import LOCAL_TIMEOUT
from engine.evaluations.identity import EvaluationInput

Payload = TypeVar("Payload")
Result = TypeVar("Result")

_SHORT = (
    activities.load_and_score.__name__,
    activities.load_subject.__name__,
    activities.check_policy.__name__,
    activities.charge_budget.__name__,
    activities.open_approvals.__name__,
    activities.read_approvals.__name__,
    activities.record_outcome.__name__,
)
_ONCE = RetryPolicy(maximum_attempts=1)
_EVENTS_AFTER_A_LOST_TASK = 6
"""A history has three events when its first task starts, and three more when that task starts again."""


class LocalSteps:
    """One workflow's choice between local and ordinary activities. Make it in the first workflow task.

    A subject so large that it kills its worker would be loaded locally for ever, since nothing counts those
    attempts. Only the first task shows whether it has run before, so no other loads a subject locally.
    """

    def __init__(self, evaluation: EvaluationInput) -> None:
        self._is_on = (
            workflow.info().get_current_history_length() < _EVENTS_AFTER_A_LOST_TASK
            and not (evaluation.due_at or evaluation.calls_check or evaluation.slow_to_score)
            and workflow.patched("local-steps")
        )

    def stop(self) -> None:
        self._is_on = False

    async def attempt(
        self, activity: Callable[[Payload], Awaitable[Result]], payload: Payload, summary: str
    ) -> Result | None:
        """Returns the step's result, or None if the caller must run it as an ordinary activity."""
        if not (self._is_on and activity.__name__ in _SHORT):
            return None
        try:
            return await workflow.execute_local_activity(
                activity, payload, summary=summary, start_to_close_timeout=LOCAL_TIMEOUT, retry_policy=_ONCE
            )
        except FailureError as error:
            if is_cancelled_exception(error) and workflow.cancellation_reason() is not None:
                raise asyncio.CancelledError from None
            self.stop()
            return None
