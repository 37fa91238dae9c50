"""Pairs a version's verdicts on runs with what became of those runs."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.scores.conditions import ScoreSource, Wanted
from store.calibration.verdicts import Population
from store.database import Connection
from store.evaluations.lists import OF_ITS_RUN
from store.scores import conditions
from store.tables.evaluations import evaluations
from store.tables.traces import runs


class Paired(NamedTuple):
    run_id: str
    evaluation_id: str
    judge_passed: bool
    outcome_good: bool
    scored_at: datetime


async def counts(
    conn: Connection, population: Population, outcome: ScoreSource, good: Wanted
) -> dict[tuple[bool | None, bool], int]:
    """Counts verdicts by whether the outcome was good and the judge passed. None is for no outcome."""
    rows = _verdicts(population, outcome, good).c
    query = sa.select(rows.outcome_good, rows.judge_passed, sa.func.count()).group_by(
        *rows["outcome_good", "judge_passed"]
    )
    return {(was_good, passed): count for was_good, passed, count in await conn.execute(query)}


async def disagreements(
    conn: Connection, population: Population, outcome: ScoreSource, good: Wanted, limit: int
) -> list[Paired]:
    rows = _verdicts(population, outcome, good).c
    query = sa.select(*rows[Paired._fields]).where(rows.judge_passed != rows.outcome_good)
    return [Paired(*row) for row in await conn.execute(query.order_by(rows.scored_at.desc()).limit(limit))]


def _verdicts(population: Population, outcome: ScoreSource, good: Wanted) -> sa.Subquery:
    own = evaluations.c
    was_good: sa.ColumnElement[Any] = sa.case(
        (conditions.current(outcome).is_not(None), conditions.matches(outcome, good))
    )
    query = sa.select(
        own.run_id,
        own.evaluation_id,
        (own.label == Label.PASS.value).label("judge_passed"),
        sa.type_coerce(was_good, sa.Boolean).label("outcome_good"),
        own.finished_at.label("scored_at"),
    ).join_from(evaluations, runs, OF_ITS_RUN)
    return query.where(
        *population.counted, own.subject_kind == SubjectKind.RUN, ~runs.c.experiment_run
    ).subquery()
