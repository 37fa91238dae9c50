"""A *sign-in* lets one browser act as a key or a person for a while. Only a digest of its token is stored."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from engine.people import Person
from engine.text import digest
from store.database import Connection, now
from store.tables.tenancy import sign_ins

_col = sign_ins.c


@dataclass(frozen=True)
class SignIn:
    """It has either a key or a person."""

    expires_at: datetime
    key_id: str | None = None
    person: Person | None = None


async def add(conn: Connection, token: str, sign_in: SignIn) -> None:
    """Adds a sign-in, and deletes those that have expired."""
    await conn.execute(sign_ins.delete().where(_col.expires_at <= now()))
    await conn.execute(sign_ins.insert().values(token_digest=digest(token), **vars(sign_in)))


async def find(conn: Connection, token: str) -> SignIn | None:
    """Returns the sign-in, even if it has expired."""
    query = sa.select(_col.expires_at, _col.key_id, _col.person).where(_col.token_digest == digest(token))
    row = (await conn.execute(query)).first()
    return SignIn(*row) if row else None


async def of_people(conn: Connection) -> list[SignIn]:
    """Returns people's sign-ins that have not expired, the one that lasts longest last."""
    query = sa.select(_col.expires_at, _col.key_id, _col.person).where(_col.key_id.is_(None))
    rows = await conn.execute(query.where(_col.expires_at > now()).order_by(_col.expires_at))
    return [SignIn(*row) for row in rows]


async def delete(conn: Connection, token: str) -> bool:
    """Returns whether there was such a sign-in."""
    return (await conn.execute(sign_ins.delete().where(_col.token_digest == digest(token)))).rowcount > 0
