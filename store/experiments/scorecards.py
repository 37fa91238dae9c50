"""Builds an experiment's scorecard from its answers and their evaluations."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from engine.datasets.items import Item
from engine.datasets.versions import DatasetVersion
from engine.evaluations.outcomes import Label, State, label_for
from engine.evaluations.subjects import SubjectKind
from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import Experiment, ExperimentKey, ExperimentState, PinnedEvaluator
from engine.experiments.item_digests import ItemDigests
from engine.experiments.scorecard import (
    EvaluatorScores,
    MissingScore,
    Picked,
    Score,
    Scorecard,
    Trial,
    Trials,
    read_scorecard,
)
from engine.monitoring.summaries import Part
from store.database import Database, Row
from store.experiments import experiments
from store.tables.datasets import dataset_items
from store.tables.evaluations import evaluations, result_parts
from store.tables.experiments import answers

_answer, _evaluation = answers.c, evaluations.c
_ANSWERS_PER_QUERY = 2000
_ITEMS_PER_QUERY = 500
_UNSCORED = {
    AnswerStage.CRASHED: MissingScore.CRASHED,
    AnswerStage.WAITING: MissingScore.RUNNING,
    AnswerStage.JUDGING: MissingScore.RUNNING,
    AnswerStage.RESUMABLE: MissingScore.CANCELLED,
    AnswerStage.ENDED: MissingScore.CANCELLED,
}
"""Why an answer that has no evaluation has no score, by its stage."""


@dataclass(frozen=True)
class Items:
    """What a scorecard takes from its dataset."""

    digests: dict[str, ItemDigests] = field(default_factory=dict)
    tags: set[str] = field(default_factory=set)


async def read(db: Database, experiment: Experiment) -> Scorecard:
    """Reads the scorecard in pages, so that a large one holds neither a connection nor the event loop."""
    async with db.read() as conn:
        forced = await experiments.is_forced_baseline(conn, experiment)
    rows, items = await read_rows(db, experiment), await read_items(db, experiment.dataset)
    return await asyncio.to_thread(of_rows, experiment, rows, forced, items)


async def read_baseline(db: Database, experiment: Experiment) -> Scorecard | None:
    """Reads the scores of the baseline that the experiment was run against."""
    if experiment.baseline_name is None:
        return None
    async with db.read() as conn:
        if experiment.baseline_is_file:
            return await asyncio.to_thread(read_scorecard, await experiments.baseline_file(conn, experiment))
        stored = await experiments.get(conn, ExperimentKey(experiment.project_id, experiment.baseline_name))
    return await read(db, stored) if stored else None


async def read_rows(db: Database, experiment: Experiment) -> list[Row]:
    """The answers, each with its evaluations."""
    rows: list[Row] = []
    while True:
        async with db.read() as conn:
            found = (await conn.execute(_page(experiment, rows[-1].serial if rows else 0))).all()
        if not found:
            return rows
        rows += found


async def read_items(db: Database, dataset: DatasetVersion) -> Items:
    found, column = Items(), dataset_items.c

    def add(texts: Sequence[str]) -> None:
        for item in map(Item.model_validate_json, texts):
            found.digests[item.id] = ItemDigests.of(item)
            found.tags.update(item.tags)

    # As text, so that they are parsed off the event loop.
    query = sa.select(sa.type_coerce(column.item, sa.Text)).where(column.dataset == dataset.key)
    for after in range(0, dataset.item_count, _ITEMS_PER_QUERY):
        async with db.read() as conn:
            page = await conn.scalars(
                query.where(column.position.between(after + 1, after + _ITEMS_PER_QUERY))
            )
        await asyncio.to_thread(add, page.all())
    return found


def of_rows(
    experiment: Experiment, rows: Sequence[Row], forced: bool = False, items: Items | None = None
) -> Scorecard:
    items = items or Items()
    stages: dict[tuple[str, int], AnswerStage] = {}
    found: dict[tuple[str, int, str], Row] = {}
    parts: defaultdict[tuple[str, int, str], dict[str, float]] = defaultdict(dict)
    for row in rows:
        stages[row.item_id, row.repetition] = row.stage
        found[key := (row.item_id, row.repetition, row.evaluator_id)] = row
        if row.part is not None:
            parts[key][row.part] = row.part_score

    gaps = (MissingScore.ERASED,) * experiment.repetitions
    erased = {item_id: gaps for item_id, digests in items.digests.items() if digests.is_erased}

    def trials_of(evaluator: PinnedEvaluator, criterion: Part | None = None) -> Trials:
        trials: defaultdict[str, list[Trial]] = defaultdict(list)
        for answer, stage in sorted(stages.items()):
            row = found.get(key := (*answer, evaluator.evaluator_id))
            trials[answer[0]].append(_trial(row, parts.get(key, {}), criterion) if row else _UNSCORED[stage])
        return {item_id: tuple(each) for item_id, each in trials.items()} | erased

    cut = Counter(row.evaluator_id for row in found.values() if row.evidence_cut)
    evaluators = [
        EvaluatorScores(
            name=each.evaluator_id,
            digest=each.digest,
            version=each.version,
            unit=each.unit,
            untraced=experiment.untraced if each.reads_run else 0,
            evidence_cut=cut[each.evaluator_id],
            choices=each.choices,
            against=experiment.baseline_name if each.pairwise else None,
            trials=trials_of(each),
            criteria={criterion.name: trials_of(each, criterion) for criterion in each.criteria},
        )
        for each in experiment.evaluators
    ]
    return Scorecard(
        name=experiment.experiment_id,
        dataset_digest=experiment.dataset.digest,
        metadata_digest=experiment.dataset.metadata_digest,
        conversation_digest=experiment.dataset.conversation_digest,
        simulator_digest=experiment.simulator_digest,
        item_count=experiment.dataset.item_count,
        repetitions=experiment.repetitions,
        unfinished=experiment.state is not ExperimentState.FINISHED,
        forced=forced,
        shuffle_seed=experiment.shuffle_seed,
        stopped_early=experiment.stopped_early,
        tag_names=tuple(sorted(items.tags)) if experiment.gate and experiment.gate.names_tags else (),
        evaluators=tuple(evaluators),
        items=dict(sorted(items.digests.items())),
    )


def _trial(row: Row, parts: Mapping[str, float], criterion: Part | None) -> Trial:
    if row.state is not State.SCORED:
        return MissingScore(row.state)
    if criterion:
        score = parts[criterion.name]
        return Score(score, "pass" if label_for(score, criterion.pass_threshold) is Label.PASS else "fail")
    return (
        Picked(choices=tuple(sorted(parts))) if row.label == Label.CLASSIFIED else Score(row.score, row.label)
    )


def _page(experiment: Experiment, after: int) -> sa.Executable:
    selected = sa.select(
        _answer.serial, _answer.item_id, _answer.repetition, _answer.stage, _answer.subject_ref
    )
    selected = selected.where(_answer.experiment == experiment.serial, _answer.serial > after)
    page = selected.order_by(_answer.serial).limit(_ANSWERS_PER_QUERY).subquery()
    of_answer = sa.and_(
        _evaluation.project_id == experiment.project_id,
        _evaluation.subject_ref == page.c.subject_ref,
        _evaluation.subject_kind == SubjectKind.DATASET_ITEM,
    )
    query = sa.select(
        *page.c["serial", "item_id", "repetition", "stage"],
        *_evaluation["evaluator_id", "state", "score", "label", "evidence_cut"],
        result_parts.c.name.label("part"),
        result_parts.c.score.label("part_score"),
    ).outerjoin_from(page, evaluations, of_answer)
    return query.outerjoin(result_parts, result_parts.c.evaluation == _evaluation.serial).order_by(
        page.c.serial
    )
