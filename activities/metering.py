"""Timing every attempt at an activity."""

import asyncio
import time
from typing import Any

from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from clients.metrics import Metrics


class Metering(Interceptor):
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Metered(next, self._metrics)


class _Metered(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, metrics: Metrics) -> None:
        super().__init__(next)
        self._metrics = metrics

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        began, result = time.monotonic(), "failed"
        try:
            answer = await super().execute_activity(input)
            result = "done"
            return answer
        except asyncio.CancelledError:
            result = "cancelled"
            raise
        finally:
            timings = self._metrics.activity_seconds.labels(activity.info().activity_type, result)
            timings.observe(time.monotonic() - began)
