"""Queries that pair a version's verdicts with reviewers' labels.

The verdicts that *count* are the current, full results on runs, steps and sessions, except on a subject
that shares a run with one of the version's examples, or with a random label that it was drafted from.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from engine.calibration.choices import ChoicePair
from engine.calibration.labels import Chosen
from engine.calibration.memory import Example
from engine.evaluations.outcomes import Label, State
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from store.calibration.labels import is_current
from store.database import Connection
from store.evaluations import lists
from store.evaluations.lists import EvaluationFilter
from store.improvement.drafted_from import DraftedFrom
from store.tables.calibration import labels
from store.tables.evaluations import evaluations

_eval = evaluations.c
PASSED = _eval.label == Label.PASS.value


@dataclass(frozen=True)
class Population:
    """The evaluations of one version that are compared with labels."""

    version: Version
    examples: Sequence[Example]
    filters: EvaluationFilter = field(default_factory=EvaluationFilter)
    drafted_from: DraftedFrom | None = None

    @property
    def scored(self) -> list[sa.ColumnElement[bool]]:
        """The results that a random sample may be drawn from, including those on the version's examples.

        A draft's hand-picked subjects stay, since a later draw of one is as random as any other.
        """
        return [*self.results, ~self.drafted_from.drawn()] if self.drafted_from else self.results

    @property
    def results(self) -> list[sa.ColumnElement[bool]]:
        """The conditions for current, full results."""
        version = self.version
        own = replace(
            self.filters, state=State.SCORED, evaluator_id=version.evaluator_id, version=version.version
        )
        return [
            *lists.conditions(version.project_id, own),
            _eval.subject_kind != SubjectKind.DATASET_ITEM,
            ~_eval.superseded,
            ~_eval.narrowed,
        ]

    @property
    def has_seen(self) -> sa.ColumnElement[bool]:
        """The condition that a subject is one of the version's examples, or shares a run with one."""
        names = [example.subject for example in self.examples]
        return sa.case(
            (_eval.run_id.is_(None), _eval.subject_ref.in_([name.ref for name in names if not name.run_id])),
            else_=_eval.run_id.in_([name.run_id for name in names if name.run_id]),
        )

    @property
    def counted(self) -> list[sa.ColumnElement[bool]]:
        return [*self.scored, ~self.has_seen]


class Pair(NamedTuple):
    label_id: str
    evaluation_id: str
    reviewer_passed: bool
    judge_passed: bool
    chosen: Chosen
    is_example: bool
    is_drafted_from: bool

    @property
    def counts(self) -> bool:
        return not (self.is_example or self.is_drafted_from)


class LabelledChoices(NamedTuple):
    label_id: str
    evaluation_id: str
    picked: ChoicePair
    chosen: Chosen


def same_subject(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return sa.and_(*(table.c[name] == _eval[name] for name in ("project_id", "subject_ref", "subject_kind")))


async def pairs(conn: Connection, population: Population, chosen: Chosen | None = None) -> list[Pair]:
    """Returns each current label that has a verdict, newest first."""
    c, drafted = labels.c, population.drafted_from
    query = (
        sa.select(c.label_id, _eval.evaluation_id, c.passed, PASSED, c.chosen, population.has_seen)
        .add_columns(drafted.any_label if drafted else sa.false())
        .select_from(labels.join(evaluations, same_subject(labels)))
        .where(*_labelled(population, chosen), c.choices.is_(None))
    )
    return [Pair(*row) for row in await conn.execute(query.order_by(c.serial.desc()))]


async def choice_pairs(
    conn: Connection, population: Population, chosen: Chosen | None
) -> list[LabelledChoices]:
    """The same for labels that have choices."""
    c = labels.c
    query = (
        sa.select(c.label_id, _eval.evaluation_id, c.choices, _eval.outcome, c.chosen)
        .select_from(labels.join(evaluations, same_subject(labels)))
        .where(*_labelled(population, chosen), c.choices.is_not(None))
    )
    return [
        LabelledChoices(
            label_id, evaluation_id, ChoicePair(frozenset(choices), frozenset(result.choices)), how
        )
        for label_id, evaluation_id, choices, result, how in await conn.execute(
            query.order_by(c.serial.desc())
        )
    ]


def _labelled(population: Population, chosen: Chosen | None) -> list[sa.ColumnElement[bool]]:
    return [labels.c.metric_name == population.version.metric_name, is_current(chosen), *population.results]


async def current_labels(conn: Connection, version: Version, chosen: Chosen | None) -> int:
    query = sa.select(sa.func.count()).select_from(labels)
    query = query.filter_by(project_id=version.project_id, metric_name=version.metric_name)
    return await conn.scalar(query.where(is_current(chosen))) or 0


async def tally(conn: Connection, population: Population, after: datetime | None) -> tuple[int, int, int]:
    """Returns how many verdicts count, how many of them pass, and how many came after a time."""
    later = _eval.finished_at > after if after else sa.true()
    query = sa.select(sa.func.count(), sa.func.count().filter(PASSED), sa.func.count().filter(later))
    scored, passes, since = (await conn.execute(query.where(*population.counted))).one()
    return scored, passes, since
