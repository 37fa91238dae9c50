"""Deciding when to stop retrying an activity.

Temporal retries every activity without limit, so that an outage of any length is waited out. An activity that
keeps failing for another reason gets a *fallback*, which ends its work as failed and answers in its place.
The workflow sees an ordinary answer, so it cannot take the failure for a cancellation.
"""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog
from temporalio import activity

from activities.contracts.evaluation import StepInput, StepResult
from clients.temporal import TemporalUnavailable
from engine.evaluations.outcomes import ErrorType, Failed
from services.context import WorkerContext
from store.database import StoreUnavailable

log = structlog.get_logger(__name__)

Payload = TypeVar("Payload")
Result = TypeVar("Result")
Implementation = Callable[[WorkerContext, Payload], Awaitable[Result]]

OUTAGES = (StoreUnavailable, TemporalUnavailable)
MAX_ERRORS = 5
"""More than one, since an error may come from a race, or from one worker alone."""
MAX_UNFINISHED_ATTEMPTS = 10


def with_fallback(
    function: Implementation[Payload, Result], fallback: Implementation[Payload, Result]
) -> Implementation[Payload, Result]:
    """Runs `function`, and on its `MAX_ERRORS`th error `fallback` too. Outages are not counted as errors."""

    async def attempt(ctx: WorkerContext, payload: Payload) -> Result:
        if activity.info().is_local:  # It gets one attempt, and is then run as an ordinary activity.
            return await function(ctx, payload)
        errors, outages = _failures_so_far()
        try:
            try:
                return await function(ctx, payload)
            except OUTAGES:
                raise
            except Exception as error:
                if (errors := errors + 1) < MAX_ERRORS:
                    raise
                log.error("activity given up", errors=errors, exc_info=error)
            return await fallback(ctx, payload)
        except Exception as error:
            activity.heartbeat(errors, outages + isinstance(error, OUTAGES))
            raise

    return attempt


def halting_on_errors(
    function: Implementation[StepInput, StepResult],
) -> Implementation[StepInput, StepResult]:
    """Makes a timed activity halt its evaluation if it keeps failing, or keeps losing its worker."""

    async def unless_workers_keep_dying(ctx: WorkerContext, params: StepInput) -> StepResult:
        _, outages = _failures_so_far()
        if activity.info().attempt - outages > MAX_UNFINISHED_ATTEMPTS:
            return StepResult(halt=Failed(ErrorType.TIMEOUT))
        return await function(ctx, params)

    async def halt(ctx: WorkerContext, params: StepInput) -> StepResult:
        return StepResult(halt=Failed(ErrorType.INTERNAL))

    return with_fallback(unless_workers_keep_dying, halt)


def _failures_so_far() -> tuple[int, int]:
    """Returns how many attempts ended in an error, and in an outage. The last heartbeat carries both."""
    errors, outages = activity.info().heartbeat_details or (0, 0)
    return errors, outages
