"""Writes the full-text indexes.

Terms are written only while their owner's row is locked, as it is during an erasure, so none outlives one.
The indexer skips a locked row and never waits for it, so it cannot deadlock with ingestion or scoring.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from store.bulk import among
from store.database import Connection, Row, now
from store.evaluations.evaluations import COLUMNS
from store.search import purging
from store.tables.evaluations import RESULT_AWAITS_INDEX, evaluations
from store.tables.search import explanation_terms, run_terms
from store.tables.traces import RUN_AWAITS_INDEX, runs


@dataclass(frozen=True)
class Index:
    terms: sa.Table
    owner: sa.Column[int]
    """The key of the table whose rows it indexes."""
    awaiting: sa.ColumnElement[bool]


RUNS = Index(run_terms, runs.c.id, RUN_AWAITS_INDEX)
EXPLANATIONS = Index(explanation_terms, evaluations.c.serial, RESULT_AWAITS_INDEX)

_RUN_STATE = sa.select(*runs.c["id", "project_id", "run_id", "revision", "record_bytes", "content_erased"])
_QUIET_RUNS = _RUN_STATE.where(RUNS.awaiting, runs.c.rooted_settles_at <= sa.bindparam("now"))
_NEXT_RUNS = _QUIET_RUNS.order_by(runs.c.id.desc()).limit(sa.bindparam("most"))
_RESULTS = sa.select(*COLUMNS).where(EXPLANATIONS.awaiting)
_NEXT_RESULTS = _RESULTS.order_by(evaluations.c.serial.desc()).limit(sa.bindparam("most"))


async def awaiting_runs(conn: Connection, limit: int) -> Sequence[Row]:
    """Returns the newest runs that await the index, and have had no new span for the settle time."""
    return (await conn.execute(_NEXT_RUNS, {"now": now(), "most": limit})).all()


async def lock_unchanged_runs(conn: Connection, seen: Sequence[Row]) -> list[int]:
    """Locks those of `awaiting_runs` that have not grown or been erased since, and returns their keys."""
    query = _RUN_STATE.where(runs.c.id.in_([run.id for run in seen]))
    locked = await conn.execute(query.with_for_update(key_share=True, skip_locked=True))
    return [run.id for run in locked if run in seen]


async def awaiting_results(conn: Connection, limit: int) -> list[Evaluation]:
    return [Evaluation(*row) for row in await conn.execute(_NEXT_RESULTS, {"most": limit})]


async def lock_unchanged_results(conn: Connection, seen: Sequence[Evaluation]) -> list[int]:
    """Locks those of `awaiting_results` whose explanations have not been erased since."""
    outcomes = {each.serial: each.outcome for each in seen}
    query = sa.select(*evaluations.c["serial", "outcome"]).where(evaluations.c.serial.in_(outcomes))
    locked = await conn.execute(query.with_for_update(key_share=True, skip_locked=True))
    return [serial for serial, outcome in locked if outcome == outcomes[serial]]


async def put(conn: Connection, index: Index, locked: Collection[int], terms: Mapping[int, str]) -> None:
    """Replaces the terms of the locked owners, and marks them as indexed. One with no text gets no row."""
    replaced = index.terms.delete().where(index.terms.c.owner.in_(locked)).returning(index.terms.c.owner)
    if any(not terms.get(owner) for owner in await conn.scalars(replaced)):
        await purging.request(conn)  # A later erasure would find no row, and so would not ask for one.
    if rows := [{"owner": owner, "checksums": terms[owner]} for owner in sorted(locked) if terms.get(owner)]:
        await conn.execute(index.terms.insert(), rows)
    await _mark(conn, index, locked, awaiting=False)


async def erase_runs(conn: Connection, keys: Collection[int]) -> None:
    """Deletes the terms of locked runs."""
    await _remove(conn, RUNS, keys)


async def erase_explanations(conn: Connection, serials: Collection[int]) -> None:
    """Deletes the terms of locked evaluations."""
    if serials:
        await _remove(conn, EXPLANATIONS, serials)


async def is_empty(conn: Connection, index: Index) -> bool:
    return await conn.scalar(sa.select(index.terms.c.owner).limit(1)) is None


async def take_out(conn: Connection, index: Index, limit: int) -> int:
    """Deletes some owners' terms, and marks them as awaiting the index again. Returns how many."""
    some = sa.select(index.terms.c.owner).order_by(index.terms.c.owner).limit(limit)
    query = sa.select(index.owner).where(index.owner.in_(some))
    locked = (await conn.scalars(query.with_for_update(key_share=True, skip_locked=True))).all()
    await _remove(conn, index, locked)
    await _mark(conn, index, locked, awaiting=True)
    return len(locked)


async def _remove(conn: Connection, index: Index, owners: Collection[int]) -> None:
    if (await conn.execute(index.terms.delete().where(among(conn, index.terms.c.owner, owners)))).rowcount:
        await purging.request(conn)


async def _mark(conn: Connection, index: Index, locked: Collection[int], awaiting: bool) -> None:
    await conn.execute(
        sa.update(index.owner.table).where(index.owner.in_(locked)).values(awaiting_index=awaiting)
    )
