"""Stores and reads runs' spans and log records, as they were received.

A run has at most one pack (`engine.traces.packs`), and any number of *loose* records, a row each, which came
after it. Records are added loose, so an arrival never rewrites a run. `store.traces.packing` packs them.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import itemgetter

import sqlalchemy as sa

from engine.traces import limits, losses, packs
from engine.traces.packs import Pack, Revised
from engine.traces.reader import RunReader
from engine.traces.records import Record, Rejection, Signal
from store import binary_results
from store.bulk import among
from store.database import Connection, Row, now, upsert
from store.tables.traces import run_packs, run_records, runs
from store.traces import days

_RUN_FULL_MESSAGE = (
    f"a run may hold {limits.RUN_RECORDS:,} spans and log records, "
    f"of {limits.RUN_BYTES // limits.MIB} MiB together"
)
_SHORT_RUN = 200
_IDS_PER_QUERY = 100
"""It is small because the database tries each id with each run."""
_BYTES_FOR_A_THREAD = limits.MIB

STATE = sa.select(
    *runs.c["id", "run_id", "revision", "record_count", "record_bytes", "content_erased", "pack_day"]
)
"""Selects what changes whenever a run's stored records do."""

_KEYS: sa.BindParameter[int] = sa.bindparam("keys", expanding=True)
_pack = run_packs.c
_LOOSE, _PACK, _RUN = range(3)
_NO = sa.null()
# It is one statement, so that records which are being packed are seen exactly once.
_OF_RUNS: sa.Executable = sa.union_all(
    sa.select(sa.literal_column(str(_LOOSE)), *run_records.c).where(run_records.c.run.in_(_KEYS)),
    sa.select(
        sa.literal_column(str(_PACK)), _pack.run, _pack.record_ids, _NO, _NO, _NO, _NO, _NO, _pack.data
    ).where(_pack.run.in_(_KEYS), _pack.day.in_(sa.bindparam("days", expanding=True))),
    sa.select(
        sa.literal_column(str(_RUN)), runs.c.id, _NO, runs.c.pack_day, runs.c.record_bytes, _NO, _NO, _NO, _NO
    ).where(runs.c.id.in_(_KEYS)),
)


@dataclass(frozen=True)
class Settling:
    """How long a run must stay quiet to be settled, with a root and without one."""

    rooted: timedelta = timedelta(0)
    rootless: timedelta = timedelta(0)

    def from_now(self) -> dict[str, datetime]:
        """The columns of `runs` that an arrival sets."""
        received_at = now()
        return {
            "received_at": received_at,
            "rooted_settles_at": received_at + self.rooted,
            "settles_at": received_at + max(self.rooted, self.rootless),
        }


@dataclass(frozen=True, slots=True)
class Growth:
    """How many records one request added to one run."""

    key: int
    added: int
    record_count: int

    @property
    def is_slight(self) -> bool:
        """Whether a long run grew only a little. The tick derives those, to avoid quadratic work."""
        return self.record_count > max(_SHORT_RUN, 4 * self.added)


@dataclass
class Arrival:
    grown: list[Growth] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


async def add(
    conn: Connection,
    reader: RunReader,
    project_id: str,
    incoming: Mapping[str, list[Record]],
    settling: Settling,
) -> Arrival:
    """Stores each run's new records. A repeated one changes nothing, not even when its run settles."""
    times = settling.from_now()
    rows = await lock_runs(conn, project_id, incoming, times)
    stored = await _stored_ids(conn, {row: incoming[row.run_id] for row in rows if row.record_count})
    arrival, additions, updates = Arrival(), [], []
    for row in rows:
        new = [record for record in incoming[row.run_id] if (row.id, record.record_id) not in stored]
        new, refused = _within_limits(row, reader.without_content(new) if row.content_erased else new)
        full = Rejection(f"run {row.run_id}", _RUN_FULL_MESSAGE)
        arrival.rejections += [full for record in refused if not losses.is_placeholder(record)]
        added = sum(not losses.is_placeholder(record) for record in new)
        new += await _placeholders(conn, row, new, refused)
        if new:
            revision, count = row.revision + 1, row.record_count + len(new)
            size = row.record_bytes + sum(record.size for record in new)
            arrival.grown.append(Growth(row.id, added, count))
            additions.append((row.id, revision, new))
            updates.append({"key": row.id, "revision": revision, "record_count": count, "record_bytes": size})
    if updates:
        await insert(conn, additions)
        # A run that grows may gain its root or its first step, so the sampler looks at it again.
        grown = runs.update().where(runs.c.id == sa.bindparam("key"))
        await conn.execute(grown.values(**times, awaiting_sampling=True, awaiting_index=True), updates)
    return arrival


