"""Moves loose records into their runs' packs, once the runs have settled.

That covers the runs that arrived in several requests, and all that an earlier release stored. Each page is a
transaction, and the loose rows are themselves the list of what is left, so the work can stop at any point.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import nullcontext

import sqlalchemy as sa

from engine.traces import limits, packs
from store.database import Database, Row, now
from store.tables.traces import run_records, runs
from store.traces import days, spans

_RUNS_A_PAGE = 200
_BYTES_A_TRANSACTION = 8 * limits.MIB
_LAST_KEY = 2**63 - 1


async def pack_settled(db: Database, seconds: float) -> int:
    """Packs runs for about so long, the newest first. Returns how many."""
    deadline, before, count = time.monotonic() + seconds, _LAST_KEY, 0
    while True:
        loose = sa.select(run_records.c.run).where(run_records.c.run < before).distinct()
        async with db.read() as conn:
            keys = (await conn.scalars(loose.order_by(run_records.c.run.desc()).limit(_RUNS_A_PAGE))).all()
            if not keys:
                return count
            settled = spans.STATE.where(runs.c.id.in_(keys), runs.c.settles_at <= now())
            rows = (await conn.execute(settled.order_by(runs.c.id.desc()))).all()
        for group in spans.group_by_size(rows, _BYTES_A_TRANSACTION):
            count += await _pack(db, group)
            if time.monotonic() >= deadline:
                return count
        before = keys[-1]


async def _pack(db: Database, seen: Sequence[Row]) -> int:
    """Compresses outside the transaction. A run that grew or was erased meanwhile is left as it now is."""
    async with db.large_read if seen[0].record_bytes > limits.REQUEST_BYTES else nullcontext():
        async with db.read() as conn:
            stored = await spans.get_revised(conn, {run.id: run.run_id for run in seen})
        packed = await asyncio.to_thread(lambda: {key: packs.pack(each) for key, each in stored.items()})
        stored.clear()
    day = await days.for_writing(db)
    async with db.write() as conn:
        # It never waits for a lock, so it cannot deadlock with ingestion or erasure.
        locking = spans.STATE.where(runs.c.id.in_(packed)).with_for_update(key_share=True, skip_locked=True)
        same = set(await conn.execute(locking)) & set(seen)
        await spans.replace(conn, {run: packed[run.id] for run in same if not run.content_erased}, day)
        await spans.replace(conn, {run: packed[run.id] for run in same if run.content_erased}, days.UNDATED)
    return len(same)
