"""Crossing between blocking code and a loop, on threads that never hold up the interpreter's exit."""

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from jurat.errors import JuratError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_CLEAN_UP_SECONDS = 15
_LOOP_THREAD = "jurat-loop"


class Threads:
    """A pool that grows as needed, so a call that hangs delays no other.

    The thread that was used last is used next. A library that keeps a loop or a connection for each thread
    then finds it again.
    """

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Callable[[], None]]] = []
        if hasattr(os, "register_at_fork"):  # A fork has none of the threads.
            os.register_at_fork(after_in_child=self._idle.clear)

    async def run(self, call: Callable[[], Value]) -> Value:
        """Calls it with the caller's context variables. Cancelling abandons the call, which runs on."""
        future, context = Future[Value](), contextvars.copy_context()
        future.set_running_or_notify_cancel()
        try:
            jobs = self._idle.pop()
        except IndexError:
            jobs = SimpleQueue()
            threading.Thread(target=_serve, args=(jobs,), name="jurat", daemon=True).start()

        def job() -> None:
            try:
                settle = functools.partial(future.set_result, context.run(call))
            except BaseException as error:
                settle = functools.partial(future.set_exception, error)
            self._idle.append(jobs)
            settle()

        jobs.put(job)
        return await asyncio.wrap_future(future)


def _serve(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()


_OWN_THREADS = Threads()


async def in_thread(
    call: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Value:
    """Like `asyncio.to_thread`, but the loop's own few threads are left to the app, which may fill them."""
    return await _OWN_THREADS.run(functools.partial(call, *args, **kwargs))


@functools.cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    """One loop for the process's life: an agent's async HTTP client breaks if its first loop closes."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop


def run_blocking(work: Coroutine[Any, Any, Value]) -> Value:
    """Like `asyncio.run`, but it also works where a loop is running. Ctrl-C lets the work clean up."""
    if threading.current_thread().name == _LOOP_THREAD:
        work.close()
        raise JuratError("An async target cannot make this blocking call. Await its async twin.")
    ended = threading.Event()

    async def tracked() -> Value:
        try:
            return await work
        finally:
            ended.set()

    future = asyncio.run_coroutine_threadsafe(tracked(), _loop_of(os.getpid()))
    try:
        return future.result()
    finally:
        if future.cancel():
            ended.wait(_CLEAN_UP_SECONDS)


def blocking(function: Callable[Arguments, Coroutine[Any, Any, Value]]) -> Callable[Arguments, Value]:
    """Makes the blocking twin of a coroutine function whose name ends in `_async`."""

    @functools.wraps(function)
    def twin(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        return run_blocking(function(*args, **kwargs))

    twin.__name__ = twin.__qualname__ = function.__name__.removesuffix("_async")
    return twin
