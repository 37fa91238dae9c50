"""Queries for the retention that a project has set for itself."""

from engine.options import Options, Retention
from store.database import Connection, Row, upsert
from store.tables.erasures import project_retention


async def get(conn: Connection, project_id: str) -> Retention:
    row = (await conn.execute(project_retention.select().filter_by(project_id=project_id))).first()
    return _from_row(row) if row else Retention()


async def all_limits(conn: Connection, options: Options) -> list[tuple[str | None, Retention]]:
    """The server's, under None, and then each project's own. The server's hold for those projects too."""
    rows = await conn.execute(project_retention.select())
    return [(None, options.retention), *((row.project_id, _from_row(row)) for row in rows)]


async def in_force(conn: Connection, options: Options, project_id: str) -> Retention:
    return options.retention.shortened_by(await get(conn, project_id))


async def put(conn: Connection, project_id: str, retention: Retention) -> None:
    values = retention.model_dump()
    insert = upsert(conn, project_retention).values(project_id=project_id, **values)
    await conn.execute(insert.on_conflict_do_update(index_elements=["project_id"], set_=values))


def _from_row(row: Row) -> Retention:
    return Retention(**{name: getattr(row, name) for name in Retention.model_fields})
