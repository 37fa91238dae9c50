"""Counts of a project's work that has not ended."""

import sqlalchemy as sa

from engine.approvals import ApprovalState
from engine.evaluations.outcomes import State
from store.database import Connection, now
from store.tables.evaluations import approvals, evaluations


async def running_evaluations(conn: Connection, project_id: str) -> int:
    wanted = (evaluations.c.project_id == project_id, evaluations.c.state == State.RUNNING)
    return await conn.scalar(sa.select(sa.func.count()).where(*wanted)) or 0


async def pending_approvals(conn: Connection, project_id: str) -> int:
    c = approvals.c
    wanted = (c.project_id == project_id, c.state == ApprovalState.PENDING, c.expires_at > now())
    return await conn.scalar(sa.select(sa.func.count()).where(*wanted)) or 0
