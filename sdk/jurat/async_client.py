"""The client for async code. It has the operations of `Client`, each run on a thread."""

import functools
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Self

from jurat.client import abandoned
from jurat.sync_client import Client
from jurat.threads import Arguments, Value, in_thread


def _awaitable(
    operation: Callable[Concatenate[Client, Arguments], Value],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Value]]:
    @functools.wraps(operation)
    async def method(self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        left = threading.Event()

        def call() -> Value:
            abandoned.set(left)
            return operation(self.sync, *args, **kwargs)

        try:
            return await in_thread(call)
        finally:
            left.set()

    return method


class AsyncClient:
    """Like `Client`, with methods to await. Cancelling one ends the wait, but not the server's work."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        self.sync = Client(url, key)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _awaitable(Client.close)
    ensure_evaluators = _awaitable(Client.ensure_evaluators)
    ensure_evaluator = _awaitable(Client.ensure_evaluator)
    evaluate = _awaitable(Client.evaluate)
    evaluation = _awaitable(Client.evaluation)
    wait = _awaitable(Client.wait)
    feedback = _awaitable(Client.feedback)
    import_dataset = _awaitable(Client.import_dataset)
    add_runs = _awaitable(Client.add_runs)
    datasets = _awaitable(Client.datasets)
    dataset_items = _awaitable(Client.dataset_items)
    experiments = _awaitable(Client.experiments)
    experiment_result = _awaitable(Client.experiment_result)
    promote = _awaitable(Client.promote)
    cancel_experiment = _awaitable(Client.cancel_experiment)
    delete_dataset = _awaitable(Client.delete_dataset)
    delete_experiment = _awaitable(Client.delete_experiment)
