"""Reads the subjects that `why` compares, and the attributes of their runs.

An attribute comes as one row for each value, with the keys that have it joined by commas. A row for each run
and attribute would be twenty times as many.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.experiments.experiment import Experiment
from engine.monitoring.summaries import minute_after, minute_of
from store.database import Connection
from store.monitoring import values
from store.monitoring.values import TallyFilter
from store.tables.evaluations import evaluations, result_parts
from store.tables.experiments import answers
from store.tables.ledger import ledger
from store.tables.scores import outside_scores
from store.tables.traces import run_metadata, runs
from store.traces import runs as run_queries
from store.traces.runs import RunFilter

RUN_COLUMNS = ("service", "environment", "agent_name", "status")
_OF_RUN = (
    runs.c.id.label("run"),
    *runs.c[("run_id", "session_key", "content_erased", *RUN_COLUMNS)],
    sa.type_coerce(runs.c.step_values, sa.Text).label("step_values"),
)
_PROVENANCE = sa.type_coerce(evaluations.c.provenance, sa.Text)
_Fetched = sa.Result[*tuple[Any, ...]]
_part = result_parts.c


@dataclass(frozen=True)
class StoredSide:
    """Results that are fetched and not yet decoded, so that the caller can do that off the event loop."""

    subjects: _Fetched
    metadata: _Fetched
    """Name, value and runs."""
    choices: _Fetched
    """Classifier, version, choice and `classified` keys, oldest version first. No choice is null."""
    criteria: _Fetched | None
    """Criterion, and the evaluations that fail it."""


@dataclass(frozen=True)
class Window:
    selection: TallyFilter
    since: datetime
    until: datetime

    @property
    def filters(self) -> TallyFilter:
        """Widened to whole minutes."""
        return replace(self.selection, since=minute_of(self.since), until=minute_after(self.until))

    def ending_at(self, until: datetime) -> "Window":
        return Window(self.selection, until - (self.until - self.since), until)


async def count_subjects(conn: Connection, project_id: str, window: Window) -> int:
    return (
        await conn.scalar(sa.select(sa.func.count()).select_from(_rows(project_id, window).subquery())) or 0
    )


async def count_runs(conn: Connection, project_id: str, window: Window) -> int:
    arrived = RunFilter(
        since=window.since, until=window.until, where=window.selection.where, experiment_run=False
    )
    query = sa.select(sa.func.count()).where(runs.c.project_id == project_id, runs.c.step_count > 0)
    return await conn.scalar(query.where(~runs.c.evaluation_call, *run_queries.conditions(arrived))) or 0


async def of_window(
    conn: Connection, project_id: str, window: Window, one_in: int, threshold: float | None
) -> StoredSide:
    """Reads one run in `one_in`. `threshold` is the judge's pass threshold, and None for any other source."""
    filters = window.filters
    query = _rows(project_id, window).add_columns(*_OF_RUN, runs.c.id.label("classified"))
    if filters.outside:
        query = query.add_columns(outside_scores.c.subject_ref, outside_scores.c.serial.label("evaluation"))
    else:
        query = query.join(evaluations, evaluations.c.serial == ledger.c.evaluation)
        query = query.add_columns(evaluations.c.subject_ref, ledger.c.evaluation)
    if one_in > 1:
        # Scrambled first, since traffic may come in a fixed rotation.
        key = sa.func.coalesce(runs.c.id, query.selected_columns.evaluation) % 1_000_003
        query = query.where((key * key % 1_000_003 + key) % 1009 % one_in == 0)
    other = ledger.alias()
    choices = (
        sa.select(*other.c["evaluator_id", "version"], _part.name, _joined(other.c.run))
        .outerjoin_from(other, result_parts, _part.evaluation == other.c.evaluation)
        .where(other.c.counted == sa.true(), other.c.project_id == project_id)
        .where(other.c.label == Label.CLASSIFIED.value, other.c.subject_kind == SubjectKind.RUN)
    )
    if filters.outside:
        choices = choices.where(other.c.run.in_(sa.select(query.subquery().c.run)))
    else:
        choices = choices.where(other.c.minute >= filters.minutes[0], other.c.minute < filters.minutes[1])
    return await _read(conn, query, choices, threshold)


