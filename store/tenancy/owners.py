"""Finds which of several projects holds an approval or an evaluation. No two projects share their ids."""

from collections.abc import Collection

import sqlalchemy as sa

from store.database import Connection
from store.tables.evaluations import approvals, evaluations

_IDS = {"approvals": approvals.c.approval_id, "evaluations": evaluations.c.evaluation_id}


async def project_of(conn: Connection, kind: str, wanted: str, among: Collection[str]) -> str | None:
    """`kind` is `approvals` or `evaluations`. Takes and returns projects' ids."""
    column = _IDS[kind]
    owner = column.table.c.project_id
    found: str | None = await conn.scalar(sa.select(owner).where(column == wanted, owner.in_(among)))
    return found
