"""Writes the *ledger*, which gets one *entry* for each execution, in the transaction that ends it.

An evaluation's own row is overwritten when it is executed again, and an entry is not. Summaries and the
export therefore read entries. Writers only insert here, so they share no row and never wait on each other.
"""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import UNLISTED, Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import SubjectKind
from store.bulk import among
from store.database import Connection, take_lock
from store.monitoring.tallies import LOCK
from store.tables.evaluations import evaluations
from store.tables.ledger import UNPLACED, ledger
from store.tables.traces import runs

_eval = evaluations.c
_COPIED = (
    *("project_id", "evaluator_id", "version", "subject_kind", "origin", "job_id", "narrowed"),
    *("state", "score", "label", "cost_nanos", "evidence_cut", "started_at", "finished_at"),
)


def _subject_run_key() -> sa.ColumnElement[int]:
    other = runs.alias("other").c
    in_project = sa.select(other.id).where(other.project_id == _eval.project_id).correlate(evaluations)
    # Adding zero keeps the planner on the session's index, and off a walk of the whole project by id.
    last = sa.func.max(other.id + 0)
    last_of_session = in_project.with_only_columns(sa.func.coalesce(last.filter(~other.experiment_run), last))
    return sa.case(
        (
            _eval.subject_kind == SubjectKind.SESSION,
            last_of_session.where(other.session_key == _eval.subject_ref).scalar_subquery(),
        ),
        else_=in_project.where(other.run_id == _eval.run_id).scalar_subquery(),
    )


def _is_counted() -> sa.ColumnElement[bool]:
    """Whether summaries count an entry. A refresh that yields no score leaves the old result counted."""
    earlier = evaluations.alias("earlier").c
    same = ("project_id", "subject_ref", "subject_kind", "evaluator_id", "version")
    has_result = sa.exists().where(
        *(earlier[name] == _eval[name] for name in same), earlier.label.is_not(None), ~earlier.narrowed
    )
    # A CASE, since SQLite works out every side of an OR that is a value.
    first_or_scored = (_eval.state == State.SCORED) | (_eval.generation == 1)
    is_current = sa.case((first_or_scored, sa.true()), else_=~has_result.correlate(evaluations))
    marked = sa.select(runs.c.experiment_run).where(runs.c.id == _subject_run_key()).correlate(evaluations)
    of_production = marked.scalar_subquery().is_not(sa.true())
    return sa.and_(~_eval.narrowed, _eval.origin != Origin.EXPERIMENT, of_production, is_current)


def _build_insert(named: sa.ColumnElement[bool]) -> sa.Insert:
    # Given a join, PostgreSQL reads every run for each page of a backfill.
    received_at = sa.select(runs.c.received_at).where(runs.c.id == _subject_run_key()).correlate(evaluations)
    arrived_at = sa.func.coalesce(received_at.scalar_subquery(), _eval.finished_at)
    values = {
        **{name: _eval[name] for name in _COPIED},
        "evaluation": _eval.serial,
        "execution": _eval.executions,
        "unscored": sa.case((_eval.state != State.SCORED, _eval.outcome)),
        "run": _subject_run_key(),
        # In microseconds, since PostgreSQL's cast would round 59.6 seconds up into the next minute.
        "minute": sa.cast(sa.extract("epoch", arrived_at) * 10**6, sa.BigInteger) // (60 * 10**6),
        "counted": _is_counted(),
        "tallied": sa.false(),
    }
    entered = sa.select(ledger.c.id).where(
        ledger.c.evaluation == _eval.serial, ledger.c.execution == _eval.executions
    )
    ended = (
        sa.select(*values.values())
        .where(named, _eval.finished_at.is_not(None))
        .where(*(_eval.origin != origin for origin in UNLISTED))
        .where(entered.correlate(evaluations).scalar_subquery().is_(None))
    )
    return ledger.insert().from_select(list(values), ended.order_by(_eval.serial))


_INSERT_ONE = _build_insert(_eval.evaluation_id == sa.bindparam("ended"))


async def add_entry(conn: Connection, locked: Evaluation) -> None:
    await conn.execute(_INSERT_ONE, {"ended": locked.evaluation_id})
    if locked.executions > 1:
        await _discount_retried(conn, _eval.serial == locked.serial)


async def add_entries(conn: Connection, evaluation_ids: Collection[str]) -> None:
    """Adds entries for these evaluations, whose rows must be locked. It skips unfinished and entered ones."""
    named = among(conn, _eval.evaluation_id, evaluation_ids)
    await conn.execute(_build_insert(named))
    await _discount_retried(conn, named)


async def _discount_retried(conn: Connection, named: sa.ColumnElement[bool]) -> None:
    """Stops counting the earlier executions of those whose latest one is counted."""
    is_latest = (ledger.c.evaluation == _eval.serial) & (ledger.c.execution == _eval.executions)
    is_counted = sa.select(ledger.c.counted).where(is_latest).scalar_subquery()
    query = sa.select(_eval.serial).where(named, _eval.executions > 1, is_counted.is_(True))
    if retried := list(await conn.scalars(query)):
        latest = sa.select(_eval.executions).where(_eval.serial == ledger.c.evaluation).scalar_subquery()
        await _stop_counting(conn, ledger.c.evaluation.in_(retried), ledger.c.execution < latest)


async def discount_superseded(conn: Connection, serials: list[int]) -> None:
    await _stop_counting(conn, ledger.c.evaluation.in_(serials))


async def _stop_counting(conn: Connection, *conditions: sa.ColumnElement[bool]) -> None:
    await conn.execute(ledger.update().where(*conditions).values(counted=False))


async def oldest_before(conn: Connection, cutoff: datetime, limit: int) -> list[int]:
    """Returns the entries that may be deleted among the first `limit`, which are about the oldest."""
    own, other = ledger.c, ledger.alias("other").c
    placed = sa.select(sa.func.max(other.position)).where(other.position.is_not(None))
    last = placed.where(other.project_id == own.project_id).scalar_subquery()
    # The next export position follows from the project's last, so that entry stays.
    first = sa.select(own.id, own.finished_at).where(
        UNPLACED | (own.position < last), own.counted == own.tallied
    )
    return [key for key, ended in await conn.execute(first.order_by(own.id).limit(limit)) if ended < cutoff]


async def delete(conn: Connection, ids: list[int]) -> None:
    """Deletes entries. The tallies go on counting them."""
    await take_lock(conn, LOCK)
    await conn.execute(ledger.delete().where(ledger.c.id.in_(ids), ledger.c.counted == ledger.c.tallied))
