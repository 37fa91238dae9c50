"""Queries for runs and their facts. Only `load_with_content` reads spans."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from engine.scores.conditions import is_score, source_of
from engine.short_names import long_name
from engine.traces import step_values, users
from engine.traces.content import RunContent
from engine.traces.reader import RunReader
from engine.traces.repeated_history import RepeatedHistory
from engine.traces.runs import Run, RunStatus
from store.database import Connection, Database, Row, now, upsert
from store.scores import conditions as score_conditions
from store.tables.traces import LAGGING, expected_runs, former_sessions, run_metadata, runs
from store.traces import derivation, spans

SLICES = ("service", "environment", "agent_name", "status", "session_key")
"""The names that every run can be filtered and grouped by, beside the operator's metadata."""

_BY_ID = runs.select().filter_by(project_id=sa.bindparam("project"), run_id=sa.bindparam("run"))


@dataclass(frozen=True, slots=True)
class StoredRun:
    run: Run
    revision: int
    """It rises whenever a new span or log record arrives."""
    settles_at: datetime
    received_at: datetime
    content_erased: bool = False
    experiment_run: bool = False
    key: int = 0
    """`runs.id`, which rises in order of first arrival."""
    lagging: bool = False
    """Records have arrived that `run` does not show yet."""

    def is_settled(self, now: datetime) -> bool:
        return not self.lagging and self.settles_at <= now


@dataclass(frozen=True)
class RunFilter:
    service: str | None = None
    environment: str | None = None
    agent_name: str | None = None
    status: RunStatus | None = None
    session_key: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """With `since`, bounds on when the run's last span arrived. Span clocks cannot be trusted."""
    where: Mapping[str, str] = field(default_factory=dict)
    """Values by name: of the operator's metadata, of `SLICES`, of steps or of scores."""
    experiment_run: bool | None = None
    """True for only experiments' runs, False for only production's, and None for both."""
    former_session_key: str | None = None
    """A session that the run was in until a late span, or a change of settings, moved it."""
    id_prefix: str | None = None
    """The first digits of the run's id, in lower case."""


@dataclass(frozen=True)
class Group:
    value: str | None
    runs: int
    failed_runs: int
    mean_duration_ms: float | None
    priced_runs: int
    cost_nanos: int | None
    """The sum over `priced_runs`."""


def conditions(filters: RunFilter) -> list[sa.ColumnElement[bool]]:
    """Turns a filter into conditions on `runs`. The caller must add the condition on the project."""
    named = [(name, getattr(filters, name)) for name in SLICES] + list(filters.where.items())
    found = [_has(name, value) for name, value in named if value is not None]
    if filters.experiment_run is not None:
        found.append(runs.c.experiment_run == filters.experiment_run)
    if filters.former_session_key is not None:
        keys = users.stored_forms("session_key", filters.former_session_key)
        moved = sa.select(former_sessions.c.run).where(former_sessions.c.session_key.in_(keys))
        found.append(runs.c.id.in_(moved))
    if prefix := filters.id_prefix:
        found.append(runs.c.run_id.between(prefix.ljust(32, "0"), prefix.ljust(32, "f")))
    if filters.since:
        found.append(runs.c.received_at >= filters.since)
    if filters.until:
        found.append(runs.c.received_at < filters.until)
    return found


def listed(project_id: str, filters: RunFilter) -> list[sa.ColumnElement[bool]]:
    return [runs.c.project_id == project_id, runs.c.derived_revision > 0, *conditions(filters)]


def with_slice(query: sa.Select[Any], name: str) -> sa.Select[Any]:
    """Adds to a query over `runs` the column `value` to group by: one of `SLICES`, metadata or a score."""
    if is_score(name):
        return score_conditions.with_value(query, source_of(name))
    if name in SLICES:
        return query.add_columns(runs.c[name].label("value"))
    lookup = sa.select(run_metadata.c.value).where(
        run_metadata.c.run == runs.c.id, run_metadata.c.name == name
    )
    return query.add_columns(lookup.correlate(runs).scalar_subquery().label("value"))


def from_row(row: Row) -> StoredRun:
    """Converts a row that has every column of `runs`."""
    return StoredRun(
        run=row.facts or Run(row.run_id),
        revision=row.derived_revision,
        settles_at=row.settles_at,
        received_at=row.received_at,
        content_erased=row.content_erased,
        experiment_run=row.experiment_run,
        key=row.id,
        lagging=row.derived_revision < row.revision,
    )


async def get(conn: Connection, project_id: str, run_id: str) -> StoredRun | None:
    row = (await conn.execute(_BY_ID, {"project": project_id, "run": run_id})).first()
    return from_row(row) if row else None


async def among(conn: Connection, project_id: str, run_ids: Collection[str]) -> dict[str, StoredRun]:
    query = runs.select().where(runs.c.project_id == project_id, runs.c.run_id.in_(run_ids))
    return {row.run_id: from_row(row) for row in await conn.execute(query)}


async def record_sizes(conn: Connection, project_id: str, run_ids: Collection[str]) -> dict[str, Row]:
    """Returns, by run id, each run's `id`, `record_bytes` and `content_erased`."""
    query = sa.select(*runs.c["run_id", "id", "record_bytes", "content_erased"]).where(
        runs.c.project_id == project_id, runs.c.run_id.in_(run_ids)
    )
    return {row.run_id: row for row in await conn.execute(query)}


