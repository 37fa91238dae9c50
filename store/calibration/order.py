"""Queries for the shuffled order that a metric's review queues share. See `engine.calibration.sample`.

A subject's *key* in the order is an evaluation id, which is a hash. It is that of the first version that had
both scored the subject and opened a queue, so no later version or queue moves it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from engine.calibration.correction import MIN_LABELS
from engine.calibration.sample import Order, Overlap, Place, order_for
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from store.calibration.verdicts import PASSED, Population, same_subject
from store.columns import UtcDateTime
from store.database import Connection
from store.evaluations.lists import OF_ITS_RUN, EvaluationFilter
from store.evaluators import evaluators
from store.tables.calibration import labels, review_draws
from store.tables.evaluations import evaluations, evaluator_versions
from store.tables.traces import runs

_eval, _draw = evaluations.c, review_draws.c
_other = evaluations.alias("other")
_ANSWER = labels.c.label_id == _draw.label_id


@dataclass(frozen=True)
class ReviewQueue:
    version: Version
    opened_at: datetime
    last_drawn_at: datetime
    order: Order = Order.SHARED


@dataclass(frozen=True)
class Shuffle:
    """The order of one version's subjects, and the queues whose answers may count for it."""

    population: Population
    queues: Sequence[ReviewQueue]

    @property
    def key(self) -> sa.ColumnElement[Any]:
        shared = [each for each in self.queues if each.order is not Order.RESHUFFLED]
        if all(_same(each.version, self.population.version) for each in shared):
            return _eval.evaluation_id
        opened = sa.case(*((_of(_other, q.version), sa.literal(q.opened_at, UtcDateTime)) for q in shared))
        since = sa.case((_other.c.created_at > opened, _other.c.created_at), else_=opened)
        first = sa.select(_other.c.evaluation_id).where(same_subject(_other), opened.is_not(None))
        first = first.order_by(since, _other.c.serial).limit(1).correlate(evaluations)
        return sa.func.coalesce(first.scalar_subquery(), _eval.evaluation_id)

    @property
    def taken(self) -> sa.ColumnElement[bool]:
        """The condition that a draw is the version's own, or has been labelled or skipped."""
        answered = _draw.label_id.is_not(None) | _draw.skipped
        return _of(review_draws, self.population.version) | (in_queues(self.queues) & answered)

    @property
    def undrawn(self) -> list[sa.ColumnElement[bool]]:
        """The conditions for the subjects that the version's queue may draw."""
        readable = sa.exists().where(OF_ITS_RUN, ~runs.c.content_erased).correlate(evaluations)
        return [
            *self.population.counted,
            ~sa.exists().where(same_subject(review_draws), self.taken).correlate(evaluations),
            _eval.run_id.is_(None) | readable,
        ]


async def queues_of(conn: Connection, version: Version) -> list[ReviewQueue]:
    """Returns the metric's queues that ask what this version's asks: pass or fail, or choices."""
    query = (
        sa.select(_draw.evaluator_id, _draw.version, sa.func.min(_draw.drawn_at), sa.func.max(_draw.drawn_at))
        .select_from(review_draws.join(evaluator_versions))
        .where(_draw.project_id == version.project_id)
        .where(evaluator_versions.c.metric_name == version.metric_name)
        .group_by(_draw.evaluator_id, _draw.version)
    )
    found = []
    for name, number, first, last in (await conn.execute(query)).all():
        other = await evaluators.find_version(conn, version.project_id, name, number)
        if other and bool(other.config.categories) == bool(version.config.categories):
            found.append(ReviewQueue(other, first, last))
    return found


def in_queues(queues: Sequence[ReviewQueue], draws: sa.FromClause = review_draws) -> sa.ColumnElement[bool]:
    return sa.or_(sa.false(), *(_of(draws, each.version) for each in queues))


async def shuffle_of(conn: Connection, population: Population) -> Shuffle:
    queues = await queues_of(conn, population.version)
    others = [each for each in queues if not _same(each.version, population.version)]
    checked = [each for each in queues if _same(each.version, population.version)]
    for queue in others:
        overlap = await _overlap(conn, replace(population, filters=EvaluationFilter()), queue, others)
        checked.append(replace(queue, order=order_for(overlap)))
    return Shuffle(population, checked)


