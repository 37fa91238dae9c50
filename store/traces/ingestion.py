"""Stores the spans of one request. When `ingest` returns, every record that it accepted is committed.

Most runs arrive whole, so a run that is new is read first and inserted with its facts, in one statement.
If it has a root, its records are packed at once. Any other run has its records added loose, and its facts
derived after.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import sqlalchemy as sa

from engine.traces import limits, losses, packs
from engine.traces.packs import Pack
from engine.traces.reader import RunReader
from engine.traces.records import Record, Rejection
from engine.traces.runs import Run
from store.database import Database, upsert
from store.tables.traces import expected_runs, runs
from store.traces import days, derivation, spans
from store.traces.spans import Settling

_MAX_NEW_RUNS = 10_000
"""The most runs inserted in one statement. Their ids must fit in one query's parameters."""


@dataclass
class Ingested:
    new_records: int = 0
    rejections: list[Rejection] = field(default_factory=list)


async def ingest(
    db: Database, reader: RunReader, project_id: str, records: Iterable[Record], settling: Settling
) -> Ingested:
    by_id: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for record in records:
        by_id[record.run_id].setdefault(record.record_id, record)
    incoming = {run_id: list(run_records.values()) for run_id, run_records in by_id.items()}
    inserted = await _insert_new(db, reader, project_id, incoming, settling)
    ingested = Ingested(
        sum(not losses.is_placeholder(r) for run_id in inserted for r in incoming.pop(run_id))
    )
    if incoming:
        async with db.write() as conn:
            arrival = await spans.add(conn, reader, project_id, incoming, settling)
        due = [growth for growth in arrival.grown if not (settling.rooted and growth.is_slight)]
        await derivation.derive(db, reader, [growth.key for growth in due])
        ingested.new_records += sum(growth.added for growth in arrival.grown)
        ingested.rejections = arrival.rejections
    return ingested


async def _insert_new(
    db: Database, reader: RunReader, project_id: str, incoming: dict[str, list[Record]], settling: Settling
) -> Collection[str]:
    """Inserts new runs with their facts, and returns their ids, less any that another request won."""
    # A request's own limit keeps a new run under the limit in bytes.
    fitting = sorted(run_id for run_id, records in incoming.items() if len(records) <= limits.RUN_RECORDS)
    new = await _unknown_run_ids(db, project_id, fitting[:_MAX_NEW_RUNS])
    if not new:
        return ()
    facts, packed = await asyncio.to_thread(_read_and_pack, reader, {name: incoming[name] for name in new})
    day = await days.for_writing(db)
    async with db.write() as conn:
        times = settling.from_now()
        rows = [
            {
                **times,
                **derivation.columns(run),
                "project_id": project_id,
                "run_id": run_id,
                "revision": 1,
                "derived_revision": 1,
                "record_count": len(incoming[run_id]),
                "record_bytes": sum(record.size for record in incoming[run_id]),
                "pack_day": day if run_id in packed else None,
                "settles_at": times["rooted_settles_at" if run.has_root else "settles_at"],
            }
            for run_id, run in facts.items()
        ]
        insert = upsert(conn, runs).on_conflict_do_nothing().returning(runs.c.run_id, runs.c.id)
        keys: dict[str, int] = dict((await conn.execute(insert, rows)).all())
        await spans.insert_packs(
            conn, {key: packed[name] for name, key in keys.items() if name in packed}, day
        )
        await spans.insert(
            conn, [(key, 1, incoming[name]) for name, key in keys.items() if name not in packed]
        )
        await derivation.index_metadata(conn, {key: facts[run_id] for run_id, key in keys.items()})
    return keys


def _read_and_pack(
    reader: RunReader, incoming: dict[str, list[Record]]
) -> tuple[dict[str, Run], dict[str, Pack]]:
    facts = {run_id: derivation.read(reader, run_id, records) for run_id, records in incoming.items()}
    whole = (run_id for run_id, run in facts.items() if run.has_root)
    return facts, {run_id: packs.pack([(1, record) for record in incoming[run_id]]) for run_id in whole}


async def _unknown_run_ids(db: Database, project_id: str, run_ids: list[str]) -> list[str]:
    """Returns the ids that are neither stored nor announced by an experiment."""
    queries = (
        sa.select(table.c.run_id).where(table.c.project_id == project_id, table.c.run_id.in_(run_ids))
        for table in (runs, expected_runs)
    )
    async with db.read() as conn:
        known = set(await conn.scalars(sa.union_all(*queries)))
    return [run_id for run_id in run_ids if run_id not in known]
