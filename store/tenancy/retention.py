"""Queries for the retention that a project has set for itself."""

from engine.options import Options, Retention
from store.database import Connection, upsert
from store.tables.erasures import project_retention


async def get(conn: Connection, project_id: str) -> Retention:
    row = (await conn.execute(project_retention.select().filter_by(project_id=project_id))).first()
    return Retention(content_retention_days=row[1], span_retention_days=row[2]) if row else Retention()


async def of_each_project(conn: Connection) -> dict[str, Retention]:
    rows = await conn.execute(project_retention.select())
    return {row[0]: Retention(content_retention_days=row[1], span_retention_days=row[2]) for row in rows}


async def in_force(conn: Connection, options: Options, project_id: str) -> Retention:
    return options.retention.shortened_by(await get(conn, project_id))


async def put(conn: Connection, project_id: str, retention: Retention) -> None:
    values = retention.model_dump()
    insert = upsert(conn, project_retention).values(project_id=project_id, **values)
    await conn.execute(insert.on_conflict_do_update(index_elements=["project_id"], set_=values))
