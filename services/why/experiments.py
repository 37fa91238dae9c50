"""Reads the results of two experiments, paired by item."""

import asyncio
from collections.abc import Mapping

from engine.access import Caller
from engine.evaluations.outcomes import Label, State, label_for
from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import Experiment, ExperimentState, PinnedEvaluator
from engine.experiments.matching import NotComparable, match_items
from engine.monitoring.summaries import Part, part_of
from engine.policy import ContentKind
from engine.validation import Invalid
from engine.why.results import CRASHED, JUDGE_VERSION, MAX_RESULTS, TAG, Result, Results
from services.context import Context
from services.experiments import datasets
from services.experiments.experiments import find
from services.problems import Problem
from services.tenancy import policy
from services.why.decoding import add_side, drop_criteria
from services.why.measures import Reading, pass_threshold, reading_of
from services.why.query import Side, WhyQuery
from store.database import Row
from store.experiments import scorecards
from store.monitoring import compared
from store.monitoring.compared import StoredSide


async def read(ctx: Context, caller: Caller, query: WhyQuery) -> tuple[Results, str, tuple[Side, Side]]:
    """Returns the results, the name of what was scored, and the two sides."""
    pair = await _find_both(ctx, caller, query)
    name = query.evaluator_id or _only_evaluator(pair[1])
    pinned = [_pinned(experiment, name) for experiment in pair]
    if query.version not in (None, pinned[1].version):
        raise Invalid("version", f"{pair[1].experiment_id} was scored by {name}@{pinned[1].version}.")
    if pinned[0].unit != pinned[1].unit:
        raise Problem(409, "not_comparable", f"The two versions of {name} measure different things.")
    sides, parts = [], []
    for experiment, evaluator in zip(pair, pinned, strict=True):
        config = (await ctx.versions.get(caller.project_id, name, evaluator.version)).config
        parts.append(part := part_of(config, query.criterion, query.choice))
        reading = reading_of(query, config, "answers")
        async with ctx.db.read() as conn:
            sides.append(
                await compared.of_experiment(
                    conn, experiment, name, part.name if part else None, pass_threshold(config)
                )
            )
    results = Results([], reading.measure, paired=True)
    results.notes += [
        f"{each.experiment_id} is {each.state}."
        for each in pair
        if each.state is not ExperimentState.FINISHED
    ]
    ids, tags = await _baseline_ids(ctx, pair), await _tags(ctx, caller, pair[1], results)
    await asyncio.to_thread(_decode, results, sides, pinned, reading, parts, ids, tags)
    if part or pinned[0].digest != pinned[1].digest:
        drop_criteria(results)
    watched = "/".join(filter(None, (f"{name}@{pinned[1].version}", query.criterion, query.choice)))
    return (
        results,
        watched,
        (Side(experiment_id=pair[0].experiment_id), Side(experiment_id=pair[1].experiment_id)),
    )


def _decode(
    results: Results,
    sides: list[StoredSide],
    pinned: list[PinnedEvaluator],
    reading: Reading,
    parts: list[Part | None],
    baseline_ids: Mapping[str, str],
    tags: Mapping[str, tuple[str, ...]],
) -> None:
    items = ({old: new for new, old in baseline_ids.items()}, {new: new for new in baseline_ids})
    both = [
        [
            (row, _result(reading, parts[later], row, bool(later), items[later][row.item_id]))
            for row in side.subjects
            if row.item_id in items[later]
        ]
        for later, side in enumerate(sides)
    ]
    first, second = ({result.cluster for _, result in kept if result.value is not None} for kept in both)
    # An item that one side alone scored would pass for a change.
    if lone := first ^ second:
        results.notes.append(f"Items that only one of the two scored are left out: {len(lone):,}.")
    for side, kept, evaluator in zip(sides, both, pinned, strict=True):
        kept = [(row, result) for row, result in kept if result.value is None or result.cluster not in lone]
        positions = add_side(results, side, kept, evaluator.evaluator_id)
        if pinned[0].digest != pinned[1].digest:
            results.add(JUDGE_VERSION, str(evaluator.version), positions)
    for at, result in enumerate(results.rows):
        if result.state == "crashed":
            results.add(CRASHED, "crashed", (at,))
        for tag in tags.get(result.cluster or "", ()):
            results.add(TAG, tag, (at,))
    # A few crashes are too few to be a finding, yet they need no test to be worth knowing.
    if sides_crashed := [result.later for result in results.rows if result.state == "crashed"]:
        old, new = sides_crashed.count(False), sides_crashed.count(True)
        results.notes.append(f"Answers that crashed: {new:,}, against {old:,} in the baseline.")


def _result(reading: Reading, part: Part | None, row: Row, later: bool, item_id: str) -> Result:
    score, label = row.score, row.label
    if part and row.state is State.SCORED:
        score = row.part_score or 0.0
        label = label_for(score, part.pass_threshold)
    if row.stage is AnswerStage.CRASHED and reading.fails_crashes:
        score, label = 0.0, Label.FAIL
    state = "crashed" if row.stage is AnswerStage.CRASHED else str(row.state or "running")
    return Result(later, reading.value(score, label), item_id, state, row.subject_ref, row.run_id)


async def _find_both(ctx: Context, caller: Caller, query: WhyQuery) -> tuple[Experiment, Experiment]:
    later = await find(ctx, caller, query.experiment_id or "")
    if not (name := query.baseline_id or (None if later.baseline_is_file else later.baseline_name)):
        raise Invalid("baseline_id", f"{later.experiment_id} was run against no experiment here. Name one.")
    pair = await find(ctx, caller, name), later
    if max(each.expected_answers for each in pair) > MAX_RESULTS:
        reason = f"Each may have at most {MAX_RESULTS:,} answers. Group their report by tag instead."
        raise Invalid("experiment_id", reason)
    return pair


def _only_evaluator(experiment: Experiment) -> str:
    names = [each.evaluator_id for each in experiment.evaluators]
    if len(names) > 1:
        raise Invalid("evaluator_id", f"Name one of the experiment's evaluators: {', '.join(names)}.")
    return names[0]


def _pinned(experiment: Experiment, name: str) -> PinnedEvaluator:
    found = next((each for each in experiment.evaluators if each.evaluator_id == name), None)
    if found is None:
        known = ", ".join(each.evaluator_id for each in experiment.evaluators)
        raise Invalid("evaluator_id", f"{experiment.experiment_id} was scored only by: {known}.")
    if found.pairwise:
        raise Invalid("evaluator_id", "A pairwise judge gives one result for both experiments. Name another.")
    return found


async def _baseline_ids(ctx: Context, pair: tuple[Experiment, Experiment]) -> dict[str, str]:
    """The id that each shared item has in the baseline."""
    cards = [await scorecards.read(ctx.db, each) for each in pair]
    try:
        return (await asyncio.to_thread(match_items, *cards)).baseline_ids or {}
    except NotComparable as error:
        raise Problem(409, "not_comparable", str(error)) from None


async def _tags(
    ctx: Context, caller: Caller, experiment: Experiment, results: Results
) -> dict[str, tuple[str, ...]]:
    if why := policy.why_hidden(caller, await policy.get(ctx, caller), [ContentKind.MODEL_TRANSCRIPT]):
        results.notes.append(f"Tags were not tried, as they are a dataset's text. {why}")
        return {}
    return {item.id: tuple(set(item.tags)) for item in await datasets.all_items(ctx, experiment.dataset)}