async def places(conn: Connection, shuffle: Shuffle) -> list[Place]:
    """Returns, in order, the version's drawn subjects and as many undrawn ones as can affect the sample."""
    population, key = shuffle.population, shuffle.key.label("key")
    own, has_label = _of(review_draws, population.version), _draw.label_id.is_not(None)
    query = (
        sa.select(key, PASSED, _eval.finished_at, labels.c.passed, _draw.skipped)
        .add_columns(sa.case((own, _draw.drawn_at)), population.has_seen)
        .select_from(review_draws.join(evaluations, same_subject(review_draws)).outerjoin(labels, _ANSWER))
        .where(*population.scored, shuffle.taken, ~_only_for_its_label(shuffle))
        # Of a subject's draws the last row stands: a label before a skip, then the own, then the first.
        .order_by(has_label, _draw.skipped, own, _draw.serial.desc())
    )
    found = {row[0]: Place(*row[1:]) for row in await conn.execute(query)}
    if any(not place.drawn_at for place in found.values()):
        undrawn = sa.select(key, PASSED, _eval.finished_at).where(*shuffle.undrawn).order_by(key)
        queries = [undrawn.limit(len(found) + 2 * MIN_LABELS)]
        if opened := min((place.drawn_at for place in found.values() if place.drawn_at), default=None):
            queries.append(undrawn.where(_eval.finished_at <= opened).limit(1))
        for each in queries:
            found |= {row[0]: Place(*row[1:]) for row in await conn.execute(each)}
    return [found[each] for each in sorted(found)]


async def count_labels(conn: Connection, shuffle: Shuffle) -> tuple[int, int, int]:
    """Counts the subjects with a random label: those not scored, those tuned on, and the other scored."""
    population = shuffle.population
    drawn = sa.select(*_draw["project_id", "subject_kind", "subject_ref"]).distinct()
    labelled = drawn.where(in_queues(shuffle.queues), _draw.label_id.is_not(None)).subquery()

    def scored(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
        return sa.exists().where(same_subject(labelled), *conditions).correlate(labelled)

    query = sa.select(
        sa.func.count().filter(~scored(*replace(population, filters=EvaluationFilter()).results)),
        sa.func.count().filter(scored(*population.results) & ~scored(*population.counted)),
        sa.func.count().filter(scored(*population.counted)),
    )
    unscored, seen, counted = (await conn.execute(query.select_from(labelled))).one()
    return unscored, seen, counted


async def _overlap(
    conn: Connection, population: Population, queue: ReviewQueue, others: Sequence[ReviewQueue]
) -> Overlap:
    theirs = (_draw[name] == _other.c[name] for name in ("project_id", "subject_ref", "subject_kind"))
    drawn_at = sa.select(sa.func.min(_draw.drawn_at)).where(in_queues(others), *theirs).correlate(_other)
    draft = population.drafted_from
    # A draft's working part is not among its subjects. Counted as unscored, it would hide uneven scoring.
    is_working = draft.drawn(_other) if draft else sa.false()
    rows = (
        sa.select(drawn_at.scalar_subquery().label("drawn_at"), _eval.created_at, _eval.origin)
        .add_columns(population.has_seen.label("seen"))
        .select_from(_other.outerjoin(evaluations, sa.and_(same_subject(_other), *population.scored)))
        .where(_of(_other, queue.version), _other.c.state == State.SCORED, ~_other.c.superseded)
        .where(_other.c.created_at <= max(each.last_drawn_at for each in others))
        .where(_other.c.subject_kind != SubjectKind.DATASET_ITEM, ~is_working)
        .subquery()
    ).c
    count, drawn, scored = sa.func.count(), rows.drawn_at.is_not(None), rows.created_at.is_not(None)
    requested = drawn & scored & (rows.origin == Origin.ON_DEMAND) & (rows.created_at > rows.drawn_at)
    query = sa.select(
        count,
        count.filter(scored),
        count.filter(drawn),
        count.filter(drawn & scored),
        count.filter(requested),
        sa.func.min(rows.created_at).filter(requested) > sa.func.max(rows.created_at).filter(~requested),
        count.filter(drawn & scored & rows.seen),
    )
    found = Overlap(*(await conn.execute(query)).one())
    if draft and queue.opened_at <= draft.drafted_at:
        return replace(found, group_size=draft.group_size)
    return found


def _only_for_its_label(shuffle: Shuffle) -> sa.ColumnElement[bool]:
    queues = [each for each in shuffle.queues if each.order is Order.WITHOUT_REQUESTED]
    return in_queues(queues) & (_eval.origin == Origin.ON_DEMAND) & (_eval.created_at > _draw.drawn_at)


def _of(table: sa.FromClause, version: Version) -> sa.ColumnElement[bool]:
    names = ("project_id", "evaluator_id", "version")
    return sa.and_(*(table.c[name] == getattr(version, name) for name in names))


def _same(one: Version, other: Version) -> bool:
    return (one.evaluator_id, one.version) == (other.evaluator_id, other.version)
