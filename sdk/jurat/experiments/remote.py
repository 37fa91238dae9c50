"""One experiment on the server, as its runner calls it. Every call here is safe to repeat."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from jurat.client import Api, Json, segment
from jurat.errors import JuratError, Refused, Unreachable
from jurat.threads import in_thread

SLOW_SECONDS = 600
"""For a request that carries or reads a whole dataset or experiment."""

_MOST_ANSWERS = 1000
_MOST_BYTES = 16 << 20


def output_bytes(output: Json) -> int:
    return len(json.dumps(output, separators=(",", ":"), ensure_ascii=False).encode())


def experiment_path(name: str) -> str:
    return f"/experiments/{segment(name)}"


def how_to_resume(name: str) -> str:
    return (
        f"The delivered answers are kept. Go on with `jurat experiments resume {name}` and the same target."
    )


class RemoteExperiment:
    def __init__(self, api: Api, name: str, wait_seconds: float, warn: Callable[[str], None]) -> None:
        self.api, self.name, self.path, self.warn = api, name, experiment_path(name), warn
        self.outage = asyncio.Lock()
        """Held while a call waits for the server to come back."""
        self.how_to_resume = how_to_resume(name)
        self.wait_option = "--server-wait"
        self.erased_items: set[str] = set()
        """As of the last answers that were delivered."""
        self._wait_seconds = wait_seconds

    async def view(self) -> Json:
        return await self._with_retries(lambda: self.api.get(self.path))

    async def resume(self) -> Json:
        return await self._with_retries(lambda: self.api.post(f"{self.path}/resume"))

    async def answered(self) -> set[tuple[str, int]]:
        found = await self._with_retries(lambda: list(self.api.items(f"{self.path}/answers")))
        return {(answer["item_id"], answer["repetition"]) for answer in found}

    async def traceparents(self, count: int) -> list[str]:
        path = f"{self.path}/traceparents"
        return list(
            (await self._with_retries(lambda: self.api.request("POST", path, {"count": count})))[
                "traceparents"
            ]
        )

    async def target_key(self) -> str:
        return str((await self._with_retries(lambda: self.api.post(f"{self.path}/target-key")))["key"])

    async def send(self, answers: Sequence[Json]) -> int:
        """Sends as many of the first as one request takes, and returns how many."""
        batch, size = [], 0
        for answer in answers[:_MOST_ANSWERS]:
            batch.append(answer)
            if (size := size + output_bytes(answer["output"])) > _MOST_BYTES:
                break
        try:
            accepted = await self._with_retries(
                lambda: self.api.post(f"{self.path}/answers", {"answers": batch})
            )
        except Refused as refused:
            if refused.code == "experiment_ended" and (await self.view())["stopped_early"]:
                return len(answers)  # They are not lost: the verdict no longer needs them.
            raise
        self.erased_items.update(accepted.get("erased_items", ()))
        if narrowed := accepted["narrowed"]:
            self.warn(
                f"{narrowed:,} of the answers name runs that this experiment did not start. This key lacks "
                "content:read, so they are withheld from judges."
            )
        return len(batch)

    async def close(self) -> None:
        await self._with_retries(lambda: self.api.post(f"{self.path}/answers", {"last": True}))

    async def waiting_approvals(self, most: int) -> list[Json]:
        def fetch() -> list[Json]:
            wanted = {"job_id": self.name, "state": "awaiting_approval"}
            return [
                approval
                for evaluation in self.api.items("/evaluation/evaluations", most, **wanted)
                for approval in self.api.items(
                    "/evaluation/approvals", state="pending", evaluation_id=evaluation["evaluation_id"]
                )
            ]

        return list(await self._with_retries(fetch))

    async def _with_retries(self, call: Callable[[], Json]) -> Json:
        """Repeats a call while the server or its database is down, for up to `wait_seconds`."""
        deadline = None
        async with AsyncExitStack() as stack:
            while True:
                try:
                    return await in_thread(call)
                except JuratError as error:
                    if isinstance(error, Refused) and error.status != 503:
                        raise
                    if deadline is None:
                        deadline = time.monotonic() + self._wait_seconds
                        await stack.enter_async_context(self.outage)
                        if (left := deadline - time.monotonic()) > 0:
                            self.warn(f"{error} Waiting up to {left:,.0f} s ({self.wait_option}).")
                    if time.monotonic() >= deadline:
                        kind = Unreachable if isinstance(error, Unreachable) else JuratError
                        raise kind(f"{error} {self.how_to_resume}") from None
                await asyncio.sleep(1)
