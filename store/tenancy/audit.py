"""Adds to the audit log, and reads it."""

from engine.access import Actor
from engine.audit import Change
from store.database import Connection, now
from store.tables.audit import audit_entries


async def record(conn: Connection, project_id: str, actor: Actor, change: Change) -> None:
    """Adds an entry. Call it in the transaction that makes the change, so that both commit or neither."""
    who = {"actor": actor.name, "actor_kind": actor.kind, "actor_id": actor.actor_id}
    await conn.execute(audit_entries.insert(), {"project_id": project_id, "at": now(), **who, **vars(change)})
