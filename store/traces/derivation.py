"""Derives each run's facts from its spans, and keeps them up to date.

Facts are derived after the records commit and outside any transaction, so a long run holds up no writer.
They are written only if no further record arrived meanwhile; whoever stored that one derives again.
"""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import sqlalchemy as sa
import structlog

from engine.traces import limits, users
from engine.traces.reader import RunReader
from engine.traces.records import Record
from engine.traces.runs import Run
from engine.traces.step_values import step_values
from store.database import Connection, Database, Row
from store.tables.traces import LAGGING, expected_runs, run_metadata, runs, runs_to_recheck
from store.traces import former_sessions, spans

log = structlog.get_logger(__name__)

_RUNS_PER_PAGE = 500
_COPIED = (
    *("has_root", "status", "session_key", "service", "environment", "agent_name", "step_count"),
    *("evaluation_call", "provider_span_only", "is_fragment", "duration_ms", "cost_nanos"),
)
_PENDING = sa.select(
    runs.c.id, runs.c.run_id, runs.c.revision, runs.c.record_bytes, expected_runs.c.parent_span_id
).outerjoin(
    expected_runs,
    (expected_runs.c.project_id == runs.c.project_id) & (expected_runs.c.run_id == runs.c.run_id),
)
_WRITE = (
    runs.update()
    .where(runs.c.id == sa.bindparam("key"))
    .values(
        derived_revision=runs.c.revision,
        awaiting_index=True,
        settles_at=sa.case(
            (sa.bindparam("rooted", type_=sa.Boolean), runs.c.rooted_settles_at), else_=runs.c.settles_at
        ),
    )
)


@dataclass(frozen=True, slots=True)
class Derived:
    key: int
    revision: int
    run: Run
    expected: bool


async def derive(db: Database, reader: RunReader, keys: Sequence[int]) -> None:
    for start in range(0, len(keys), _RUNS_PER_PAGE):
        await derive_where(db, reader, runs.c.id.in_(keys[start : start + _RUNS_PER_PAGE]))


async def derive_where(db: Database, reader: RunReader, *conditions: sa.ColumnElement[bool]) -> list[int]:
    """Derives the first page of matching runs, by key, and returns their keys."""
    async with db.read() as conn:
        rows = (
            await conn.execute(_PENDING.where(*conditions).order_by(runs.c.id).limit(_RUNS_PER_PAGE))
        ).all()
    for group in spans.group_by_size(rows, limits.REQUEST_BYTES):
        # Requests and the tick may all derive a very large run at once. Taking turns bounds their memory.
        is_large = group[0].record_bytes > limits.REQUEST_BYTES
        async with db.large_read if is_large else nullcontext():
            derived = await _derive_group(db, reader, group)
        await _write(db, derived)
    return [row.id for row in rows]


async def derive_lagging_of(db: Database, reader: RunReader, project_id: str) -> None:
    after = 0
    while keys := await derive_where(db, reader, LAGGING, runs.c.project_id == project_id, runs.c.id > after):
        after = keys[-1]


async def recover_former_sessions(db: Database, reader: RunReader, project_id: str, run_id: str) -> None:
    """Works out the former sessions of a run in `runs_to_recheck`, and does nothing for any other run.

    Every key that a span named before the run's last arrival counts, which may be more than the run ever had.
    """
    query = sa.select(*runs.c["id", "revision", "session_key"]).filter_by(
        project_id=project_id, run_id=run_id
    )
    async with db.read() as conn:
        if (run := (await conn.execute(query.join(runs_to_recheck))).first()) is None:
            return
        records = (await spans.get_records(conn, {run.id: run_id}, {run.id: run.revision - 1}))[run.id]
    named = await asyncio.to_thread(lambda: {read(reader, run_id, [each]).session_key for each in records})
    if former := [(run.id, key) for key in named if key and key != run.session_key]:
        async with db.write() as conn:
            if (await conn.execute(query.with_for_update(key_share=True))).first():
                await former_sessions.add(conn, former)


def read(reader: RunReader, run_id: str, records: list[Record], announced_parent: str | None = None) -> Run:
    try:
        return reader.read(run_id, records, announced_parent)
    except Exception as error:
        # One trace must not hold up the others for ever. Its spans stay, for `jurat traces reprocess`.
        log.error("run unreadable", run_id=run_id, exc_info=error)
        return Run(run_id)


def columns(run: Run) -> dict[str, object]:
    return {"facts": run, "step_values": step_values(run), **{name: getattr(run, name) for name in _COPIED}}


async def index_metadata(conn: Connection, by_key: Mapping[int, Run]) -> None:
    pairs = [
        {"run": key, "name": name, "value": value}
        for key, run in by_key.items()
        for name, value in run.metadata.items()
    ]
    if pairs:
        await conn.execute(run_metadata.insert(), pairs)


async def _derive_group(db: Database, reader: RunReader, rows: Sequence[Row]) -> list[Derived]:
    async with db.read() as conn:
        records = await spans.get_records(conn, {row.id: row.run_id for row in rows})
    return await asyncio.to_thread(_read_all, reader, rows, records)


def _read_all(reader: RunReader, rows: Sequence[Row], records: dict[int, list[Record]]) -> list[Derived]:
    return [
        Derived(key, revision, read(reader, run_id, records[key], announced), announced is not None)
        for key, run_id, revision, _, announced in rows
    ]


async def _write(db: Database, derived: list[Derived]) -> None:
    query = sa.select(*runs.c["id", "revision", "session_key", "content_erased"]).where(
        runs.c.id.in_([d.key for d in derived])
    )
    async with db.write() as conn:
        # Locking in order of run id, as `spans.add` does, rules out a deadlock.
        locked = await conn.execute(query.order_by(runs.c.run_id).with_for_update(key_share=True))
        stored = {row.id: row for row in locked}
        current = [
            # The run may have been erased since its records were read.
            replace(d, run=users.without_user(d.run)) if stored[d.key].content_erased else d
            for d in derived
            if d.key in stored and stored[d.key].revision == d.revision
        ]
        if not current:
            return
        changes = [
            {
                "key": each.key,
                "rooted": each.run.has_root,
                "experiment_run": each.expected,
                **columns(each.run),
            }
            for each in current
        ]
        await conn.execute(_WRITE, changes)
        by_key = {each.key: each.run for each in current}
        moved = [key for key, run in by_key.items() if stored[key].session_key not in (None, run.session_key)]
        await former_sessions.add(conn, [(key, stored[key].session_key) for key in moved])
        await conn.execute(run_metadata.delete().where(run_metadata.c.run.in_(by_key)))
        await index_metadata(conn, by_key)
