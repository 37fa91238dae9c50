"""Queries for the webhook outbox. A delivery is added in the same transaction as its event."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from engine.monitoring.events import KEEP_FOR, DeliveryState, EventType
from store.database import Connection, now, upsert
from store.tables.alerts import PENDING, deliveries

_col = deliveries.c


@dataclass(frozen=True)
class Delivery:
    serial: int
    message_id: str
    webhook: str
    project_id: str
    event_type: EventType
    body: str
    state: DeliveryState
    attempts: int
    last_fault: str | None
    created_at: datetime
    due_at: datetime | None


async def add(
    conn: Connection, project_id: str, webhooks: Sequence[str], message_id: str, kind: EventType, body: str
) -> None:
    """Queues a message for each webhook, skipping any that already has it."""
    at = now()
    shared = {"project_id": project_id, "message_id": message_id, "event_type": kind, "body": body}
    shared |= {"state": DeliveryState.PENDING}
    rows = [{**shared, "webhook": name, "created_at": at, "due_at": at} for name in webhooks]
    await conn.execute(upsert(conn, deliveries).on_conflict_do_nothing(), rows)


async def webhooks_due(conn: Connection) -> Sequence[str]:
    return (await conn.scalars(sa.select(_col.webhook).where(PENDING, _col.due_at <= now()).distinct())).all()


async def has_waiting(conn: Connection, webhook: str, fault: str) -> bool:
    """Whether one of the webhook's messages is waiting to be tried again after this fault."""
    waiting = sa.select(_col.serial).where(PENDING, _col.webhook == webhook, _col.due_at > now())
    return await conn.scalar(waiting.where(_col.last_fault == fault).limit(1)) is not None


async def take_due(conn: Connection, webhook: str, limit: int, lease: timedelta) -> list[Delivery]:
    """Leases due deliveries to this worker. If it dies, they become due again when the lease ends."""
    at = now()
    due = sa.select(_col.serial).where(PENDING, _col.webhook == webhook, _col.due_at <= at)
    taken = (
        await conn.scalars(due.order_by(_col.due_at).limit(limit).with_for_update(skip_locked=True))
    ).all()
    update = deliveries.update().where(_col.serial.in_(taken))
    rows = await conn.execute(update.values(due_at=at + lease, attempts=_col.attempts + 1).returning(*_col))
    return [Delivery(*row) for row in rows]


async def settle(conn: Connection, taken: Delivery, fault: str | None, retry_at: datetime | None) -> None:
    ended = DeliveryState.ABANDONED if fault else DeliveryState.DELIVERED
    update = deliveries.update().where(_col.serial == taken.serial, PENDING)
    state = DeliveryState.PENDING if retry_at else ended
    await conn.execute(update.values(state=state, due_at=retry_at, last_fault=fault))


async def has_old(conn: Connection) -> bool:
    return await conn.scalar(_old().limit(1)) is not None


async def delete_old(conn: Connection) -> None:
    await conn.execute(deliveries.delete().where(_col.serial.in_(_old().limit(1000))))


async def newest(
    conn: Connection, project_id: str, state: DeliveryState | None, before: int | None, limit: int
) -> list[Delivery]:
    query = deliveries.select().where(_col.project_id == project_id).order_by(_col.serial.desc()).limit(limit)
    if state:
        query = query.where(_col.state == state)
    return [
        Delivery(*row)
        for row in await conn.execute(query if before is None else query.where(_col.serial < before))
    ]


def _old() -> sa.Select[int]:
    return sa.select(_col.serial).where(
        _col.created_at < now() - KEEP_FOR, _col.state != DeliveryState.PENDING
    )
