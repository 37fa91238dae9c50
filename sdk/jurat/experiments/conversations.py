"""Holding a conversation item's turns with the target: first its script, and then its simulated user's."""

import json
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace

from jurat.client import Json
from jurat.experiments.remote import RemoteExperiment, output_bytes
from jurat.experiments.targets import MAX_OUTPUT_BYTES, Crashed, Task

_FAULTS_TO_STOP = 3
"""After so many in a row, the simulator is taken to be down, and no further item that needs it is begun."""
_FAULTS_SHOWN = 3


class SimulatorFailed(Exception):
    def __init__(self, fault: str) -> None:
        self.fault = fault


def is_conversation(item: Json) -> bool:
    return bool(item.get("follow_ups") or item.get("simulated_user"))


def run_id_of(task: Task) -> str:
    return task.traceparent.split("-")[1]


class Simulator:
    """The experiment's simulator, which runs on the server."""

    def __init__(self, remote: RemoteExperiment) -> None:
        self._remote = remote
        self._faults = self._in_a_row = 0
        self._down: str | None = None

    def require_up(self) -> None:
        if self._down:
            raise SimulatorFailed(self._down)

    async def next_message(self, item: Json, task: Task, turns: list[Json]) -> str | None:
        """Returns None once the user or its `max_turns` has ended the talk. Raises SimulatorFailed."""
        remote = self._remote
        body = {"item_id": task.item_id, "repetition": task.repetition, "session_id": task.session_id}
        body |= {"simulated_user": item["simulated_user"], "history": item.get("history", []), "turns": turns}
        said: Json = {"state": "running"}
        while said["state"] == "running":  # The server waits a while before it says so.
            said = await remote._with_retries(lambda: remote.api.post(f"{remote.path}/simulated-turns", body))
        self._in_a_row = self._in_a_row + 1 if said["resumable"] else 0
        if said["state"] != "failed":
            return str(said["message"]) if said["state"] == "spoke" else None
        self._faults += 1
        if self._faults <= _FAULTS_SHOWN:
            remote.warn(f"Item {task.item_id} is unmeasured. {said['reason']}")
        if self._in_a_row >= _FAULTS_TO_STOP and not self._down:
            self._down = said["fault"]
            remote.warn(
                f"The simulator keeps failing ({self._down}), so the remaining items that need it are not "
                f"asked. Once it works, run `jurat experiments resume {remote.name}` with the same target."
            )
        raise SimulatorFailed(said["fault"])


class Conversation:
    """One attempt at one repetition of an item. Its session id is new, so the agent recalls no other."""

    def __init__(self, remote: RemoteExperiment, simulator: Simulator, item: Json, first: Task) -> None:
        self._remote, self._simulator, self._item = remote, simulator, item
        self._task = replace(first, session_id=secrets.token_hex(16))
        self._turns: list[Json] = []

    async def hold(self, ask: Callable[[Task], Awaitable[Json]]) -> tuple[Json, Crashed | None]:
        """Returns the fields of the answer, and the crash that ended it, if one did."""
        try:
            await self._talk(ask)
        except Crashed as crashed:
            where = Crashed(crashed.kind, f"in turn {len(self._turns) + 1}, {crashed.detail}")
            return {"output": None, "run_id": run_id_of(self._task), "turns": self._turns}, where
        except SimulatorFailed as failed:
            return self._so_far() | {"simulator_fault": failed.fault}, None
        return self._so_far(), None

    async def _talk(self, ask: Callable[[Task], Awaitable[Json]]) -> None:
        if self._item.get("simulated_user"):
            self._simulator.require_up()
        size = 0
        while True:
            task = self._task
            output = await ask(task)
            if (size := size + output_bytes(output)) > MAX_OUTPUT_BYTES:
                raise Crashed("output_too_large", f"its replies are over {MAX_OUTPUT_BYTES:,} bytes together")
            self._turns.append({"input": task.input, "output": output, "run_id": run_id_of(task)})
            if (message := await self._next_message()) is None:
                return
            [parent] = await self._remote.traceparents(1)
            history = [*task.history, _message("user", task.input), _message("assistant", output)]
            self._task = replace(task, input=message, traceparent=parent, history=history)

    async def _next_message(self) -> str | None:
        follow_ups = self._item.get("follow_ups", ())
        if (taken := len(self._turns)) <= len(follow_ups):
            return str(follow_ups[taken - 1])
        if not self._item.get("simulated_user"):
            return None
        return await self._simulator.next_message(self._item, self._task, self._turns)

    def _so_far(self) -> Json:
        last = self._turns[-1] if self._turns else {}
        return {"output": last.get("output"), "run_id": last.get("run_id"), "turns": self._turns}


def _message(role: str, value: Json) -> Json:
    return {
        "role": role,
        "content": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
    }
