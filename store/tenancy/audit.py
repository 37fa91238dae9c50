"""Adds to the audit log, and reads it. Nothing updates or deletes an entry."""

import re
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from engine.access import Actor, ActorKind
from engine.audit import Action, Change
from store.database import Connection, now
from store.tables.audit import audit_entries

_col = audit_entries.c


@dataclass(frozen=True)
class AuditEntry:
    serial: int
    at: datetime
    actor: str
    actor_kind: ActorKind
    actor_id: str | None
    action: Action
    target: str
    before: JsonValue
    after: JsonValue


@dataclass(frozen=True)
class AuditFilter:
    actor: str | None = None
    """A name or an id."""
    actions: tuple[Action, ...] = ()
    target: str | None = None
    """A name or an id, or the first eight digits of an id."""
    since: datetime | None = None
    until: datetime | None = None


async def record(conn: Connection, project_id: str, actor: Actor, change: Change) -> None:
    """Adds an entry. Call it in the transaction that makes the change, so that both commit or neither."""
    who = {"actor": actor.name, "actor_kind": actor.kind, "actor_id": actor.actor_id}
    states = to_jsonable_python({"before": change.before, "after": change.after})
    row = {"project_id": project_id, "at": now(), "action": change.action, "target": change.target}
    await conn.execute(audit_entries.insert(), row | who | states)


async def record_if_changed(conn: Connection, project_id: str, actor: Actor, change: Change) -> None:
    if change.before != change.after:
        await record(conn, project_id, actor, change)


async def last_of_each_person(conn: Connection, project_id: str, action: Action) -> list[AuditEntry]:
    own = (_col.project_id == project_id, _col.action == action, _col.actor_kind == ActorKind.PERSON)
    last = sa.select(sa.func.max(_col.serial)).where(*own).group_by(_col.actor_id)
    query = sa.select(*_col[tuple(AuditEntry.__dataclass_fields__)]).where(_col.serial.in_(last))
    return [AuditEntry(*row) for row in await conn.execute(query)]


async def newest(
    conn: Connection, project_id: str, wanted: AuditFilter, before: int | None, limit: int
) -> list[AuditEntry]:
    query = sa.select(*_col[tuple(AuditEntry.__dataclass_fields__)]).where(_col.project_id == project_id)
    if wanted.actor is not None:
        # A person's address is recorded in lower case.
        is_named = _col.actor.in_((wanted.actor, wanted.actor.lower()))
        query = query.where(is_named | (_col.actor_id == wanted.actor))
    if wanted.actions:
        query = query.where(_col.action.in_(wanted.actions))
    if wanted.target is not None:
        is_short_id = re.fullmatch("[0-9a-f]{8}", wanted.target)
        query = query.where(
            _col.target.startswith(wanted.target) if is_short_id else _col.target == wanted.target
        )
    if wanted.since:
        query = query.where(_col.at >= wanted.since)
    if wanted.until:
        query = query.where(_col.at < wanted.until)
    if before is not None:
        query = query.where(_col.serial < before)
    return [AuditEntry(*row) for row in await conn.execute(query.order_by(_col.serial.desc()).limit(limit))]
