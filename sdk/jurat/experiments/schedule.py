"""The order and pace at which the runner asks an experiment's items."""

import asyncio
import hashlib
import time
from collections.abc import Collection

from jurat.client import Json
from jurat.experiments.remote import RemoteExperiment

MIN_LEAD = 20
"""How many answers the runner may be ahead of scoring, in an experiment that may stop early."""
LEAD_SHARE = 0.2
"""The lead grows to this share of what is scored, so that a long run seldom waits."""
_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 60


class Schedule:
    def __init__(self, remote: RemoteExperiment, view: Json, concurrency: int) -> None:
        self._remote, self._view, self._concurrency = remote, view, concurrency
        # A batch may take a day, and needs many answers to fill it.
        self._is_paced = bool(view["shuffle_seed"]) and not view["batch"]
        self._begun: int = view["progress"]["answered"]
        self._allowed = self._allowed_by(view)

    def order(self, item_ids: Collection[str]) -> list[tuple[str, int]]:
        """Every item's id with each repetition. An experiment that may stop early counts whole items."""
        repetitions = range(1, self._view["repetitions"] + 1)
        if not (seed := self._view["shuffle_seed"]):
            return [(item_id, n) for n in repetitions for item_id in item_ids]
        shuffled = sorted(item_ids, key=lambda each: hashlib.sha256(f"{seed}/{each}".encode()).digest())
        return [(item_id, n) for item_id in shuffled for n in repetitions]

    async def wait_for_turn(self) -> None:
        """Returns when the next call may begin. None begins while answers cannot be delivered.

        If the experiment may stop early, it also waits for scoring, and raises Refused once that has ended.
        """
        if self._is_paced and self._begun >= self._allowed:
            await self._wait_for_scoring()
        self._begun += 1
        async with self._remote.outage:
            return

    async def _wait_for_scoring(self) -> None:
        deadline = time.monotonic() + self._view["trace_wait_seconds"] + _PATIENCE_SECONDS
        while True:
            view = await self._remote.view()
            if view["state"] != "running":
                # The server refuses this, which ends the run as the next answer would, but without a call.
                await self._remote.traceparents(1)
            self._allowed = self._allowed_by(view)
            if self._begun < self._allowed:
                return
            # A hold may last for hours, and the command gives up on one only when every item is answered.
            if view["hold_reason"] or time.monotonic() >= deadline:
                self._allowed = self._begun + MIN_LEAD
                return
            await asyncio.sleep(_POLL_SECONDS)

    def _allowed_by(self, view: Json) -> int:
        """How many calls may have begun. An answer that waits for a person holds up no other."""
        done: int = view["progress"]["ended"] + view["progress"]["awaiting_approval"]
        return done + max(MIN_LEAD, 2 * self._concurrency, int(done * LEAD_SHARE))