async def insert(conn: Connection, additions: Iterable[tuple[int, int, list[Record]]]) -> None:
    """Inserts loose records.

    Each addition is a run's key, the revision that brings the records, and the records.
    """
    rows = [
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
        for key, revision, records in additions
        for position, record in enumerate(records)
    ]
    if rows:
        await conn.execute(run_records.insert(), rows)


async def get_records(
    conn: Connection, run_ids: dict[int, str], revisions: Mapping[int, int] | None = None
) -> dict[int, list[Record]]:
    """Returns each run's records in order of arrival. `run_ids` maps `runs.id` to the run id.

    With `revisions`, also by `runs.id`, records that arrived after a run's are left out.
    """
    return {
        key: [record for revision, record in stored if revisions is None or revision <= revisions[key]]
        for key, stored in (await get_revised(conn, run_ids)).items()
    }


async def get_revised(conn: Connection, run_ids: Mapping[int, str]) -> dict[int, list[Revised]]:
    """Like `get_records`, but each record comes with the revision that brought it."""
    # Most runs are read on the day that they came. The answer names the days of any others.
    searched = {days.today(conn)}
    while True:
        rows = await binary_results.fetch_all(conn, _OF_RUNS, {"keys": list(run_ids), "days": list(searched)})
        days_and_sizes = [(row[3], row[4]) for row in rows if row[0] == _RUN]
        if (needed := {day for day, _ in days_and_sizes if day is not None}) <= searched:
            break
        searched = needed
    if sum(size for _, size in days_and_sizes) < _BYTES_FOR_A_THREAD:
        return _unpack_all(run_ids, rows)
    return await asyncio.to_thread(_unpack_all, run_ids, rows)


def group_by_size(rows: Iterable[Row], most_bytes: int) -> Iterator[list[Row]]:
    """Groups runs by their `record_bytes`. One that is larger than `most_bytes` is a group of its own."""
    group: list[Row] = []
    size = 0
    for row in rows:
        if group and size + row.record_bytes > most_bytes:
            yield group
            group, size = [], 0
        group.append(row)
        size += row.record_bytes
    if group:
        yield group


async def insert_packs(conn: Connection, by_key: Mapping[int, Pack], day: int) -> None:
    """Inserts the packs of runs that have none. Their `pack_day` must be set to `day` too."""
    if rows := [
        {"run": key, "day": day, "record_ids": ids, "data": data} for key, (ids, data) in by_key.items()
    ]:
        await conn.execute(run_packs.insert(), rows)


async def replace(conn: Connection, locked: Mapping[Row, Pack], day: int) -> None:
    """Makes a pack the whole of each run's records. A row has the columns of `STATE`."""
    if by_key := {run.id: packed for run, packed in locked.items()}:
        await delete_packs(conn, locked)
        await conn.execute(run_records.delete().where(among(conn, run_records.c.run, by_key)))
        await insert_packs(conn, by_key, day)
        await conn.execute(runs.update().where(among(conn, runs.c.id, by_key)).values(pack_day=day))


async def delete_packs(conn: Connection, locked: Collection[Row]) -> None:
    for in_packs in _packs_of(conn, locked):
        await conn.execute(run_packs.delete().where(in_packs))


