"""Counting the unfinished work for metrics and the queue's limit. It reads no row of work that is done."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

import sqlalchemy as sa

from engine.admission.tickets import Stage
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.sampling.backfills import BackfillState
from engine.sampling.backlog import EntryState
from store.database import Connection, now
from store.tables.admission import tickets
from store.tables.evaluations import IS_UNFINISHED, evaluations
from store.tables.sampling import backfills, backlog, pauses, rules

Key = TypeVar("Key")
CountAndOldest = tuple[int, datetime]
"""How many there are, and since when the oldest has been there."""
_ON_DEMAND = sa.select(sa.func.count()).where(
    evaluations.c.project_id == sa.bindparam("project"),
    evaluations.c.state == State.RUNNING,
    sa.or_(*(evaluations.c.origin == origin for origin in Origin if not origin.is_bulk)),
)


@dataclass(frozen=True)
class Workload:
    unfinished: dict[State, CountAndOldest]
    rule_backlog: dict[EntryState, CountAndOldest]
    """Without the entries that wait for a later time."""
    tickets: dict[Stage, CountAndOldest]
    backfill_runs_left: int
    paused_projects: int


async def read(conn: Connection) -> Workload:
    own, entry = evaluations.c, backlog.c
    due = entry.job_id.in_(sa.select(rules.c.rule_id)) & (entry.due_at <= now())
    running = sa.select(backfills.c.total, backfills.c.counts).filter_by(state=BackfillState.RUNNING)
    return Workload(
        await _count_by(conn, own.state, own.started_at, IS_UNFINISHED),
        await _count_by(conn, entry.state, entry.due_at, due),
        await _count_by(conn, tickets.c.stage, tickets.c.since, sa.true()),
        sum(max(0, total - sum(counts.values())) for total, counts in await conn.execute(running)),
        await conn.scalar(sa.select(sa.func.count()).select_from(pauses)) or 0,
    )


async def count_on_demand(conn: Connection, project_id: str) -> int:
    """Counts a project's running on-demand evaluations and trials, the queued ones among them."""
    return await conn.scalar(_ON_DEMAND, {"project": project_id}) or 0


async def _count_by(
    conn: Connection,
    by: sa.ColumnElement[Key],
    since: sa.ColumnElement[datetime],
    where: sa.ColumnElement[bool],
) -> dict[Key, CountAndOldest]:
    query = sa.select(by, sa.func.count(), sa.func.min(since)).where(where).group_by(by)
    return {key: (count, oldest) for key, count, oldest in await conn.execute(query)}
