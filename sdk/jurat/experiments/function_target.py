"""A Python function as the target. It runs in this process, under the trace that Jurat began for the item."""

import asyncio
import copy
import inspect
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any

from jurat.client import Json
from jurat.errors import JuratError
from jurat.experiments.conversations import run_id_of
from jurat.experiments.outputs import as_plain_json, storable
from jurat.experiments.remote import RemoteExperiment
from jurat.experiments.results import Crash
from jurat.experiments.targets import Call, Crashed, Task
from jurat.threads import Threads
from jurat.tracing.handover import Handover

KEYWORDS = ("history", "recorded_tool_calls", "session_id", "item_id", "repetition", "traceparent")
"""What a target is given besides the input, if it has a parameter of that name."""

_THREADS = Threads()


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    keywords: Collection[str]

    @classmethod
    def of(cls, target: Callable[..., Any]) -> "Function":
        """`**kwargs` asks for nothing: it could swallow the history, and the item would pass without it."""
        if not callable(target):
            raise JuratError(f"The target must be a function, and this is a {type(target).__name__}.")
        try:
            signature = inspect.signature(target)
        except ValueError:  # Some built-in functions have none.
            return cls(target, ())
        later = list(signature.parameters.values())[1:]
        named = (p.name for p in later if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        keywords = [name for name in named if name in KEYWORDS]
        try:
            signature.bind(None, **dict.fromkeys(keywords))
        except TypeError as error:
            raise JuratError(
                f"The target cannot be called: {error}. It gets the item's input as its first argument, "
                f"and may name any of {', '.join(KEYWORDS)}."
            ) from None
        return cls(target, keywords)

    def require_able_to_answer(self, items: Sequence[Json]) -> None:
        """An agent that is not told the earlier turns answers another question, and may wrongly pass."""
        if "history" in self.keywords:
            return
        for item in items:
            if item.get("history"):
                raise JuratError(
                    f"The item {item['id']} has a history, and the target would answer without it. Give the "
                    "target a parameter named `history`, and pass those messages on to the agent."
                )
            if (item.get("follow_ups") or item.get("simulated_user")) and "session_id" not in self.keywords:
                raise JuratError(
                    f"The item {item['id']} is a conversation, and the target would forget each turn. Give "
                    "the target a parameter named `history`, or `session_id` if the agent keeps its own."
                )


class FunctionTarget:
    def __init__(self, function: Function, timeout_seconds: float, handover: Handover) -> None:
        self._function, self._seconds, self._handover = function, timeout_seconds, handover
        self.crashes: list[Crash] = []

    @asynccontextmanager
    async def opened(self, remote: RemoteExperiment) -> AsyncIterator[Call]:
        yield self._call

    async def _call(self, task: Task) -> Json:
        attempt = _Attempt(self._function, task)
        with self._handover.continuing(task.traceparent):
            # In a task of its own, a function that ignores its cancellation can be left behind.
            running = asyncio.create_task(attempt.run_within(self._seconds))
        try:
            await asyncio.wait([running], timeout=self._seconds)
            outcome = running.result() if running.done() else attempt.timed_out(running, self._seconds)
        finally:
            running.cancel()
        await self._handover.end_call(run_id_of(task), isinstance(outcome, Crashed))
        if isinstance(outcome, Crashed):
            self.crashes.append(Crash(task.item_id, task.repetition, outcome.detail))
            raise outcome
        return outcome


class _Attempt:
    """One call. Its failure is returned, because a task that raises SystemExit would stop the loop."""

    def __init__(self, function: Function, task: Task) -> None:
        given = {name: getattr(task, name) for name in function.keywords}
        given |= {name: list(given[name]) for name in given.keys() & {"history", "recorded_tool_calls"}}
        # An agent that appends to its history must not change the next repetition's.
        self._call = partial(function.call, copy.deepcopy(task.input), **copy.deepcopy(given))
        self._thread_id: int | None = None

    async def run_within(self, seconds: float) -> Json | Crashed:
        """A function that blocks the loop cannot be cancelled, so its overrun shows only afterwards."""
        began = time.monotonic()
        outcome = await self._run()
        if time.monotonic() - began > seconds:
            return Crashed("timeout", f"it answered only after the timeout of {seconds:g} s.")
        return outcome

    async def _run(self) -> Json | Crashed:
        try:
            is_async = inspect.iscoroutinefunction(self._call)
            value = self._call() if is_async else await _THREADS.run(self._in_thread)
            if inspect.isawaitable(value):
                value = await value
        except BaseException as error:
            return _crash_of(error)
        if isinstance(value, Crashed):
            return value
        try:
            return storable(as_plain_json(value))
        except Exception as error:
            return Crashed("error", f"what it returned cannot be scored: {error}")

    def _in_thread(self) -> object:
        self._thread_id = threading.get_ident()
        try:
            return self._call()
        except BaseException as error:  # A future cannot carry every kind, such as StopIteration.
            return _crash_of(error)
        finally:
            self._thread_id = None

    def timed_out(self, running: asyncio.Task[Json], seconds: float) -> Crashed:
        frames: list[FrameType] = []
        if frame := sys._current_frames().get(self._thread_id or 0):
            frames = [each for each, _ in traceback.walk_stack(frame)][::-1]
        else:
            awaited: Any = running.get_coro()
            while frame := getattr(awaited, "cr_frame", None):
                frames.append(frame)
                awaited = awaited.cr_await
        own = max((n for n, each in enumerate(frames) if each.f_code.co_filename == __file__), default=-1)
        stack = traceback.StackSummary.extract((each, each.f_lineno) for each in frames[own + 1 :])
        detail = (
            f"it did not answer within the timeout of {seconds:g} s. It was at:\n{''.join(stack.format())}"
        )
        return Crashed("timeout", detail.rstrip())


def _crash_of(error: BaseException) -> Crashed:
    from_target = error.__traceback__.tb_next if error.__traceback__ else None
    lines = traceback.format_exception(type(error), error, from_target)
    return Crashed("error", f"it raised {type(error).__name__}.\n{''.join(lines)}".rstrip())
