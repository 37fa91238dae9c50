"""Sampling rules, and when the sampler last ticked."""

from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa

from engine.options import takeover_time
from engine.sampling.rules import Rule
from store.database import Connection, Row, now, take_lock, upsert
from store.sampling import backlog
from store.tables.sampling import last_tick, rules

_col = rules.c
_ALL = sa.select(*_col[tuple(Rule.__dataclass_fields__)]).order_by(
    _col.evaluator_id, _col.version, _col.subject_kind
)
_MISSED_TICKS = 3


async def lock(conn: Connection, *project_ids: str) -> None:
    """Locks projects' rules and backlogs, so that no run is swept past a rule that is being written."""
    for project_id in sorted(set(project_ids)):
        await take_lock(conn, f"sampling {project_id}")


async def add(conn: Connection, rule: Rule) -> None:
    await conn.execute(rules.insert(), vars(rule))


async def update(conn: Connection, rule_id: str, **values: object) -> None:
    await conn.execute(rules.update().where(_col.rule_id == rule_id).values(values))


async def delete(conn: Connection, rule_id: str) -> None:
    """Deletes a rule and its backlog. Hold its project's lock."""
    await conn.execute(rules.delete().where(_col.rule_id == rule_id))
    await backlog.clear(conn, rule_id)


async def get(conn: Connection, rule_id: str) -> Rule | None:
    """Returns a rule of any project. A service must check that it is the caller's."""
    row = (await conn.execute(_ALL.where(_col.rule_id == rule_id))).first()
    return Rule(*row) if row else None


async def of_projects(conn: Connection, project_ids: Collection[str]) -> list[Rule]:
    return [Rule(*row) for row in await conn.execute(_ALL.where(_col.project_id.in_(project_ids)))]


async def page(
    conn: Connection, project_id: str, after: tuple[str, int, str] | None, limit: int
) -> list[Rule]:
    query = _ALL.where(_col.project_id == project_id).limit(limit)
    if after:
        query = query.where(sa.tuple_(_col.evaluator_id, _col.version, _col.subject_kind) > after)
    return [Rule(*row) for row in await conn.execute(query)]


async def with_work(conn: Connection) -> list[Rule]:
    return [Rule(*row) for row in await conn.execute(_ALL.where(backlog.has_work(_col.rule_id)))]


async def mark_tick(conn: Connection, tick_seconds: float) -> None:
    at = now()
    overdue_at = at + timedelta(seconds=tick_seconds * _MISSED_TICKS) + takeover_time(tick_seconds)
    values = {"ticked_at": at, "overdue_at": overdue_at}
    insert = upsert(conn, last_tick).values(id=1, **values)
    await conn.execute(insert.on_conflict_do_update(index_elements=["id"], set_=values))


async def latest_tick(conn: Connection) -> Row | None:
    return (await conn.execute(sa.select(last_tick.c.ticked_at, last_tick.c.overdue_at))).first()


def is_ticking(tick: Row | None) -> bool:
    return tick is not None and now() < tick.overdue_at
