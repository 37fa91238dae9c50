"""Queries that lead from a run to the conversations that it was a turn of, for erasing and explaining it."""

from collections.abc import Collection

import sqlalchemy as sa

from store.database import Connection, upsert
from store.tables.experiments import turn_runs


async def add(conn: Connection, project_id: str, pairs: Collection[tuple[str, str]]) -> None:
    """Each pair is a run's id and the subject reference of its answer, which may be yet to come."""
    rows = [{"project_id": project_id, "run_id": run_id, "answer_ref": ref} for run_id, ref in sorted(pairs)]
    if rows:
        await conn.execute(upsert(conn, turn_runs).on_conflict_do_nothing(), rows)


async def answer_refs(conn: Connection, project_id: str, run_id: str) -> list[str]:
    query = sa.select(turn_runs.c.answer_ref).filter_by(project_id=project_id, run_id=run_id)
    return list(await conn.scalars(query))
