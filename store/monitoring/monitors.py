"""Queries for monitors and their last known state."""

import sqlalchemy as sa

from engine.monitoring.monitors import Monitor, MonitorConfig, MonitorState
from store.database import Connection, now, upsert
from store.tables.alerts import monitors

_col = monitors.c
_ALL = sa.select(*_col[tuple(Monitor.__dataclass_fields__)]).order_by(_col.project_id, _col.monitor_id)


async def put(conn: Connection, project_id: str, config: MonitorConfig) -> None:
    """Creates or updates a monitor. An update keeps the state, so that a firing monitor can still resolve."""
    at = now()
    insert = upsert(conn, monitors).values(
        project_id=project_id,
        monitor_id=config.monitor_id,
        config=config,
        configured_at=at,
        state=MonitorState.NO_DATA,
        breached=False,
        announced=MonitorState.OK,
        changed_at=at,
    )
    await conn.execute(
        insert.on_conflict_do_update(
            index_elements=monitors.primary_key,
            set_={name: insert.excluded[name] for name in ("config", "configured_at", "findings")},
            where=_col.config != insert.excluded.config,
        )
    )


async def delete(conn: Connection, project_id: str, monitor_id: str) -> bool:
    deleted = await conn.execute(monitors.delete().filter_by(project_id=project_id, monitor_id=monitor_id))
    return deleted.rowcount > 0


async def get(conn: Connection, project_id: str, monitor_id: str) -> Monitor | None:
    row = (await conn.execute(_ALL.filter_by(project_id=project_id, monitor_id=monitor_id))).first()
    return Monitor(*row) if row else None


async def list_for_project(
    conn: Connection, project_id: str, after: str | None = None, limit: int | None = None
) -> list[Monitor]:
    query = _ALL.where(_col.project_id == project_id, _col.monitor_id > (after or "")).limit(limit)
    return [Monitor(*row) for row in await conn.execute(query)]


async def list_all(conn: Connection) -> list[Monitor]:
    return [Monitor(*row) for row in await conn.execute(_ALL)]


async def update_state(conn: Connection, seen: Monitor, to: Monitor) -> bool:
    """Updates the state unless it changed since `seen` was read, so that only one worker announces it."""
    update = monitors.update().filter_by(
        project_id=seen.project_id,
        monitor_id=seen.config.monitor_id,
        configured_at=seen.configured_at,
        changed_at=seen.changed_at,
    )
    values = {
        name: getattr(to, name) for name in ("state", "breached", "announced", "changed_at", "findings")
    }
    return (await conn.execute(update.values(values))).rowcount > 0
