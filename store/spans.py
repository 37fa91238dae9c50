"""The spans and log records of runs, kept as they were received."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from engine.traces import limits
from engine.traces.reader import RunReader
from engine.traces.records import Record, Rejection, Signal
from store.database import Connection, Row, now, upsert
from store.tables.traces import run_records, runs

_RUN_FULL = (
    f"a run may hold {limits.RUN_RECORDS:,} spans and log records, "
    f"of {limits.RUN_BYTES // limits.MIB} MiB together"
)
_SHORT_RUN = 200
_IDS_A_QUERY = 5000
_STATE = (runs.c.id, runs.c.run_id, runs.c.revision, runs.c.record_count, runs.c.record_bytes)
_ADVANCE = runs.update().where(runs.c.id == sa.bindparam("key"))


@dataclass(frozen=True)
class Settling:
    """How long a run must stay quiet to be settled, with a root and without one."""

    rooted: timedelta = timedelta(0)
    rootless: timedelta = timedelta(0)


@dataclass(frozen=True, slots=True)
class Growth:
    """What one request added to one run."""

    key: int
    run_id: str
    revision: int
    added: list[Record]
    record_count: int

    @property
    def is_slight(self) -> bool:
        """A long run grew a little. Deriving it for every such batch would be quadratic, so a tick does."""
        return self.record_count > max(_SHORT_RUN, 4 * len(self.added))


@dataclass
class Arrival:
    grown: list[Growth] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


async def add(
    conn: Connection, reader: RunReader, project_id: str, records: Iterable[Record], settling: Settling
) -> Arrival:
    """Stores the records that are new. A repeated one changes nothing, not even when its run settles."""
    offered: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for record in records:
        offered[record.run_id].setdefault(record.record_id, record)
    arrival = Arrival()
    if not offered:
        return arrival
    received_at = now()
    times = {
        "received_at": received_at,
        "rooted_settles_at": received_at + settling.rooted,
        "settles_at": received_at + max(settling.rooted, settling.rootless),
    }
    rows = await _lock_runs(conn, project_id, offered, times)
    stored = await _stored_ids(conn, {row.id: offered[row.run_id] for row in rows if row.record_count})
    inserts, updates = [], []
    for row in rows:
        new = [record for name, record in offered[row.run_id].items() if (row.id, name) not in stored]
        new = _within_limits(row, reader.without_content(new) if row.content_erased else new, arrival)
        if new:
            growth = Growth(row.id, row.run_id, row.revision + 1, new, row.record_count + len(new))
            arrival.grown.append(growth)
            inserts += _rows(row.id, growth.revision, new)
            size = row.record_bytes + sum(record.size for record in new)
            counts = {"revision": growth.revision, "record_count": growth.record_count, "record_bytes": size}
            updates.append({"key": row.id, **counts, **times})
    if inserts:
        await conn.execute(run_records.insert(), inserts)
        await conn.execute(_ADVANCE, updates)
    return arrival


async def of_runs(
    conn: Connection, run_ids: dict[int, str], as_of_revision: int | None = None
) -> dict[int, list[Record]]:
    """Each run's records in order of arrival. `run_ids` maps keys of `runs` to their run ids."""
    found: dict[int, list[Record]] = {key: [] for key in run_ids}
    query = run_records.select().where(run_records.c.run.in_(run_ids))
    if as_of_revision is not None:
        query = query.where(run_records.c.revision <= as_of_revision)
    for key, record_id, _, _, signal, *parts in sorted(await conn.execute(query), key=lambda row: row[2:4]):
        found[key].append(Record(run_ids[key], record_id, Signal(signal), *parts))
    return found


async def erase_content(conn: Connection, reader: RunReader, project_id: str, run_id: str) -> bool:
    """Removes a run's content for good, and that of spans yet to come. False if there is no such run."""
    marked = runs.update().where(runs.c.project_id == project_id, runs.c.run_id == run_id)
    key = await conn.scalar(marked.values(content_erased=True).returning(runs.c.id))
    if key is None:
        return False
    erased = reader.without_content((await of_runs(conn, {key: run_id}))[key])
    await conn.execute(run_records.delete().where(run_records.c.run == key))
    if erased:
        await conn.execute(run_records.insert(), _rows(key, 0, erased))
    size = sum(record.size for record in erased)
    await conn.execute(marked.values(record_count=len(erased), record_bytes=size))
    return True


async def _lock_runs(
    conn: Connection, project_id: str, run_ids: Iterable[str], times: dict[str, datetime]
) -> Sequence[Row]:
    """Makes the rows that are missing. Every writer locks runs in order of run id, so none deadlocks."""
    insert = upsert(conn, runs).on_conflict_do_update(
        index_elements=["project_id", "run_id"], set_={"revision": runs.c.revision}
    )
    rows = [{"project_id": project_id, "run_id": run_id, **times} for run_id in sorted(run_ids)]
    return (await conn.execute(insert.returning(*_STATE, runs.c.content_erased), rows)).all()


async def _stored_ids(conn: Connection, offered: Mapping[int, Collection[str]]) -> set[tuple[int, str]]:
    keys = list(offered)
    stored: set[tuple[int, str]] = set()
    for start in range(0, len(keys), _IDS_A_QUERY):
        some = keys[start : start + _IDS_A_QUERY]
        query = sa.select(run_records.c.run, run_records.c.record_id).where(run_records.c.run.in_(some))
        if len(some) == 1 and len(offered[some[0]]) <= _IDS_A_QUERY:
            # One long run arrives in many requests, and reading all its ids for each would be quadratic.
            query = query.where(run_records.c.record_id.in_(list(offered[some[0]])))
        stored.update((key, record_id) for key, record_id in await conn.execute(query))
    return stored


def _within_limits(run: Row, records: list[Record], arrival: Arrival) -> list[Record]:
    size = run.record_bytes
    for index, record in enumerate(records):
        size += record.size
        if run.record_count + index >= limits.RUN_RECORDS or size > limits.RUN_BYTES:
            arrival.rejections += [Rejection(f"run {run.run_id}", _RUN_FULL)] * (len(records) - index)
            return records[:index]
    return records


def _rows(key: int, revision: int, records: Iterable[Record]) -> list[dict[str, object]]:
    return [
        {
            "run": key,
            "record_id": record.record_id,
            "revision": revision,
            "position": position,
            "signal": record.signal.value,
            "resource": record.resource,
            "scope": record.scope,
            "payload": record.payload,
        }
        for position, record in enumerate(records)
    ]
