"""One process's view of the queue, which spares the database a query for each evaluation or caller."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from engine.admission.recent_use import MAX_PAUSE_SECONDS, RecentUse
from engine.admission.shares import Capacity, Party
from store.admission import tickets, workers
from store.database import Connection, Database
from store.evaluations import unfinished

_CAPACITY_SECONDS = 1
_DEPTH_SECONDS = _POLL_SECONDS = 0.1


class QueueView:
    def __init__(self, db: Database, own_slots: int) -> None:
        self.changed = asyncio.Event()
        """Set it after a commit that queues something. This process's worker, if any, looks at once."""
        self.may_have_waiters = True
        """False if the worker's last look found nobody waiting, and it has not begun another."""
        self.claiming: Counter[str] = Counter()
        """By project, the requests here that have found room in its queue, and have yet to be stored."""
        self._db, self._one_worker = db, Capacity(1, own_slots)
        self._capacity, self._capacity_read = self._one_worker, -math.inf
        self._use = RecentUse()
        self._depths: dict[str, tuple[int, float]] = {}
        self._unstarted: dict[str, set[asyncio.Event]] = {}
        self._last_seen: set[str] = set()
        self._polling = asyncio.Lock()

    async def capacity(self, conn: Connection) -> Capacity:
        if time.monotonic() - self._capacity_read > _CAPACITY_SECONDS:
            self._capacity = await workers.capacity(conn) or self._one_worker
            self._capacity_read = time.monotonic()
        return self._capacity

    async def make_way(self, project_id: str, is_bulk: bool = False) -> None:
        """Call it before each request or step. A busy project pauses here while a lighter one is at work."""
        party, deadline = Party(project_id, is_bulk), time.monotonic() + MAX_PAUSE_SECONDS
        self._use.note_step(party, at := time.monotonic())
        while (seconds := min(self._use.seconds_to_pause(party, at), deadline - at)) > 0:
            await asyncio.sleep(seconds)
            at = time.monotonic()

    def note_release(self) -> None:
        """Call it after a commit that gives up a slot, a place or money, which may let a waiter go on."""
        self._depths.clear()
        if self.may_have_waiters:
            self.changed.set()

    async def depth(self, conn: Connection, project_id: str, exact: bool) -> int:
        """Counts a project's on-demand evaluations. A recent count spares a flood of requests their own."""
        depth, counted = self._depths.get(project_id, (0, -math.inf))
        if exact or time.monotonic() - counted > _DEPTH_SECONDS:
            depth = await unfinished.count_on_demand(conn, project_id)
            self._depths[project_id] = depth, time.monotonic()
        return depth

    @contextmanager
    def holding_place(self, project_id: str) -> Iterator[None]:
        """Without this, each freed place would bring all the refused requests to the database's writer."""
        self.claiming[project_id] += 1
        try:
            yield
        finally:
            self.claiming[project_id] -= 1

    async def until_started(self, workflow_id: str) -> None:
        """Returns, after a short pause at least, once an evaluation is not queued for its workflow."""
        started = asyncio.Event()
        self._unstarted.setdefault(workflow_id, set()).add(started)
        waiting = asyncio.create_task(started.wait())
        polling = asyncio.create_task(self._poll_for_all())
        try:
            await asyncio.wait([waiting, polling], return_when=asyncio.FIRST_COMPLETED)
            if polling.done():
                polling.result()
        finally:
            self._unstarted[workflow_id].remove(started)
            if not self._unstarted[workflow_id]:
                del self._unstarted[workflow_id]
            waiting.cancel()
            polling.cancel()

    def is_unstarted(self, workflow_id: str) -> bool:
        """Whether someone waits for it here, and it was queued when last seen."""
        return workflow_id in self._last_seen and workflow_id in self._unstarted

    async def _poll_for_all(self) -> None:
        """Whichever waiter holds the lock polls for the others too."""
        async with self._polling:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                asked = list(self._unstarted)
                queued = self._last_seen = await asyncio.shield(self._read_unstarted())
                for workflow_id in set(asked) - queued:
                    for started in self._unstarted.get(workflow_id, ()):
                        started.set()

    async def _read_unstarted(self) -> set[str]:
        async with self._db.read() as conn:
            return await tickets.unstarted(conn)
