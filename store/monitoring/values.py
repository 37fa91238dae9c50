"""The rows that a summary adds up when tallies cannot answer it, in one shape whatever their source.

They are the ledger's counted entries, or one criterion or choice of those, or current outside scores.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from engine.evaluations.outcomes import Label, State
from engine.evaluations.subjects import SubjectKind
from engine.monitoring.summaries import Part
from engine.scores.outside import ValueType
from store.scores.outside import IS_CURRENT
from store.tables.evaluations import result_parts
from store.tables.ledger import COUNTED, ledger
from store.tables.scores import outside_scores
from store.tables.traces import runs
from store.traces import runs as run_queries
from store.traces.runs import RunFilter

SERIES = ("evaluator_id", "version", "subject_kind")
_END_OF_TIME = 60 * 30_000_000
_SHARED = (*SERIES, "minute", "state", "evidence_cut")


@dataclass(frozen=True)
class TallyFilter:
    evaluator_id: str | None = None
    """With `outside`, the score's name."""
    version: int | None = None
    subject_kind: SubjectKind | None = None
    since: int | None = None
    until: int | None = None
    """Like `since`, in minutes since 1970. `until` is the first minute that is left out."""
    where: Mapping[str, str] = field(default_factory=dict)
    part: Part | None = None
    outside: tuple[ValueType, ...] = ()
    """Read outside scores of these types, and no evaluations. Their series have the version 0."""

    @property
    def needs_rows(self) -> bool:
        """Whether tallies cannot answer it."""
        return bool(self.where or self.part or self.outside)

    @property
    def minutes(self) -> tuple[int, int]:
        until = _END_OF_TIME if self.until is None else self.until
        return min(max(self.since or 0, 0), _END_OF_TIME), min(max(until, 0), _END_OF_TIME)


def within(
    table: sa.Table, project_id: str, filters: TallyFilter, since: int, until: int
) -> list[sa.ColumnElement[bool]]:
    named = [table.c[name] == value for name in SERIES if (value := getattr(filters, name)) is not None]
    return [table.c.project_id == project_id, table.c.minute >= since, table.c.minute < until, *named]


def selected(project_id: str, filters: TallyFilter, group_by: str | None = None) -> sa.Subquery:
    """Rows with a series, `minute`, `state`, `label`, `score` and `evidence_cut`, and `value` if grouped."""
    query = rows(project_id, filters)
    return (run_queries.with_slice(query, group_by) if group_by else query).subquery()


def rows(project_id: str, filters: TallyFilter) -> sa.Select[Any]:
    """The query for those rows. It joins `runs`, so a caller may add a run's columns."""
    return _outside(project_id, filters) if filters.outside else _entries(project_id, filters)


def by_part(project_id: str, filters: TallyFilter, pass_threshold: float) -> sa.Subquery:
    """The same rows, one for each criterion, choice or word that a subject has. `value` is its name."""
    if filters.outside:
        return _outside(project_id, filters).add_columns(outside_scores.c.word.label("value")).subquery()
    part = result_parts.c
    query = _of_runs(_counted(project_id, filters, *_as_result(part.score, pass_threshold)), filters)
    has_part = (part.evaluation == ledger.c.evaluation) & (ledger.c.state == State.SCORED)
    return query.join(result_parts, has_part).add_columns(part.name.label("value")).subquery()


def _entries(project_id: str, filters: TallyFilter) -> sa.Select[Any]:
    if (part := filters.part) is None:
        return _of_runs(_counted(project_id, filters, ledger.c.score, ledger.c.label), filters)
    # Only a choice that was not picked has no row.
    score = sa.case((ledger.c.state == State.SCORED, sa.func.coalesce(result_parts.c.score, 0.0)))
    query = _counted(project_id, filters, *_as_result(score, part.pass_threshold))
    its_own = (result_parts.c.evaluation == ledger.c.evaluation) & (result_parts.c.name == part.name)
    return _of_runs(query.outerjoin(result_parts, its_own), filters)


def _counted(project_id: str, filters: TallyFilter, *measures: sa.ColumnElement[Any]) -> sa.Select[Any]:
    query = sa.select(*ledger.c[_SHARED], *measures).outerjoin_from(ledger, runs, runs.c.id == ledger.c.run)
    return query.where(COUNTED, *within(ledger, project_id, filters, *filters.minutes))


def _of_runs(query: sa.Select[Any], filters: TallyFilter) -> sa.Select[Any]:
    return query.where(*run_queries.conditions(RunFilter(where=filters.where)))


def _as_result(score: sa.ColumnElement[Any], pass_threshold: float) -> list[sa.ColumnElement[Any]]:
    # The margin is that of `label_for`, which rounds to nine places.
    label = sa.case(
        (score >= pass_threshold - 5e-10, Label.PASS.value), (score.is_not(None), Label.FAIL.value)
    )
    return [score.label("score"), label.label("label")]


def _outside(project_id: str, filters: TallyFilter) -> sa.Select[Any]:
    own, (since, until) = outside_scores.c, filters.minutes
    if filters.part:
        measures = _as_result(sa.case((own.word == filters.part.name, 1.0), else_=0.0), 1)
    elif filters.outside == (ValueType.BOOLEAN,):
        measures = _as_result(own.number, 1)
    else:
        measures = [own.number.label("score"), sa.cast(sa.null(), sa.Text).label("label")]
    columns: list[sa.ColumnElement[Any]] = [
        own.name.label("evaluator_id"),
        sa.literal_column("0").label("version"),
        *own["subject_kind", "minute"],
        sa.literal(State.SCORED.value).label("state"),
        sa.false().label("evidence_cut"),
        *measures,
    ]
    query = sa.select(*columns).outerjoin_from(outside_scores, runs, runs.c.id == _scored_run_key())
    named = {"name": filters.evaluator_id, "subject_kind": filters.subject_kind}
    return _of_runs(query, filters).where(
        *(own[column] == value for column, value in named.items() if value is not None),
        own.project_id == project_id,
        own.minute >= since,
        own.minute < until,
        own.value_type.in_(filters.outside),
        runs.c.experiment_run.is_not(sa.true()),
        IS_CURRENT,
    )


def _scored_run_key() -> sa.ColumnElement[int]:
    """`runs.id` of an outside score's run, or of its session's last. Null while no trace has arrived."""
    own, other = outside_scores.c, runs.alias("scored").c
    # Adding zero keeps the planner on the index of the key, and off a walk of the whole project by id.
    last = (
        sa.select(sa.func.max(other.id + 0))
        .where(other.project_id == own.project_id)
        .correlate(outside_scores)
    )
    of_session = last.where(other.session_key == own.subject_ref, ~other.experiment_run).scalar_subquery()
    return sa.case(
        (own.run_id.is_(None), of_session), else_=last.where(other.run_id == own.run_id).scalar_subquery()
    )
