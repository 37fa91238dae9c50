"""What the full-text index costs, beside a second Jurat that has search turned off."""

import asyncio
import statistics
import time
from contextlib import contextmanager
from urllib.parse import quote

import psutil
import sqlalchemy as sa

from benchmarks import copies
from benchmarks.figures import Figure, ratio
from benchmarks.load import Requester, timed
from benchmarks.rig import Rig
from benchmarks.rows.storage import bytes_used
from store.tables.traces import RUN_AWAITS_INDEX
from tests.support import tau_bench

_ROUNDS = 4
_SEARCHES = {"a word that none holds": "zebra", "a word that all hold": "the"}


async def measure(rig):
    async with Rig(rig.plan, rig.cluster) as plain:
        rig.server.configure(search=True)
        sides = {rig: await rig.start(), plain: await plain.start()}
        if tau_bench.PATH:
            async for figure in _storing("tau-bench", sides, tau_bench.import_all):
                yield figure
        count = rig.plan.of(2000)
        async for figure in _storing("small runs", sides, lambda jurat: copies.ingest(jurat, count)):
            yield figure
        yield await _ingestion(sides, rig.plan.of(8000))


async def _storing(name, sides, store):
    """Stores the same runs on both sides, and measures until the index has caught up."""
    (rig, jurat), grown, cpu = next(iter(sides.items())), [], []
    for side, client in sides.items():
        size, used = await bytes_used(side), _cpu_seconds(side)
        count = len(await store(client))
        while side is rig and await _is_behind(rig):  # noqa: ASYNC110  The indexer is another process.
            await asyncio.sleep(0.2)
        cpu.append((_cpu_seconds(side) - used) * 1000 / count)
        grown.append((await bytes_used(side) - size) / 1000 / count)
    yield ratio(f"Disk with search, to without: {name}", *grown, "KB a run")
    yield ratio(f"CPU to store and index, to store: {name}", *cpu, "ms a run")
    requester = Requester(rig.server.url, jurat.key)
    for kind, words in _SEARCHES.items():
        paths = [f"/api/v1/search?limit=20&q={quote(words)}"] * 10
        timing = await timed(lambda path: requester.request("GET", path), paths)
        yield Figure(f"  Search for {kind}, ms", statistics.median(timing.each) * 1000)


async def _ingestion(sides, count):
    """The indexer has a backlog throughout, which is the worst case."""
    seconds = dict.fromkeys(sides, 0)
    for _ in range(_ROUNDS):
        for side, client in sides.items():
            with _suspended(next(other for other in sides if other is not side)):
                began = time.perf_counter()
                await copies.ingest(client, count)
                seconds[side] += time.perf_counter() - began
    rates = (_ROUNDS * count * copies.SPANS_A_RUN / each for each in seconds.values())
    return ratio("Ingestion with search, to without", *rates, "spans/s")


@contextmanager
def _suspended(rig):
    process = psutil.Process(rig.process.pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def _cpu_seconds(rig):
    return sum(used for part, used in rig.cpu_seconds().items() if part in ("Jurat", "PostgreSQL"))


async def _is_behind(rig):
    async with rig.server.db.read() as conn:
        return await conn.scalar(sa.select(sa.exists().where(RUN_AWAITS_INDEX)))
