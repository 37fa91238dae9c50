"""Cancelling many evaluations in one write."""

import sqlalchemy as sa

from engine.approvals import ApprovalState
from store import evaluations
from store.database import Connection, now
from store.tables import evaluations as tables


async def cancel(conn: Connection, *conditions: sa.ColumnElement[bool]) -> int:
    """Their pending approvals close at once, and the reconciler ends their workflows. Returns how many."""
    count = await evaluations.request_cancel(conn, *conditions)
    own, asked = tables.evaluations.c, tables.approvals.c
    cancelled = sa.select(own.evaluation_id).where(tables.IS_UNFINISHED, *conditions)
    pending = tables.approvals.update().where(
        asked.evaluation_id.in_(cancelled), asked.state == ApprovalState.PENDING
    )
    await conn.execute(pending.values(state=ApprovalState.CANCELLED, decided_at=now()))
    return count
