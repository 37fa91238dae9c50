"""Listing and counting a project's evaluations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import UNLISTED, Origin
from engine.evaluations.outcomes import Label, State
from engine.evaluations.subjects import SubjectKind
from store.database import Connection
from store.evaluations.evaluations import COLUMNS
from store.monitoring import counted
from store.monitoring.counted import Counted
from store.tables.evaluations import evaluations
from store.tables.tenancy import charges
from store.tables.traces import runs
from store.traces import runs as run_queries
from store.traces.runs import RunFilter

_col = evaluations.c
_FEW = 1000
_SELECTIVE_FILTERS = ("subject_ref", "run_id", "evaluator_id", "label")
_EXACT_FILTERS = (*_SELECTIVE_FILTERS, "state", "version", "subject_kind", "origin", "job_id")

OF_ITS_RUN = sa.and_(runs.c.project_id == _col.project_id, runs.c.run_id == _col.run_id)
"""Joins `runs` to `evaluations`."""


@dataclass(frozen=True)
class EvaluationFilter:
    state: State | None = None
    evaluator_id: str | None = None
    version: int | None = None
    subject_ref: str | None = None
    run_id: str | None = None
    label: Label | None = None
    origin: Origin | None = None
    """With none, every origin but trials, simulations and jobs."""
    job_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """With `since`, bounds on when the evaluation was first asked for."""
    of_runs: RunFilter | None = None
    subject_kind: SubjectKind | None = None
    counted: Counted | None = None
    """Only those that a summary counts. `state` and `label` then go by what it counts them as."""
    charged_on: date | None = None
    """Only those that count against that day's budget, whatever their origin."""


def conditions(project_id: str, filters: EvaluationFilter) -> list[sa.ColumnElement[bool]]:
    if filters.counted:
        # A summary goes by the last run of a session, which the session's evaluation does not name.
        rest = replace(filters, state=None, label=None, of_runs=None, counted=None)
        return [
            *conditions(project_id, rest),
            _col.serial.in_(_counted(project_id, filters, filters.counted)),
        ]
    found = [_col.project_id == project_id]
    found += [_col[name] == value for name in _EXACT_FILTERS if (value := getattr(filters, name)) is not None]
    if filters.charged_on:
        found.append(_charged(project_id, filters.charged_on))
    elif filters.origin is None:
        found.append(_col.origin.not_in(UNLISTED))
    if filters.since:
        found.append(_col.created_at >= filters.since)
    if filters.until:
        found.append(_col.created_at < filters.until)
    if filters.of_runs and (of_runs := run_queries.conditions(filters.of_runs)):
        found.append(sa.exists().where(OF_ITS_RUN, *of_runs).correlate(evaluations))
    return found


async def newest(
    conn: Connection, project_id: str, filters: EvaluationFilter, before: int | None, limit: int
) -> list[Evaluation]:
    query = (
        sa.select(*COLUMNS).where(*conditions(project_id, filters)).order_by(_col.serial.desc()).limit(limit)
    )
    if (few := await _few_candidates(conn, project_id, filters)) is not None:
        query = query.where(_col.serial.in_(few))
    rows = await conn.execute(query if before is None else query.where(_col.serial < before))
    return [Evaluation(*row) for row in rows]


async def count_running(conn: Connection, project_id: str) -> int:
    running = conditions(project_id, EvaluationFilter(State.RUNNING))
    return await conn.scalar(sa.select(sa.func.count()).where(*running)) or 0


async def count_by_state(conn: Connection, project_id: str, filters: EvaluationFilter) -> dict[State, int]:
    query = sa.select(_col.state, sa.func.count()).where(*conditions(project_id, filters))
    return dict((await conn.execute(query.group_by(_col.state))).all())


async def current_of(
    conn: Connection, project_id: str, kind: SubjectKind, refs: Collection[str]
) -> list[Evaluation]:
    """Returns, for each subject and evaluator, the newest evaluation by the highest version."""
    query = sa.select(*COLUMNS).where(
        _col.project_id == project_id,
        _col.subject_ref.in_(refs),
        _col.subject_kind == kind,
        _col.origin.not_in(UNLISTED),
        ~_col.superseded,
    )
    rows = await conn.execute(query.order_by(_col.evaluator_id, _col.version, _col.serial))
    newest = {(row.subject_ref, row.evaluator_id): row for row in rows}
    return [Evaluation(*row) for row in newest.values()]


def _charged(project_id: str, day: date) -> sa.ColumnElement[bool]:
    own = sa.select(charges.c.evaluation_id).filter_by(project_id=project_id, day=day)
    return _col.evaluation_id.in_(own.where(charges.c.units > 0))


def _counted(project_id: str, filters: EvaluationFilter, window: Counted) -> sa.Select[int]:
    series = {name: getattr(filters, name) for name in ("evaluator_id", "version", "subject_kind")}
    where = filters.of_runs.where if filters.of_runs else {}
    return counted.evaluations(project_id, window, filters.state, filters.label, **series, where=where)


async def _few_candidates(
    conn: Connection, project_id: str, filters: EvaluationFilter
) -> Sequence[int] | None:
    """Returns the serials that pass one of the filters, if few rows pass it.

    A list walks back from the newest until its page is full. That is quick for a filter that many rows pass,
    but reads the whole project for one that few do, and SQLite cannot tell the two apart.
    """
    if filters.counted:
        serials = (await conn.scalars(_counted(project_id, filters, filters.counted).limit(_FEW + 1))).all()
        return serials if len(serials) <= _FEW else None
    given = {name: getattr(filters, name) for name in _SELECTIVE_FILTERS}
    candidates = [_col[name] == value for name, value in given.items() if value is not None]
    if filters.charged_on:
        candidates.append(_charged(project_id, filters.charged_on))
    if filters.since:
        candidates.append(_col.created_at >= filters.since)
    if filters.of_runs and (of_runs := run_queries.conditions(filters.of_runs)):
        query = sa.select(runs.c.run_id).where(runs.c.project_id == project_id, *of_runs).limit(_FEW + 1)
        if len(run_ids := (await conn.scalars(query)).all()) <= _FEW:
            candidates.insert(0, _col.run_id.in_(run_ids))
    for each in candidates:
        passing = sa.select(_col.serial).where(_col.project_id == project_id, each).limit(_FEW + 1)
        if len(serials := (await conn.scalars(passing)).all()) <= _FEW:
            return serials
    return None