async def load(db: Database, reader: RunReader, project_id: str, run_id: str) -> StoredRun | None:
    """Like `get`, but facts that lag are derived first."""
    async with db.read() as conn:
        stored = await get(conn, project_id, run_id)
    if stored is None or not stored.lagging:
        return stored
    await derivation.derive_where(db, reader, runs.c.id == stored.key)
    async with db.read() as conn:
        return await get(conn, project_id, run_id)


async def load_with_content(
    db: Database, reader: RunReader, project_id: str, run_id: str, history: RepeatedHistory | None = None
) -> tuple[StoredRun, RunContent] | None:
    """Returns a run's facts and content at the same revision, even if a span arrives meanwhile.

    With `history`, the run is read as a session's next turn.
    """
    stored = await load(db, reader, project_id, run_id)
    if stored is None:
        return None
    if stored.content_erased:
        return stored, RunContent(erased=True)
    async with db.read() as conn:
        records = await spans.get_records(conn, {stored.key: run_id}, {stored.key: stored.revision})
    read = partial(reader.read_turn, history=history) if history else reader.read_content
    return stored, await asyncio.to_thread(read, records[stored.key])


async def of_session(conn: Connection, project_id: str, key: str) -> list[StoredRun]:
    """Returns a session's runs in order of start."""
    rows = await conn.execute(runs.select().where(runs.c.project_id == project_id, runs.c.session_key == key))
    return sorted(map(from_row, rows), key=lambda stored: (stored.run.start_ns, stored.run.run_id))


def counted_in_session(members: list[StoredRun]) -> list[StoredRun]:
    """The runs that make up a session. An experiment that reuses production's session key adds none."""
    return [member for member in members if not member.experiment_run] or members


async def newest(
    conn: Connection, project_id: str, filters: RunFilter, before: int | None, limit: int
) -> list[StoredRun]:
    # Adding zero keeps the planner on the index of run ids, and off a walk of the whole project.
    order = runs.c.id + 0 if filters.id_prefix else runs.c.id
    query = runs.select().where(*listed(project_id, filters)).order_by(order.desc()).limit(limit)
    rows = await conn.execute(query if before is None else query.where(runs.c.id < before))
    return [from_row(row) for row in rows]


async def groups(conn: Connection, project_id: str, filters: RunFilter, name: str, limit: int) -> list[Group]:
    """Groups the matching runs by a slice or metadata name, largest group first."""
    matching = with_slice(
        sa.select(runs.c.status, runs.c.duration_ms, runs.c.cost_nanos).select_from(runs), name
    )
    each = matching.where(*listed(project_id, filters)).subquery().c
    query = sa.select(
        each.value,
        sa.func.count(),
        sa.func.count().filter(each.status == RunStatus.FAILED),
        sa.func.avg(each.duration_ms),
        sa.func.count(each.cost_nanos),
        sa.cast(sa.func.sum(each.cost_nanos), sa.BigInteger),
    )
    ordered = query.group_by(each.value).order_by(sa.func.count().desc(), each.value.nulls_last())
    return [Group(*row) for row in await conn.execute(ordered.limit(limit))]


async def expect(
    conn: Connection, project_id: str, run_id: str, parent_span_id: str, experiment: int
) -> None:
    """Announces the TRACEPARENT that an experiment hands to an agent, before the agent runs.

    A span with that parent is then a true root, and the run is an experiment run.
    """
    values = {
        "project_id": project_id,
        "run_id": run_id,
        "parent_span_id": parent_span_id,
        "experiment": experiment,
    }
    await conn.execute(upsert(conn, expected_runs).values(values).on_conflict_do_nothing())


async def expected_by(
    conn: Connection, project_id: str, experiment: int, run_ids: Collection[str]
) -> set[str]:
    """Returns the runs that this experiment announced, or whose announcer was not recorded."""

    expected = expected_runs.c
    query = sa.select(expected.run_id).where(expected.project_id == project_id, expected.run_id.in_(run_ids))
    query = query.where(sa.func.coalesce(expected.experiment, experiment) == experiment)
    return set(await conn.scalars(query))


async def backdate(conn: Connection, run_ids: Collection[str], by: timedelta) -> None:
    """For the demo's runs, before they are scored."""
    await conn.execute(runs.update().where(runs.c.run_id.in_(run_ids)).values(received_at=now() - by))


async def derive_lagging(db: Database, reader: RunReader) -> int:
    """Derives the facts that a crash left behind, or that were put off. Returns for how many runs."""
    count = after = 0
    while keys := await derivation.derive_where(db, reader, LAGGING, runs.c.id > after):
        count, after = count + len(keys), keys[-1]
    return count


async def reprocess(db: Database, reader: RunReader, project_id: str, after: int) -> list[int]:
    """Derives the next page of a project's runs afresh, and returns their keys. Revisions do not rise."""
    return await derivation.derive_where(db, reader, runs.c.project_id == project_id, runs.c.id > after)


def _has(name: str, value: str) -> sa.ColumnElement[bool]:
    if is_score(name):
        return score_conditions.holds(name, value)
    if name in step_values.NAMES:
        # A quote inside a name is escaped, so the pair's text can match only a whole pair.
        pairs = sa.type_coerce(runs.c.step_values, sa.Text)
        return sa.func.replace(pairs, to_json((name, value)).decode(), "") != pairs
    if name == "status":
        value = long_name(value, RunStatus)
    if name in SLICES:
        return runs.c[name].in_(users.stored_forms(name, value))
    holders = sa.select(run_metadata.c.run).where(
        run_metadata.c.name == name, run_metadata.c.value.in_(users.stored_forms(name, value))
    )
    return runs.c.id.in_(holders)
