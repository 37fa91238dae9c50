"""Reads the ledger in an order that an export can resume.

Ids and times are given before a commit, so a slow writer's entry can appear behind a cursor that went by
them. A *position* is given only to an entry that has committed, by one writer at a time. Whatever
appears later therefore gets a later position.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from store.database import Connection, Row, take_lock
from store.evaluations.lists import OF_ITS_RUN
from store.monitoring.tallies import LOCK
from store.tables.evaluations import evaluations
from store.tables.ledger import PLACED, UNPLACED, ledger
from store.tables.traces import run_metadata, runs

_col = ledger.c
_SET_POSITION = ledger.update().where(_col.id == sa.bindparam("entry"))


@dataclass(frozen=True)
class ExportFilter:
    evaluator_id: str | None = None
    version: int | None = None
    since: datetime | None = None
    """A bound on when the execution ended."""


async def has_unplaced(conn: Connection, project_id: str) -> bool:
    return await conn.scalar(_select_unplaced(project_id, 1)) is not None


async def assign_positions(conn: Connection, project_id: str, limit: int) -> None:
    """Gives the next positions to committed entries that have none."""
    await take_lock(conn, LOCK)
    ids = await conn.scalars(_select_unplaced(project_id, limit).with_for_update(skip_locked=True))
    first = await last_position(conn, project_id) + 1
    if places := [{"entry": entry, "position": position} for position, entry in enumerate(ids, first)]:
        await conn.execute(_SET_POSITION, places)


async def last_position(conn: Connection, project_id: str) -> int:
    return (
        await conn.scalar(sa.select(sa.func.max(_col.position)).where(PLACED, _col.project_id == project_id))
        or 0
    )


async def between(
    conn: Connection, project_id: str, filters: ExportFilter, after: int, last: int
) -> Sequence[Row]:
    """Returns the entries between two positions, with their evaluations' unchanging columns."""
    of_evaluation = evaluations.c["evaluation_id", "subject_ref", "generation", "run_id"]
    # A result is final, so the evaluation's outcome is still this entry's.
    result = sa.type_coerce(
        sa.case((_col.label.is_not(None), evaluations.c.outcome)), evaluations.c.outcome.type
    )
    query = (
        sa.select(
            ledger, *of_evaluation, result.label("result"), evaluations.c.provenance, runs.c.received_at
        )
        .select_from(ledger.join(evaluations).outerjoin(runs, OF_ITS_RUN))
        .where(PLACED, _col.project_id == project_id, _col.position > after, _col.position <= last)
        .where(
            *(
                _col[name] == value
                for name in ("evaluator_id", "version")
                if (value := getattr(filters, name))
            )
        )
    )
    if filters.since:
        query = query.where(_col.finished_at >= filters.since)
    return (await conn.execute(query.order_by(_col.position))).all()


async def run_metadata_for(conn: Connection, entries: Sequence[Row]) -> dict[int, dict[str, str]]:
    """By an entry's `run`."""
    query = run_metadata.select().where(run_metadata.c.run.in_({entry.run for entry in entries} - {None}))
    found: dict[int, dict[str, str]] = {}
    for run, name, value in await conn.execute(query.order_by(run_metadata.c.name)):
        found.setdefault(run, {})[name] = value
    return found


def _select_unplaced(project_id: str, limit: int) -> sa.Select[int]:
    return sa.select(_col.id).where(UNPLACED, _col.project_id == project_id).order_by(_col.id).limit(limit)
