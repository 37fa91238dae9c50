"""Backfills, and the past runs that one covers."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from engine.evaluations.outcomes import State
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from engine.sampling.backfills import Backfill, BackfillSettings, BackfillState
from engine.sampling.selection import is_sampled
from store.database import Connection, Row, now, upsert
from store.evaluations.evaluations import by_version
from store.tables.evaluations import evaluations
from store.tables.sampling import backfills
from store.tables.traces import LAGGING, runs
from store.traces import runs as run_queries
from store.traces.runs import RunFilter

PAST_EVERY_KEY = 2**62

_col = backfills.c
_ALL = sa.select(*_col[tuple(Backfill.__dataclass_fields__)])


@dataclass(frozen=True)
class BackfillPage:
    """The runs that a backfill selects from one page of a project's past runs."""

    unscored: list[Row]
    """Each has `id` and `run_id`, and `revision` and `facts` if they were asked for."""
    scored_keys: list[int]
    before_key: int
    """Where the next page begins. 0 after the last."""

    @property
    def already_scored(self) -> int:
        return len(self.scored_keys)

    def first(self, count: int) -> "BackfillPage":
        """The page as far as so many of its unscored runs."""
        if count == len(self.unscored):
            return self
        last = self.unscored[count - 1].id
        return BackfillPage(self.unscored[:count], [key for key in self.scored_keys if key > last], last)


async def next_page(
    conn: Connection,
    version: Version,
    terms: BackfillSettings,
    settled_by: datetime,
    before_key: int,
    limit: int,
    with_facts: bool = False,
    from_key: int = 0,
) -> BackfillPage:
    own, run = evaluations.c, runs.c
    full = sa.select(own.state).where(
        *by_version(version, SubjectKind.RUN), own.subject_ref == run.run_id, ~own.narrowed
    )
    # Only a result is ever followed by another generation, so the first tells whether there is one.
    state = full.order_by(own.generation).limit(1).scalar_subquery().label("state")
    filters = RunFilter(since=terms.since, until=terms.until, where={**terms.filters.of_run, **terms.where})
    query = sa.select(run.id, run.run_id, state).where(
        run.project_id == version.project_id,
        run.id < before_key,
        run.id >= from_key if from_key else sa.true(),
        run.settles_at <= settled_by,
        run.step_count > 0,
        ~LAGGING & ~run.evaluation_call & ~run.experiment_run,
        sa.true() if terms.include_provider_span_only else ~run.provider_span_only,
        *run_queries.conditions(filters),
    )
    of_step = terms.filters.of_step
    if with_facts or of_step:
        query = query.add_columns(run.revision, run.facts)
    rows = (await conn.execute(query.order_by(run.id.desc()).limit(limit))).all()
    sampled = [row for row in rows if is_sampled(row.run_id, terms.sampling_rate)]
    sampled = [row for row in sampled if not of_step or terms.filters.steps_of(row.facts)]
    unscored = [row for row in sampled if row.state is not State.SCORED]
    scored = [row.id for row in sampled if row.state is State.SCORED]
    return BackfillPage(unscored, scored, rows[-1].id if len(rows) == limit else 0)


async def create(conn: Connection, backfill: Backfill) -> None:
    """Does nothing if one has its id."""
    insert = upsert(conn, backfills).values({k: v for k, v in vars(backfill).items() if k != "serial"})
    await conn.execute(insert.on_conflict_do_nothing(index_elements=["backfill_id"]))


async def get(conn: Connection, backfill_id: str) -> Backfill | None:
    """Returns a backfill of any project. A service must check that it is the caller's."""
    row = (await conn.execute(_ALL.where(_col.backfill_id == backfill_id))).first()
    return Backfill(*row) if row else None


async def lock(conn: Connection, backfill_id: str) -> Backfill:
    """Locks a backfill. Do this first in any write to it or to its backlog."""
    return Backfill(
        *(await conn.execute(_ALL.where(_col.backfill_id == backfill_id).with_for_update())).one()
    )


async def newest(conn: Connection, project_id: str, before: int | None, limit: int) -> list[Backfill]:
    query = _ALL.where(_col.project_id == project_id, _col.serial < (before or PAST_EVERY_KEY))
    return [Backfill(*row) for row in await conn.execute(query.order_by(_col.serial.desc()).limit(limit))]


async def in_states(
    conn: Connection, project_id: str, *states: BackfillState, limit: int | None = None
) -> list[Backfill]:
    """Returns them newest first."""
    query = _ALL.where(_col.project_id == project_id, _col.state.in_(states))
    return [Backfill(*row) for row in await conn.execute(query.order_by(_col.serial.desc()).limit(limit))]


async def running_ids(conn: Connection) -> list[str]:
    return list(await conn.scalars(sa.select(_col.backfill_id).where(_col.state == BackfillState.RUNNING)))


async def mark_failed(conn: Connection, backfill_id: str) -> bool:
    """Fails a running backfill, without reading a row that may be unreadable. False if it is not running."""
    running = backfills.update().filter_by(backfill_id=backfill_id, state=BackfillState.RUNNING)
    return bool((await conn.execute(running.values(state=BackfillState.FAILED, finished_at=now()))).rowcount)


async def save(conn: Connection, backfill: Backfill) -> Backfill:
    values = {n: getattr(backfill, n) for n in ("state", "total", "counts", "before_key", "finished_at")}
    await conn.execute(backfills.update().where(_col.backfill_id == backfill.backfill_id).values(values))
    return backfill
