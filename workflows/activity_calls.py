"""The two ways to run an activity: within a time budget, or as bookkeeping that must commit."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, TimeoutType
from temporalio.exceptions import TimeoutError as ActivityTimeout

from activities.contracts.evaluation import StepInput, StepResult
from activities.contracts.worker import HEARTBEAT_TIMEOUT
from engine.evaluations.identity import EvaluationInput
from engine.evaluations.outcomes import ErrorType, Failed, Halt
from workflows.local_steps import LocalSteps

Payload = TypeVar("Payload")
Result = TypeVar("Result")
TimedActivity = Callable[[StepInput], Awaitable[StepResult]]

_UNTIL_IT_COMMITS = RetryPolicy(timedelta(seconds=0.5), maximum_interval=timedelta(seconds=10))
"""Unlimited, to outlast any outage. An activity ends its own retries: see `activities.retries`."""
_LONGER_THAN_ANY_OUTAGE = timedelta(days=365)


async def execute_until_committed(
    activity: Callable[[Payload], Awaitable[Result]], payload: Payload, summary: str, minutes: float = 2
) -> Result:
    return await workflow.execute_activity(
        activity,
        payload,
        summary=summary,
        start_to_close_timeout=timedelta(minutes=minutes),
        heartbeat_timeout=HEARTBEAT_TIMEOUT,
        retry_policy=_UNTIL_IT_COMMITS,
    )


class TimeBudget:
    """An evaluation's working time. Activities report what they used, so queueing and downtime are free."""

    def __init__(self, evaluation: EvaluationInput) -> None:
        self._execution, self.local = evaluation.execution, LocalSteps(evaluation)
        self.seconds_left = evaluation.seconds
        self._out_of_time = ErrorType.TIME_CAP if evaluation.seconds_are_own_cap else ErrorType.TIMEOUT

    async def run(
        self,
        activity: TimedActivity,
        summary: str,
        turn: int = 0,
        queue: str | None = None,
        own_seconds: float = math.inf,
    ) -> StepResult:
        """Runs an activity, and raises Halt if it halts. `own_seconds` is a tighter limit for it alone."""
        params = StepInput(self._execution, min(own_seconds, self.seconds_left), turn)
        tighter = own_seconds < self.seconds_left
        result = await self._execute(activity, params, summary, queue)
        self._deduct([result], ErrorType.SUBJECT_TIMEOUT if tighter else self._out_of_time)
        return result

    async def run_together(self, activity: TimedActivity, turn: int, summaries: dict[int, str]) -> None:
        """Runs the activity for each place in `summaries` concurrently. Only the slowest counts."""
        started = [
            self._execute(activity, StepInput(self._execution, self.seconds_left, turn, place), summary)
            for place, summary in summaries.items()
        ]
        self._deduct(await asyncio.gather(*started), self._out_of_time)

    async def run_untimed(
        self, activity: Callable[[Payload], Awaitable[Result]], payload: Payload, summary: str
    ) -> Result:
        """Runs bookkeeping, which must commit even if no time is left."""
        result = await self.local.attempt(activity, payload, summary)
        return await execute_until_committed(activity, payload, summary) if result is None else result

    async def back_off(self, seconds: float) -> None:
        if seconds >= self.seconds_left:
            raise Halt(Failed(ErrorType.PROVIDER_UNAVAILABLE))
        self.seconds_left -= seconds
        await workflow.sleep(seconds, summary="Back off before the next attempt")

    async def _execute(
        self, activity: TimedActivity, params: StepInput, summary: str, queue: str | None = None
    ) -> StepResult:
        stop_if_cancelled()
        if params.seconds_left <= 0:
            return StepResult(halt=Failed(ErrorType.TIMEOUT))
        if result := await self.local.attempt(activity, params, summary):
            return result
        stop_if_cancelled()
        try:
            return await workflow.execute_activity(
                activity,
                params,
                summary=summary,
                task_queue=queue,
                # It times itself. Temporal's timeouts would run on while it waits for the database.
                start_to_close_timeout=_LONGER_THAN_ANY_OUTAGE,
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=_UNTIL_IT_COMMITS,
                # The provider's call must have ended before its money is settled.
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
        except ActivityError as error:
            return StepResult(halt=Failed(_error_type(error)))

    def _deduct(self, results: list[StepResult], out_of_time: ErrorType) -> None:
        stop_if_cancelled()
        self.seconds_left = round(self.seconds_left - max((r.seconds_used for r in results), default=0), 3)
        for result in results:
            if result.halt:
                raise Halt(Failed(out_of_time) if result.halt == Failed(ErrorType.TIMEOUT) else result.halt)


def stop_if_cancelled() -> None:
    """Raises a pending cancellation, which an activity swallows if it ends while it is being cancelled."""
    if workflow.cancellation_reason() is not None:
        raise asyncio.CancelledError


def _error_type(error: ActivityError) -> ErrorType:
    """Classifies an activity that ran out of attempts. Only one that an earlier release scheduled can."""
    match error.cause:
        case ApplicationError(type=ErrorType.STORE_UNAVAILABLE):
            return ErrorType.STORE_UNAVAILABLE
        case ActivityTimeout(type=TimeoutType.START_TO_CLOSE | TimeoutType.HEARTBEAT):
            return ErrorType.TIMEOUT
    return ErrorType.INTERNAL
