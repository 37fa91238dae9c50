"""API keys. Only a digest of the secret is stored."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import JsonValue

from engine.access import Actor, Caller, Scope
from engine.audit import Action, Change
from engine.text import digest
from store.database import Connection, now, upsert
from store.tables import tenancy
from store.tables.tenancy import api_keys
from store.tenancy import audit, projects


@dataclass(frozen=True)
class Key:
    key_id: str
    name: str
    scopes: tuple[Scope, ...]
    created_at: datetime
    revoked_at: datetime | None = None
    expires_at: datetime | None = None
    last_used_at: datetime | None = None
    """It may be up to a minute behind."""
    created_by: Actor | None = None
    person: Actor | None = None
    """The person who made it, directly or through other keys."""


_KEY = [api_keys.c[name] for name in Key.__dataclass_fields__]
_NOW = sa.bindparam("now", type_=api_keys.c.expires_at.type)
_CALLERS = (
    sa.select(tenancy.projects, api_keys.c.name.label("key_name"))
    .add_columns(*api_keys.c["key_id", "scopes", "person", "expires_at"])
    .join(api_keys)
    .where(api_keys.c.revoked_at.is_(None), api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > _NOW))
)
_BY_DIGEST = _CALLERS.where(api_keys.c.secret_digest == sa.bindparam("value"))
_BY_ID = _CALLERS.where(api_keys.c.key_id == sa.bindparam("value"))


def new_secret() -> str:
    return f"jurat_{secrets.token_hex(24)}"


async def add(
    conn: Connection,
    project_id: str,
    name: str,
    scopes: Iterable[Scope],
    secret: str,
    by: Actor | None = None,
    person: Actor | None = None,
    expires_at: datetime | None = None,
    key_id: str | None = None,
) -> Key:
    """Adds a key, unless its secret is stored, so a restart cannot revive a revoked bootstrap key.

    With `by`, the audit log records it.
    """
    held = tuple(sorted(set(scopes)))
    key_id = key_id or secrets.token_hex(6)
    key = Key(key_id, name, held, now(), expires_at=expires_at, created_by=by, person=person)
    insert = upsert(conn, api_keys).values(**vars(key), project_id=project_id, secret_digest=digest(secret))
    if await conn.scalar(insert.on_conflict_do_nothing().returning(api_keys.c.key_id)) and by:
        await audit.record(conn, project_id, by, Change(Action.KEY_CREATED, key.key_id, after=_audited(key)))
    return key


async def authenticate(conn: Connection, secret: str) -> Caller | None:
    return await _caller(conn, _BY_DIGEST, digest(secret))


async def caller_of(conn: Connection, key_id: str) -> Caller | None:
    return await _caller(conn, _BY_ID, key_id)


async def expiry_of(conn: Connection, key_id: str) -> datetime | None:
    """When the key expires or expired. None if it never does, or is revoked."""
    return await _expiry(conn, api_keys.c.key_id == key_id)


async def expiry_by_secret(conn: Connection, secret: str) -> datetime | None:
    return await _expiry(conn, api_keys.c.secret_digest == digest(secret))


async def note_use(conn: Connection, times: Mapping[str, datetime]) -> None:
    """Takes times by key id. It locks the rows in one order, since other processes do the same."""
    last = api_keys.c.last_used_at
    for key_id, at in sorted(times.items()):
        update = api_keys.update().where(api_keys.c.key_id == key_id, last.is_(None) | (last < at))
        await conn.execute(update.values(last_used_at=at))


async def signing_secret(conn: Connection, key_id: str) -> str | None:
    """A secret that only the server and the key's holder know, to sign what the key hands out."""
    secret: str | None = await conn.scalar(sa.select(api_keys.c.secret_digest).filter_by(key_id=key_id))
    return secret


async def any_exist(conn: Connection) -> bool:
    return await conn.scalar(sa.select(api_keys.c.key_id).limit(1)) is not None


async def of_project(conn: Connection, project_id: str, after: str | None, limit: int) -> list[Key]:
    query = sa.select(*_KEY).where(api_keys.c.project_id == project_id, api_keys.c.key_id > (after or ""))
    return [Key(*row) for row in await conn.execute(query.order_by(api_keys.c.key_id).limit(limit))]


async def working(conn: Connection, project_id: str) -> list[Key]:
    """Returns the keys that are neither revoked nor expired, oldest first."""
    expiry = api_keys.c.expires_at
    query = sa.select(*_KEY).filter_by(project_id=project_id, revoked_at=None)
    query = query.where(expiry.is_(None) | (expiry > now())).order_by(api_keys.c.created_at)
    return [Key(*row) for row in await conn.execute(query)]


async def revoke(conn: Connection, project_id: str, key_id: str, by: Actor | None = None) -> Key | None:
    """With `by`, the audit log records it, unless the key was revoked already."""
    own = (api_keys.c.project_id == project_id, api_keys.c.key_id == key_id)
    update = api_keys.update().where(*own, api_keys.c.revoked_at.is_(None)).values(revoked_at=now())
    changed = (await conn.execute(update)).rowcount
    row = (await conn.execute(sa.select(*_KEY).where(*own))).first()
    key = Key(*row) if row else None
    if key and changed and by:
        await audit.record(conn, project_id, by, Change(Action.KEY_REVOKED, key_id, before=_audited(key)))
    return key


def _audited(key: Key) -> JsonValue:
    return {
        "name": key.name,
        "scopes": [str(scope) for scope in key.scopes],
        "expires_at": key.expires_at.isoformat() if key.expires_at else None,
        "person": key.person.name if key.person else None,
    }


async def _expiry(conn: Connection, which: sa.ColumnElement[bool]) -> datetime | None:
    query = sa.select(api_keys.c.expires_at).where(which, api_keys.c.revoked_at.is_(None))
    expires_at: datetime | None = await conn.scalar(query)
    return expires_at


async def _caller(conn: Connection, query: sa.Executable, value: str) -> Caller | None:
    row = (await conn.execute(query, {"value": value, "now": now()})).first()
    if row is None:
        return None
    scopes = frozenset(row.scopes)
    return Caller(projects.from_row(row), row.key_id, row.key_name, scopes, row.person, row.expires_at)
