"""What surrounds every activity: heartbeats, ids in its logs, timing, and errors stripped of their text."""

import asyncio
import time
from typing import Any

import structlog
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from activities.contracts.worker import HEARTBEAT_SECONDS, HEARTBEAT_TIMEOUT
from clients.metrics import Metrics
from engine.evaluations.outcomes import ErrorType
from store.database import StoreUnavailable

log = structlog.get_logger(__name__)


class ActivityGuard(Interceptor):
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Guarded(next, self._metrics)


class _Guarded(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, metrics: Metrics) -> None:
        super().__init__(next)
        self._metrics = metrics

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        structlog.contextvars.bind_contextvars(workflow_id=info.workflow_id, activity=info.activity_type)
        if input.args and (execution := getattr(input.args[0], "execution", None)):
            structlog.contextvars.bind_contextvars(evaluation_id=execution.evaluation_id)
        heartbeats = None if info.is_local else asyncio.create_task(_send_heartbeats(info))
        began, status = time.monotonic(), "done"
        stripped: BaseException
        try:
            return await super().execute_activity(input)
        except asyncio.CancelledError:
            status, stripped = "cancelled", asyncio.CancelledError()
        except (Exception, BaseExceptionGroup) as error:
            kind = ErrorType.STORE_UNAVAILABLE if isinstance(error, StoreUnavailable) else ErrorType.INTERNAL
            log.error("activity failed", error_type=kind, attempt=info.attempt, exc_info=error)
            status, stripped = "failed", ApplicationError(kind, type=kind)
        finally:
            if heartbeats:
                heartbeats.cancel()
            seconds = time.monotonic() - began
            self._metrics.activity_seconds.labels(info.activity_type, status).observe(seconds)
        # Raised out here, it has no context: a provider's, tool's or driver's text may quote content.
        raise stripped


async def _send_heartbeats(info: activity.Info) -> None:
    """Sends heartbeats. Each repeats what earlier attempts recorded, which an empty one would erase."""
    timeout = info.heartbeat_timeout or HEARTBEAT_TIMEOUT
    seconds = timeout.total_seconds() / 2 if timeout > HEARTBEAT_TIMEOUT else HEARTBEAT_SECONDS
    while True:
        await asyncio.sleep(seconds)
        activity.heartbeat(*info.heartbeat_details)
