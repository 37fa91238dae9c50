"""API keys. Only a digest of the secret is stored."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from engine.access import Caller, Scope
from engine.text import digest
from store.database import Connection, now, upsert
from store.tables import tenancy
from store.tables.tenancy import api_keys
from store.tenancy import projects


@dataclass(frozen=True)
class Key:
    key_id: str
    name: str
    scopes: tuple[Scope, ...]
    created_at: datetime
    revoked_at: datetime | None = None


_KEY = [api_keys.c[name] for name in Key.__dataclass_fields__]
_CALLERS = (
    sa.select(tenancy.projects, api_keys.c.key_id, api_keys.c.name.label("key_name"), api_keys.c.scopes)
    .join(api_keys)
    .where(api_keys.c.revoked_at.is_(None))
)
_BY_DIGEST = _CALLERS.where(api_keys.c.secret_digest == sa.bindparam("value"))
_BY_ID = _CALLERS.where(api_keys.c.key_id == sa.bindparam("value"))


def new_secret() -> str:
    return f"jurat_{secrets.token_hex(24)}"


async def add(conn: Connection, project_id: str, name: str, scopes: Iterable[Scope], secret: str) -> Key:
    """Adds a key, unless its secret is stored, so a restart cannot revive a revoked bootstrap key."""
    key = Key(secrets.token_hex(6), name, tuple(sorted(set(scopes))), now())
    insert = upsert(conn, api_keys).values(**vars(key), project_id=project_id, secret_digest=digest(secret))
    await conn.execute(insert.on_conflict_do_nothing())
    return key


async def authenticate(conn: Connection, secret: str) -> Caller | None:
    return await _caller(conn, _BY_DIGEST, digest(secret))


async def caller_of(conn: Connection, key_id: str) -> Caller | None:
    return await _caller(conn, _BY_ID, key_id)


async def signing_secret(conn: Connection, key_id: str) -> str | None:
    """A secret that only the server and the key's holder know, to sign what the key hands out."""
    secret: str | None = await conn.scalar(sa.select(api_keys.c.secret_digest).filter_by(key_id=key_id))
    return secret


async def any_exist(conn: Connection) -> bool:
    return await conn.scalar(sa.select(api_keys.c.key_id).limit(1)) is not None


async def of_project(conn: Connection, project_id: str, after: str | None, limit: int) -> list[Key]:
    query = sa.select(*_KEY).where(api_keys.c.project_id == project_id, api_keys.c.key_id > (after or ""))
    return [Key(*row) for row in await conn.execute(query.order_by(api_keys.c.key_id).limit(limit))]


async def revoke(conn: Connection, project_id: str, key_id: str) -> Key | None:
    revoked_at = sa.func.coalesce(api_keys.c.revoked_at, sa.literal(now(), api_keys.c.revoked_at.type))
    update = api_keys.update().where(api_keys.c.project_id == project_id, api_keys.c.key_id == key_id)
    row = (await conn.execute(update.values(revoked_at=revoked_at).returning(*_KEY))).first()
    return Key(*row) if row else None


async def _caller(conn: Connection, query: sa.Executable, value: str) -> Caller | None:
    row = (await conn.execute(query, {"value": value})).first()
    return Caller(projects.from_row(row), row.key_id, row.key_name, frozenset(row.scopes)) if row else None