async def of_experiment(
    conn: Connection, experiment: Experiment, evaluator_id: str, part: str | None, threshold: float | None
) -> StoredSide:
    """Reads every answer. With `part`, a row's `part_score` is that of the criterion or choice."""
    own = evaluations.c
    of_answer = sa.and_(
        own.project_id == experiment.project_id,
        own.subject_ref == answers.c.subject_ref,
        own.subject_kind == SubjectKind.DATASET_ITEM,
    )
    query = (
        sa.select(*answers.c["item_id", "subject_ref", "stage"], answers.c.serial.label("classified"))
        .add_columns(*own["state", "score", "label", "evidence_cut"], own.serial.label("evaluation"))
        .add_columns(_part.score.label("part_score"), *_OF_RUN)
        .outerjoin_from(answers, evaluations, of_answer & (own.evaluator_id == evaluator_id))
        .outerjoin(result_parts, (_part.evaluation == own.serial) & (_part.name == (part or "")))
        .outerjoin(runs, (runs.c.project_id == experiment.project_id) & (runs.c.run_id == answers.c.run_id))
        .where(answers.c.experiment == experiment.serial)
    )
    classifiers = [each.evaluator_id for each in experiment.evaluators if each.choices and not each.pairwise]
    choices = (
        sa.select(*own["evaluator_id", "version"], _part.name, _joined(answers.c.serial))
        .join_from(answers, evaluations, of_answer)
        .outerjoin(result_parts, _part.evaluation == own.serial)
        .where(answers.c.experiment == experiment.serial, own.evaluator_id.in_(classifiers))
        .where(own.label == Label.CLASSIFIED.value)
    )
    return await _read(conn, query, choices, threshold)


def _rows(project_id: str, window: Window) -> sa.Select[Any]:
    """A minute that a bound falls inside is split by when each run, or outside score, arrived."""
    query = values.rows(project_id, window.filters)
    minute = query.selected_columns.minute
    arrived = (outside_scores if window.selection.outside else runs).c.received_at
    if (first := minute_of(window.since)) != minute_after(window.since):
        query = query.where((minute > first) | (arrived >= window.since))
    if (last := minute_of(window.until)) != minute_after(window.until):
        query = query.where((minute < last) | (arrived < window.until))
    return query


async def _read(
    conn: Connection, query: sa.Select[Any], choices: sa.Select[Any], threshold: float | None
) -> StoredSide:
    keys, of_run = query.subquery().c, run_metadata.c
    metadata = (
        sa.select(of_run.name, of_run.value, _joined(of_run.run))
        .where(of_run.run.in_(sa.select(keys.run)))
        .group_by(of_run.name, of_run.value)
    )
    by_choice = list(choices.selected_columns)[:3]
    criteria = None
    if threshold is not None:
        # The margin is that of `label_for`, which rounds to nine places.
        failing = _joined(sa.case((_part.score < threshold - 5e-10, _part.evaluation)))
        of_results = _part.evaluation.in_(sa.select(keys.evaluation))
        criteria = await conn.execute(sa.select(_part.name, failing).where(of_results).group_by(_part.name))
    return StoredSide(
        await conn.execute(
            query.add_columns((sa.null() if threshold is None else _PROVENANCE).label("provenance"))
        ),
        await conn.execute(metadata),
        await conn.execute(choices.group_by(*by_choice).order_by(*by_choice[:2])),
        criteria,
    )


def _joined(key: sa.ColumnElement[Any]) -> sa.ColumnElement[str]:
    return sa.func.aggregate_strings(sa.cast(key, sa.Text), ",")
