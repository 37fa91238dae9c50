"""Each model profile's pace. A profile has a row only while it is paced."""

from dataclasses import asdict

import sqlalchemy as sa

from engine.admission.pace import Pace
from store.database import Connection, now, take_lock, upsert
from store.tables.admission import paces

_ALL = sa.select(paces.c.profile, *paces.c[tuple(Pace.__dataclass_fields__)])


async def by_profile(conn: Connection) -> dict[str, Pace]:
    return {row.profile: Pace(*row[1:]) for row in await conn.execute(_ALL)}


async def get(conn: Connection, profile: str) -> Pace | None:
    return (await by_profile(conn)).get(profile)


async def lock(conn: Connection, profile: str) -> Pace:
    """Returns the pace, to be changed. Lock nothing after it."""
    await take_lock(conn, f"pace of {profile}")
    return await get(conn, profile) or Pace.unlimited(now())


async def put(conn: Connection, profile: str, pace: Pace) -> None:
    if pace.interval_seconds or pace.seconds_to_turn(now()):
        insert = upsert(conn, paces).values(profile=profile, **asdict(pace))
        await conn.execute(insert.on_conflict_do_update(index_elements=["profile"], set_=asdict(pace)))
    else:
        await conn.execute(paces.delete().filter_by(profile=profile))
