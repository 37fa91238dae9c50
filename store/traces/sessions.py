"""Listing a project's sessions. A session has no row of its own, so its newest run stands for it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from engine.traces import users
from engine.traces.runs import RunStatus
from store.database import Connection, Row
from store.tables.traces import runs

_col = runs.c


@dataclass(frozen=True)
class SessionFilter:
    key_prefix: str | None = None
    since: datetime | None = None
    """A bound on when the session's newest run arrived."""


async def newest_runs(
    conn: Connection, project_id: str, filters: SessionFilter, before: int | None, limit: int
) -> list[Row]:
    """Returns some columns of each session's newest run, newest first."""
    other = runs.alias().c
    last = sa.select(sa.func.max(other.id)).filter_by(project_id=project_id, session_key=_col.session_key)
    query = sa.select(
        *_col["id", "session_key", "service", "environment", "agent_name", "received_at"]
    ).where(
        _col.project_id == project_id,
        _col.session_key.is_not(None),
        _col.id == last.correlate(runs).scalar_subquery(),
    )
    if filters.key_prefix:
        forms = users.stored_forms("session_key", filters.key_prefix)
        query = query.where(
            sa.or_(*(sa.func.substr(_col.session_key, 1, len(form)) == form for form in forms))
        )
    if filters.since:
        query = query.where(_col.received_at >= filters.since)
    if before is not None:
        query = query.where(_col.id < before)
    return list(await conn.execute(query.order_by(_col.id.desc()).limit(limit)))


async def count_runs(conn: Connection, project_id: str, keys: Collection[str]) -> dict[str, Row]:
    """Returns, by key, `run_count`, `failed_runs` and `experiment_run`, over the runs that make up a session.

    As in `runs.counted_in_session`, experiments' runs count only in a session that has no others.
    """
    query = sa.select(
        _col.session_key,
        _col.experiment_run,
        sa.func.count().label("run_count"),
        sa.func.count().filter(_col.status == RunStatus.FAILED).label("failed_runs"),
    ).where(_col.project_id == project_id, _col.session_key.in_(keys))
    rows = await conn.execute(
        query.group_by(_col.session_key, _col.experiment_run).order_by(_col.experiment_run.desc())
    )
    return {row.session_key: row for row in rows}
