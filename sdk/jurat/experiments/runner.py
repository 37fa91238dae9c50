"""The experiment runner. It gets the answers that an experiment lacks, and sends each once it is there."""

import asyncio
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass

from jurat.client import Json
from jurat.errors import JuratError, Refused
from jurat.experiments.conversations import Conversation, Simulator, is_conversation, run_id_of
from jurat.experiments.remote import RemoteExperiment, output_bytes
from jurat.experiments.schedule import Schedule
from jurat.experiments.targets import MAX_OUTPUT_BYTES, Call, Crashed, Target, Task

_TRACEPARENTS_A_REQUEST = 100
_MOST_UNSENT = 1000
_MOST_TURNS_A_REQUEST = 5000
_MOST_TURN_BYTES = 8 << 20
_CRASHES_SHOWN = 3
_LAST_SEND_SECONDS = 10


@dataclass(frozen=True)
class TargetCalls:
    target: Target
    concurrency: int
    timeout_seconds: float
    incomplete_runs: Container[str] = ()
    """The runs that are known to lack some of what the agent did. It grows as calls end."""


async def send_recorded(remote: RemoteExperiment, recorded: Sequence[Json]) -> None:
    """Sends answers that were recorded earlier. An item that has none counts as missing coverage."""
    done, by_key = await remote.answered(), {(each["item_id"], each["repetition"]): each for each in recorded}
    order = Schedule(remote, await remote.view(), 1).order(dict.fromkeys(item_id for item_id, _ in by_key))
    answers = [by_key[each] for each in order if each in by_key and each not in done]
    while answers:
        del answers[: await remote.send(answers)]
    await remote.close()


async def call_target(remote: RemoteExperiment, calling: TargetCalls, items: Sequence[Json]) -> None:
    """Calls the target for each repetition that has no answer yet. `items` are as the API gives them."""
    schedule = Schedule(remote, await remote.view(), calling.concurrency)
    by_id, done = {item["id"]: item for item in items}, await remote.answered()
    unanswered = [(by_id[item_id], n) for item_id, n in schedule.order(by_id) if (item_id, n) not in done]
    async with calling.target.opened(remote) as call:
        await _Runner(remote, call, calling).run(unanswered, schedule)


class _Runner:
    def __init__(self, remote: RemoteExperiment, call: Call, calling: TargetCalls) -> None:
        self._remote, self._call, self._calling = remote, call, calling
        self._slots = asyncio.Semaphore(calling.concurrency)
        self._room = asyncio.Semaphore(_MOST_UNSENT)
        self._unsent: list[Json] = []
        self._has_unsent = asyncio.Event()
        self._crashes = 0
        self._simulator = Simulator(remote)

    async def run(self, unanswered: Sequence[tuple[Json, int]], schedule: Schedule) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send(len(unanswered)))
                for start in range(0, len(unanswered), _TRACEPARENTS_A_REQUEST):
                    some = unanswered[start : start + _TRACEPARENTS_A_REQUEST]
                    parents = await self._remote.traceparents(len(some))
                    for (item, repetition), parent in zip(some, parents, strict=True):
                        await self._room.acquire()
                        await self._slots.acquire()
                        await schedule.wait_for_turn()
                        tasks.create_task(self._answer(item, repetition, parent))
        except* JuratError as errors:
            if isinstance(error := errors.exceptions[0], Refused) and error.code == "experiment_ended":
                self._unsent.clear()
            raise error from None
        finally:
            # After an interruption, what the target has already answered need not be asked again.
            with suppress(JuratError, TimeoutError):
                async with asyncio.timeout(_LAST_SEND_SECONDS):
                    while self._unsent:
                        del self._unsent[: await self._remote.send(self._next_to_send())]
            if lost := len(self._unsent):
                self._remote.warn(f"Answers lost because they could not be delivered: {lost:,}.")

    async def _send(self, count: int) -> None:
        while count:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            while self._unsent:
                sent = await self._remote.send(self._next_to_send())
                del self._unsent[:sent]
                count -= sent
                for _ in range(sent):
                    self._room.release()

    def _next_to_send(self) -> list[Json]:
        """The first unsent answers, as far as one request has room for their turns."""
        count = size = 0
        for place, answer in enumerate(self._unsent):
            if turns := answer.get("turns"):
                count, size = count + len(turns), size + output_bytes(turns)
            if count > _MOST_TURNS_A_REQUEST or size > _MOST_TURN_BYTES:
                return self._unsent[: place + 1]
        return self._unsent

    async def _answer(self, item: Json, repetition: int, parent: str) -> None:
        before = item.get("history", ()), item.get("recorded_tool_calls", ())
        task = Task(item["id"], item["input"], repetition, parent, *before)
        answer: Json
        if task.item_id in self._remote.erased_items:  # The server drops this, and it keeps the count right.
            answer, crashed = {"output": "", "run_id": None}, None
        elif is_conversation(item):
            answer, crashed = await Conversation(self._remote, self._simulator, item, task).hold(self._output)
        else:
            answer, crashed = {"output": None, "run_id": run_id_of(task)}, None
            try:
                answer["output"] = await self._output(task)
            except Crashed as error:
                crashed = error
        if crashed:
            self._crashes += 1
            if self._crashes <= _CRASHES_SHOWN:
                self._remote.warn(f"The target crashed on item {task.item_id}: {crashed.detail}")
        if any(
            each["run_id"] in self._calling.incomplete_runs for each in (answer, *answer.get("turns", ()))
        ):
            answer["trace_incomplete"] = True
        crash = crashed.kind if crashed else None
        self._unsent.append(answer | {"item_id": task.item_id, "repetition": repetition, "crash": crash})
        self._has_unsent.set()
        self._slots.release()

    async def _output(self, task: Task) -> Json:
        seconds = self._calling.timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                output = await self._call(task)
        except TimeoutError:
            raise Crashed("timeout", f"it did not answer within the --timeout of {seconds:g} s") from None
        if output_bytes(output) > MAX_OUTPUT_BYTES:
            raise Crashed("output_too_large")
        return output
