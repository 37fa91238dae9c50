"""How much work is in hand, across all projects. It reads only the unfinished rows."""

from datetime import datetime

import sqlalchemy as sa

from engine.evaluations.outcomes import State
from store.database import Connection
from store.tables.evaluations import IS_UNFINISHED, evaluations


async def unfinished(conn: Connection) -> dict[State, tuple[int, datetime]]:
    """For each state that has any: how many evaluations, and when the oldest began."""
    rows = evaluations.c
    query = sa.select(rows.state, sa.func.count(), sa.func.min(rows.started_at)).where(IS_UNFINISHED)
    return {state: (count, oldest) for state, count, oldest in await conn.execute(query.group_by(rows.state))}
