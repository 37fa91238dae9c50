"""Queries for users' erasures, and for the runs that each has to erase."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from engine.receipts import Reach, Remainder, Removed
from store.database import Connection, now, upsert
from store.tables.erasures import erasure_runs, erasures
from store.tables.traces import runs

_col, _target = erasures.c, erasure_runs.c


@dataclass(frozen=True)
class UserErasure:
    serial: int
    erasure_id: str
    project_id: str
    user_keys: tuple[str, ...]
    requested_by: str
    requested_at: datetime
    last_run: int | None
    removed: Removed
    may_remain: tuple[Remainder, ...]
    finished_at: datetime | None
    due_at: datetime | None


async def create(conn: Connection, project_id: str, user_keys: tuple[str, ...], by: str) -> UserErasure:
    insert = erasures.insert().values(
        erasure_id=f"erasure-{secrets.token_hex(8)}",
        project_id=project_id,
        user_keys=user_keys,
        requested_by=by,
        requested_at=now(),
        removed=Removed(),
        may_remain=(),
        due_at=now(),
    )
    return UserErasure(*(await conn.execute(insert.returning(*_col))).one())


async def get(conn: Connection, project_id: str, erasure_id: str) -> UserErasure | None:
    query = erasures.select().filter_by(project_id=project_id, erasure_id=erasure_id)
    return UserErasure(*row) if (row := (await conn.execute(query)).first()) else None


async def newest(conn: Connection, project_id: str, before: int | None, limit: int) -> list[UserErasure]:
    query = erasures.select().filter_by(project_id=project_id).order_by(_col.serial.desc()).limit(limit)
    rows = await conn.execute(query if before is None else query.where(_col.serial < before))
    return [UserErasure(*row) for row in rows]


async def due(conn: Connection, limit: int) -> list[UserErasure]:
    query = erasures.select().where(_col.due_at <= now()).order_by(_col.due_at).limit(limit)
    return [UserErasure(*row) for row in await conn.execute(query)]


async def lock(conn: Connection, erasure: UserErasure) -> UserErasure:
    query = erasures.select().filter_by(serial=erasure.serial).with_for_update(key_share=True)
    return UserErasure(*(await conn.execute(query)).one())


async def update(conn: Connection, erasure: UserErasure, **values: object) -> None:
    await conn.execute(erasures.update().filter_by(serial=erasure.serial).values(values))


async def take_up(conn: Connection, erasure: UserErasure) -> UserErasure:
    """Fixes the runs that it covers, which are all that have begun to arrive, and sends it to the back."""
    newest_run = sa.select(sa.func.max(runs.c.id)).filter_by(project_id=erasure.project_id).scalar_subquery()
    await update(conn, erasure, last_run=sa.func.coalesce(_col.last_run, newest_run, 0), due_at=now())
    return await lock(conn, erasure)


async def count(conn: Connection, erasure: UserErasure, removed: Mapping[str, int]) -> None:
    """Adds to the receipt. Call it in the transaction that removed them."""
    if any(removed.values()):
        await update(conn, erasure, removed=(await lock(conn, erasure)).removed.plus(removed))


async def add_runs(conn: Connection, erasure: UserErasure, run_ids: Collection[str], reach: Reach) -> None:
    rows = [
        {"erasure": erasure.serial, "run_id": id_, "reach": reach, "done": False} for id_ in sorted(run_ids)
    ]
    if rows:
        await conn.execute(upsert(conn, erasure_runs).on_conflict_do_nothing(), rows)


async def runs_left(
    conn: Connection, erasure: UserErasure, limit: int, excluding: Collection[str]
) -> dict[str, Reach]:
    query = sa.select(_target.run_id, _target.reach).filter_by(erasure=erasure.serial, done=False)
    return dict((await conn.execute(query.where(_target.run_id.not_in(list(excluding))).limit(limit))).all())


async def count_left(conn: Connection, found: Sequence[UserErasure]) -> dict[int, int]:
    """By the erasure's serial."""
    query = sa.select(_target.erasure, sa.func.count()).where(
        _target.erasure.in_([each.serial for each in found]), ~_target.done
    )
    return dict((await conn.execute(query.group_by(_target.erasure))).all())


async def mark_done(conn: Connection, erasure: UserErasure, run_id: str) -> None:
    await conn.execute(
        erasure_runs.update().filter_by(erasure=erasure.serial, run_id=run_id).values(done=True)
    )
