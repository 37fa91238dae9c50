"""The backlogs of rules, backfills and experiments' judges. Change one only under its owner's lock."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import State
from engine.sampling.backlog import BacklogCounts, BacklogEntry, EntryState, Stage
from store.database import Connection, now, upsert
from store.evaluations.evaluations import COLUMNS
from store.tables.evaluations import evaluations
from store.tables.sampling import backlog

_col = backlog.c
_ENTRY = _col[tuple(BacklogEntry.__dataclass_fields__)]
_ITS_EVALUATION = evaluations.c.evaluation_id == _col.evaluation_id


async def add(conn: Connection, job_id: str, subjects: Sequence[tuple[str, datetime]]) -> None:
    """Adds subjects, each with the time that it is due. One that is already waiting takes only the time."""
    if entries := [BacklogEntry(job_id, ref, EntryState.WAITING, due_at) for ref, due_at in subjects]:
        insert = upsert(conn, backlog)
        retimed = insert.on_conflict_do_update(
            index_elements=list(backlog.primary_key),
            set_={"due_at": insert.excluded.due_at},
            where=_col.state == EntryState.WAITING,
        )
        await conn.execute(retimed, [_row(entry) for entry in entries])


async def rewrite(conn: Connection, job_id: str, kept: Sequence[BacklogEntry], done: Collection[str]) -> None:
    if refs := [*done, *(entry.subject_ref for entry in kept)]:
        await conn.execute(backlog.delete().where(_col.job_id == job_id, _col.subject_ref.in_(refs)))
    if kept:
        await conn.execute(backlog.insert(), [_row(entry) for entry in kept])


async def clear(conn: Connection, job_id: str, keep_started: bool = False) -> int:
    delete = backlog.delete().where(_col.job_id == job_id)
    return (
        await conn.execute(delete.where(_col.state != EntryState.STARTED) if keep_started else delete)
    ).rowcount


async def requeue_started(conn: Connection, job_id: str) -> None:
    await conn.execute(
        backlog.update().where(*_in(job_id, EntryState.STARTED)).values(state=EntryState.WAITING)
    )


async def make_all_due(conn: Connection, job_id: str) -> None:
    """Makes every waiting entry due now. One that is not ready is put off again."""
    await conn.execute(
        backlog.update().where(*_in(job_id, EntryState.WAITING), _col.due_at > now()).values(due_at=now())
    )


async def drop_refused_before(conn: Connection, job_id: str, cutoff: datetime) -> None:
    await conn.execute(backlog.delete().where(*_in(job_id, EntryState.OVER_BUDGET), _col.due_at < cutoff))


async def get(conn: Connection, job_id: str, subject_ref: str) -> BacklogEntry | None:
    row = (await conn.execute(sa.select(*_ENTRY).filter_by(job_id=job_id, subject_ref=subject_ref))).first()
    return BacklogEntry(*row) if row else None


async def among(conn: Connection, job_id: str, refs: Collection[str]) -> dict[str, BacklogEntry]:
    rows = await conn.execute(sa.select(*_ENTRY).where(_col.job_id == job_id, _col.subject_ref.in_(refs)))
    return {row.subject_ref: BacklogEntry(*row) for row in rows}


async def due(conn: Connection, job_id: str, limit: int) -> list[BacklogEntry]:
    """Returns the entries that are due, those that have waited longest first."""
    query = (
        sa.select(*_ENTRY).where(*_in(job_id, EntryState.WAITING), _col.due_at <= now()).order_by(_col.due_at)
    )
    return [BacklogEntry(*row) for row in await conn.execute(query.limit(limit))]


async def refused(conn: Connection, job_id: str, limit: int) -> list[BacklogEntry]:
    """Returns the entries that the budget refused, most recent first."""
    query = sa.select(*_ENTRY).where(*_in(job_id, EntryState.OVER_BUDGET)).order_by(_col.due_at.desc())
    return [BacklogEntry(*row) for row in await conn.execute(query.limit(limit))]


async def started(conn: Connection, job_id: str) -> list[tuple[BacklogEntry, Evaluation]]:
    query = sa.select(*_ENTRY, *COLUMNS).join_from(backlog, evaluations, _ITS_EVALUATION)
    rows = await conn.execute(query.where(*_in(job_id, EntryState.STARTED)))
    return [(BacklogEntry(*row[: len(_ENTRY)]), Evaluation(*row[len(_ENTRY) :])) for row in rows]


async def counts(conn: Connection, job_id: str) -> BacklogCounts:
    by_state = sa.select(_col.state, sa.func.count()).where(_col.job_id == job_id).group_by(_col.state)
    found: dict[EntryState, int] = dict((await conn.execute(by_state)).all())
    awaiting = 0
    if EntryState.STARTED in found:
        state = sa.select(evaluations.c.state).where(_ITS_EVALUATION).scalar_subquery()
        count = sa.select(sa.func.count()).where(
            *_in(job_id, EntryState.STARTED), state == State.AWAITING_APPROVAL
        )
        awaiting = await conn.scalar(count) or 0
    running = found.get(EntryState.STARTED, 0) - awaiting
    return BacklogCounts(
        found.get(EntryState.WAITING, 0), running, awaiting, found.get(EntryState.OVER_BUDGET, 0)
    )


async def page(
    conn: Connection,
    job_ids: Collection[str],
    stages: Collection[Stage],
    after: tuple[str, str] | None,
    limit: int,
) -> list[tuple[BacklogEntry, Stage]]:
    """Lists the entries that `counts` counts at these stages."""
    stage = sa.case(
        (_col.state == EntryState.WAITING, Stage.WAITING.value),
        (_col.state == EntryState.OVER_BUDGET, Stage.OVER_BUDGET.value),
        (evaluations.c.state == State.AWAITING_APPROVAL, Stage.AWAITING_APPROVAL.value),
        else_=Stage.RUNNING.value,
    )
    query = sa.select(*_ENTRY, stage).outerjoin_from(backlog, evaluations, _ITS_EVALUATION)
    query = query.where(_col.job_id.in_(job_ids), stage.in_([each.value for each in stages]))
    if after:
        query = query.where(sa.tuple_(_col.job_id, _col.subject_ref) > after)
    rows = await conn.execute(query.order_by(_col.job_id, _col.subject_ref).limit(limit))
    return [(BacklogEntry(*row[:-1]), Stage(row[-1])) for row in rows]


async def count_waiting(conn: Connection, job_ids: Collection[str]) -> dict[str, int]:
    """Counts the waiting entries of each backlog that has any."""
    query = sa.select(_col.job_id, sa.func.count()).where(
        _col.job_id.in_(job_ids), _col.state == EntryState.WAITING
    )
    return dict((await conn.execute(query.group_by(_col.job_id))).all())


async def are_empty(conn: Connection, job_ids: Collection[str]) -> bool:
    return not await conn.scalar(sa.select(sa.exists().where(_col.job_id.in_(job_ids))))


def has_work(job_id: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """Matches a backlog that needs attention. It takes three index probes, however many entries wait."""
    return sa.or_(
        sa.exists().where(*_in(job_id, EntryState.WAITING), _col.due_at <= now()),
        sa.exists().where(*_in(job_id, EntryState.STARTED)),
        sa.exists().where(*_in(job_id, EntryState.OVER_BUDGET)),
    )


def _in(job_id: str | sa.ColumnElement[str], state: EntryState) -> tuple[sa.ColumnElement[bool], ...]:
    return (_col.job_id == job_id, _col.state == state)


def _row(entry: BacklogEntry) -> dict[str, object]:
    """`dataclasses.asdict` would copy each value, which takes longer than storing it."""
    return {name: getattr(entry, name) for name in BacklogEntry.__dataclass_fields__}
