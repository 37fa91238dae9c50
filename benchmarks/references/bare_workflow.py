"""A workflow of activities that only wait. Its starter and its worker share the benchmark's process."""

import asyncio
import secrets
import time
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import activity, workflow

with workflow.unsafe.imports_passed_through():
    from temporalio.client import Client
    from temporalio.worker import Worker

    from benchmarks.load import Timing

_QUEUE = "bare"
LOCAL = None
"""In place of an activity's seconds: an empty local activity."""


@activity.defn
async def wait(seconds: float) -> None:
    await asyncio.sleep(seconds)


@workflow.defn
class Bare:
    @workflow.run
    async def run(self, waits: list[float]) -> None:
        for seconds in waits:
            await workflow.execute_activity(wait, seconds, start_to_close_timeout=timedelta(seconds=30))


@workflow.defn
class BareWithLocalSteps:
    @workflow.run
    async def run(self, waits: list[float | None]) -> None:
        for seconds in waits:
            execute = workflow.execute_local_activity if seconds is LOCAL else workflow.execute_activity
            await execute(wait, seconds or 0, start_to_close_timeout=timedelta(seconds=30))


@asynccontextmanager
async def bare_workflows(address, waits):
    """Gives a function that times so many, so many at once. `waits` has each activity's seconds, or LOCAL.

    One with local steps is shaped like Jurat's, so it also starts eagerly.
    """
    client, shaped = await Client.connect(address), LOCAL in waits
    kind, queue = (BareWithLocalSteps, f"{_QUEUE}-local") if shaped else (Bare, _QUEUE)

    async def one(turns):
        async with turns:
            began = time.perf_counter()
            await client.execute_workflow(
                kind.run, waits, id=secrets.token_hex(8), task_queue=queue, request_eager_start=shaped
            )
            return time.perf_counter() - began

    async def timed(count, at_once):
        began, turns = time.perf_counter(), asyncio.Semaphore(at_once)
        each = await asyncio.gather(*(one(turns) for _ in range(count)))
        return Timing(time.perf_counter() - began, each)

    limit = {"max_concurrent_activities": 500}
    async with Worker(client, task_queue=queue, workflows=[kind], activities=[wait], **limit):
        yield timed
