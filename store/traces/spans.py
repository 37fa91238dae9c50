"""Stores and reads runs' spans and log records, as they were received."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import itemgetter

import sqlalchemy as sa

from engine.traces import limits, losses, users
from engine.traces.reader import RunReader
from engine.traces.records import Record, Rejection, Signal
from store import binary_results
from store.database import Connection, Row, now, upsert
from store.tables.traces import run_metadata, run_records, runs

_RUN_FULL_MESSAGE = (
    f"a run may hold {limits.RUN_RECORDS:,} spans and log records, "
    f"of {limits.RUN_BYTES // limits.MIB} MiB together"
)
_SHORT_RUN = 200
_IDS_PER_QUERY = 100
"""It is small because the database tries each id with each run."""
_STATE = (runs.c.id, runs.c.run_id, runs.c.revision, runs.c.record_count, runs.c.record_bytes)
_OF_RUNS = run_records.select().where(run_records.c.run.in_(sa.bindparam("keys", expanding=True)))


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
    stored = await _stored_ids(conn, {row.id: incoming[row.run_id] for row in rows if row.record_count})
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
    """Inserts records.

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
    found: dict[int, list[Record]] = {key: [] for key in run_ids}
    rows = await binary_results.fetch_all(conn, _OF_RUNS, {"keys": list(run_ids)})
    for key, record_id, revision, _, signal, *parts in sorted(map(tuple, rows), key=itemgetter(2, 3)):
        if revisions is None or revision <= revisions[key]:
            found[key].append(Record(run_ids[key], record_id, Signal(signal), *parts))
    return found


async def erase_content(conn: Connection, reader: RunReader, project_id: str, run_id: str) -> bool:
    """Removes a run's content for good, and that of spans yet to come. False if there is no such run."""
    marked = runs.update().where(runs.c.project_id == project_id, runs.c.run_id == run_id)
    row = (await conn.execute(marked.values(content_erased=True).returning(runs.c.id, runs.c.facts))).first()
    if row is None:
        return False
    key, facts = row
    if facts and (anonymous := users.without_user(facts)) is not facts:
        await conn.execute(marked.values(facts=anonymous))
        await conn.execute(run_metadata.delete().filter_by(run=key, name=users.USER_ID))
    erased = reader.without_content((await get_records(conn, {key: run_id}))[key])
    await conn.execute(run_records.delete().where(run_records.c.run == key))
    await insert(conn, [(key, 0, erased)])
    size = sum(record.size for record in erased)
    await conn.execute(marked.values(record_count=len(erased), record_bytes=size))
    return True


async def lock_runs(
    conn: Connection, project_id: str, run_ids: Iterable[str], times: dict[str, datetime]
) -> Sequence[Row]:
    """Locks the runs, creating missing rows. Every writer locks in order of run id, so none deadlocks."""
    locking = upsert(conn, runs).on_conflict_do_update(
        index_elements=["project_id", "run_id"], set_={"revision": runs.c.revision}
    )
    rows = [{"project_id": project_id, "run_id": run_id, **times} for run_id in sorted(run_ids)]
    return (await conn.execute(locking.returning(*_STATE, runs.c.content_erased), rows)).all()


async def _stored_ids(conn: Connection, incoming: Mapping[int, list[Record]]) -> set[tuple[int, str]]:
    """Returns (run key, record id) for the incoming records that are already stored, and maybe more."""
    candidates = [(key, record.record_id) for key, records in incoming.items() for record in records]
    stored: set[tuple[int, str]] = set()
    for start in range(0, len(candidates), _IDS_PER_QUERY):
        keys, record_ids = zip(*candidates[start : start + _IDS_PER_QUERY], strict=True)
        query = sa.select(run_records.c.run, run_records.c.record_id).where(
            run_records.c.run.in_(set(keys)), run_records.c.record_id.in_(set(record_ids))
        )
        stored.update((key, record_id) for key, record_id in await conn.execute(query))
    return stored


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
    known = {record_id for _, record_id in await _stored_ids(conn, {run.id: list(candidates.values())})}
    found: list[Record] = []
    for record_id in sorted(candidates.keys() - known - {record.record_id for record in kept}):
        spare = 2 if losses.loss_of(candidates[record_id]) is losses.Loss.SPAN else 1
        if run.record_count + len(kept) + len(found) < limits.RUN_RECORDS + spare:
            found.append(candidates[record_id])
    return found
