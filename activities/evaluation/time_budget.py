"""Measuring and limiting one activity's working time, which leaves out every wait for the database."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from temporalio import activity

from activities.contracts.evaluation import StepInput, StepResult
from engine.evaluations.outcomes import ErrorType, Failed, Halt
from services.context import WorkerContext
from services.evaluations.running import RunningEvaluation, load_running
from store.database import Connection, Database


def with_time_budget(
    function: Callable[[RunningEvaluation, StepInput], Awaitable[StepResult]],
) -> Callable[[WorkerContext, StepInput], Awaitable[StepResult]]:
    """Loads the evaluation for an activity, stops it when time is up, and reports its time and any `Halt`."""

    @functools.wraps(function)
    async def timed(ctx: WorkerContext, params: StepInput) -> StepResult:
        timer = WorkTimer(params.seconds_left)
        try:
            # A local step that fails on an outdated row is run again as an ordinary activity.
            is_local = activity.in_activity() and activity.info().is_local
            running = await load_running(ctx, params.execution, may_reuse=is_local)
            await ctx.queue.make_way(running.evaluation.project_id, running.evaluation.origin.is_bulk)
            untimed = replace(ctx, db=UntimedDatabase(ctx.db, timer, running.evaluation.project_id))
            async with timer.running():
                result = await function(replace(running, ctx=untimed, pause_timer=timer.paused), params)
        except Halt as halt:
            result = StepResult(halt=halt.outcome)
        except TimeoutError:
            result = StepResult(halt=Failed(ErrorType.TIMEOUT))
        return replace(result, seconds_used=round(timer.seconds_used, 3))

    return timed


class WorkTimer:
    """A stopwatch that can be paused. Inside `running`, it raises TimeoutError after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds_used = 0.0
        self._seconds = seconds
        self._timeout = asyncio.timeout(None)
        self._pauses = 0
        self._since = 0.0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._timeout:
            self._start()
            try:
                yield
            finally:
                self._stop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the clock. Pauses may nest or overlap."""
        self._pauses += 1
        if self._pauses == 1:
            self._stop()
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._start()

    def _start(self) -> None:
        self._since = time.monotonic()
        if not self._timeout.expired():
            self._timeout.reschedule(asyncio.get_running_loop().time() + self._seconds - self.seconds_used)

    def _stop(self) -> None:
        self.seconds_used += time.monotonic() - self._since
        if not self._timeout.expired():
            self._timeout.reschedule(None)


class UntimedDatabase(Database):
    """Another `Database`'s connections, with the timer paused while one is awaited or held.

    A database that hangs cannot be told from a slow one, so none of its time counts. Its writes take turns
    with those of other projects.
    """

    def __init__(self, db: Database, timer: WorkTimer, project_id: str) -> None:
        self._db, self._timer, self._project_id = db, timer, project_id
        self.is_postgres, self.large_read = db.is_postgres, db.large_read

    @asynccontextmanager
    async def read(self) -> AsyncIterator[Connection]:
        with self._timer.paused():
            async with self._db.read() as conn:
                yield conn

    @asynccontextmanager
    async def write(self, party: str | None = None) -> AsyncIterator[Connection]:
        with self._timer.paused():
            async with self._db.write(party or self._project_id) as conn:
                yield conn