async def lock_runs(
    conn: Connection, project_id: str, run_ids: Iterable[str], times: dict[str, datetime]
) -> Sequence[Row]:
    """Locks the runs, creating missing rows. Every writer locks in order of run id, so none deadlocks."""
    locking = upsert(conn, runs).on_conflict_do_update(
        index_elements=["project_id", "run_id"], set_={"revision": runs.c.revision}
    )
    rows = [{"project_id": project_id, "run_id": run_id, **times} for run_id in sorted(run_ids)]
    return (await conn.execute(locking.returning(*STATE.selected_columns), rows)).all()


async def _stored_ids(conn: Connection, incoming: Mapping[Row, list[Record]]) -> set[tuple[int, str]]:
    """Returns (run key, record id) for the incoming records that are already stored, and maybe more."""
    candidates = [(run.id, record.record_id) for run, records in incoming.items() for record in records]
    stored: set[tuple[int, str]] = set()
    for start in range(0, len(candidates), _IDS_PER_QUERY):
        keys, record_ids = zip(*candidates[start : start + _IDS_PER_QUERY], strict=True)
        query = sa.select(run_records.c.run, run_records.c.record_id).where(
            run_records.c.run.in_(set(keys)), run_records.c.record_id.in_(set(record_ids))
        )
        stored.update((key, record_id) for key, record_id in await conn.execute(query))
    wanted = {run.id: [record.record_id for record in records] for run, records in incoming.items()}
    for in_packs in _packs_of(conn, incoming):
        for key, record_ids in await conn.execute(sa.select(_pack.run, _pack.record_ids).where(in_packs)):
            stored.update((key, record_id) for record_id in packs.ids_among(record_ids, wanted[key]))
    return stored


def _packs_of(conn: Connection, states: Iterable[Row]) -> list[sa.ColumnElement[bool]]:
    """The conditions for these runs' packs. Each names a day, so that PostgreSQL opens only its partition."""
    by_day = defaultdict[int, list[int]](list)
    for run in states:
        if run.pack_day is not None:
            by_day[run.pack_day].append(run.id)
    return [(_pack.day == day) & among(conn, _pack.run, keys) for day, keys in by_day.items()]


def _unpack_all(run_ids: Mapping[int, str], rows: Iterable[Row]) -> dict[int, list[Revised]]:
    found: dict[int, list[Revised]] = {key: [] for key in run_ids}
    loose = []
    for kind, key, ids, revision, position, signal, *parts in rows:
        if kind == _PACK:
            found[key] = packs.unpack(run_ids[key], Pack(ids, parts[-1]))
        elif kind == _LOOSE:
            loose.append((revision, position, key, Record(run_ids[key], ids, Signal(signal), *parts)))
    for revision, _, key, record in sorted(loose, key=itemgetter(0, 1)):
        found[key].append((revision, record))
    return found


def _within_limits(run: Row, records: list[Record]) -> tuple[list[Record], list[Record]]:
    """The records that fit in the run, and those that do not."""
    size = run.record_bytes
    for index, record in enumerate(records):
        size += record.size
        if run.record_count + index >= limits.RUN_RECORDS or size > limits.RUN_BYTES:
            return records[:index], records[index:]
    return records, []


async def _placeholders(
    conn: Connection, run: Row, kept: list[Record], refused: list[Record]
) -> list[Record]:
    """New placeholders for the records that a full run refused.

    They may pass the limit on records by one for a log record and one more for a span, so that the run always
    shows the loss. A run that full can never be completed, so it needs no more.
    """
    if not refused:
        return []
    candidates = {
        each.record_id: each for record in refused for each in losses.placeholders_for_record(record)
    }
    known = {record_id for _, record_id in await _stored_ids(conn, {run: list(candidates.values())})}
    found: list[Record] = []
    for record_id in sorted(candidates.keys() - known - {record.record_id for record in kept}):
        spare = 2 if losses.loss_of(candidates[record_id]) is losses.Loss.SPAN else 1
        if run.record_count + len(kept) + len(found) < limits.RUN_RECORDS + spare:
            found.append(candidates[record_id])
    return found
