"""What an erasure keeps of a run's records: its spans without content, and a link to its users.

Working that out is the slow part of an erasure. So it is done before the transaction, and done again inside
only for a run that changed meanwhile.
"""

import asyncio
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from engine.traces import packs, users
from engine.traces.reader import RunReader
from engine.traces.records import Record
from store.bulk import among
from store.database import Connection, Row
from store.tables.traces import run_metadata, runs
from store.traces import days, spans

_UPDATE = runs.update().where(runs.c.id == sa.bindparam("key"))


class Stripped(NamedTuple):
    pack: packs.Pack
    record_count: int
    record_bytes: int


class Remains:
    """Its keys are rows of `spans.STATE`, so nothing that it remembers is taken for a run that changed."""

    def __init__(self, reader: RunReader) -> None:
        self._reader = reader
        self._stripped: dict[Row, Stripped] = {}
        self.user_ids: dict[Row, set[str]] = {}

    async def read(self, conn: Connection, to_strip: Iterable[Row], to_link: Iterable[Row] = ()) -> None:
        stripping, linking = set(to_strip) - self._stripped.keys(), set(to_link) - self.user_ids.keys()
        if stripping or linking:
            records = await spans.get_records(conn, {run.id: run.run_id for run in stripping | linking})
            await asyncio.to_thread(self._work_out, records, stripping, linking)

    async def erase_content(self, conn: Connection, locked: Sequence[Row]) -> None:
        """Removes these runs' content for good, and that of their spans yet to come."""
        await self.read(conn, locked)
        left = {run: self._stripped[run] for run in locked}
        await spans.replace(conn, {run: each.pack for run, each in left.items()}, days.UNDATED)
        sizes = [
            {"key": run.id, "record_count": each.record_count, "record_bytes": each.record_bytes}
            for run, each in left.items()
        ]
        await conn.execute(_UPDATE.values(content_erased=True), sizes)
        await _forget_users(conn, [run.id for run in locked])

    def _work_out(self, records: Mapping[int, list[Record]], stripping: set[Row], linking: set[Row]) -> None:
        for run in linking:
            self.user_ids[run] = self._reader.user_ids(records[run.id])
        for run in stripping:
            left = self._reader.without_content(records[run.id])
            packed = packs.pack([(0, record) for record in left])
            self._stripped[run] = Stripped(packed, len(left), sum(record.size for record in left))


async def _forget_users(conn: Connection, keys: Collection[int]) -> None:
    rows = await conn.execute(sa.select(runs.c.id, runs.c.facts).where(among(conn, runs.c.id, keys)))
    changes = [
        {"key": key, "facts": anonymous}
        for key, facts in rows
        if facts and (anonymous := users.without_user(facts)) is not facts
    ]
    if changes:
        await conn.execute(_UPDATE, changes)
        of_runs = run_metadata.c.run.in_([change["key"] for change in changes])
        await conn.execute(run_metadata.delete().where(of_runs, run_metadata.c.name == users.USER_ID))
