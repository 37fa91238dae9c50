"""An experiment's scores item by item, beside its baseline's, so that a report's counts can be opened."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from engine.experiments.comparison import compare
from engine.experiments.decision import items_behind
from engine.experiments.gate import Gate
from engine.experiments.item_digests import short_digest
from engine.experiments.matching import Matching, id_order, match_evaluators, match_items
from engine.experiments.scorecard import EvaluatorScores, MissingScore, Picked, Score, Scorecard
from engine.experiments.tags import NO_TAG
from engine.experiments.values import item_averages


class Mark(StrEnum):
    """What can be said of an item under one evaluator. A list of items is filtered by one of these."""

    WORSE = "worse"
    BETTER = "better"
    FAILING = "failing"
    """An answer failed or crashed."""
    UNSCORED = "unscored"
    """An answer has no score, for another reason than a crash."""
    CRASHED = "crashed"
    GATE_FAILING = "gate_failing"
    """It is one of the failing items behind the gate's verdict."""
    FLAKY = "flaky"
    """The gate found it flaky."""
    ADDED = "added"
    CHANGED = "changed"
    """Its id held another case in the baseline."""
    WIN = "win"
    LOSS = "loss"
    TIE = "tie"
    ORDER_DEPENDENT = "order_dependent"


MARKS_OF_ANSWERS = (Mark.CRASHED, Mark.WIN, Mark.LOSS, Mark.TIE, Mark.ORDER_DEPENDENT)
"""Each is also an outcome, which an item that is asked several times may have more than once."""


@dataclass(frozen=True, slots=True)
class ItemScore:
    """One evaluator's view of an item. `mean` is over its answers, which `outcomes` counts.

    An outcome is a label, a choice, or the reason for a missing score.
    """

    evaluator: str
    unit: str | None
    mean: float | None
    baseline_mean: float | None
    outcomes: dict[str, int]
    marks: tuple[Mark, ...]


@dataclass(frozen=True, slots=True)
class ScoredItem:
    """`baseline_item_id` is None unless the baseline has the item."""

    item_id: str
    baseline_item_id: str | None
    scores: tuple[ItemScore, ...]


@dataclass(frozen=True, slots=True)
class ItemFilter:
    mark: Mark | None = None
    evaluator_id: str | None = None
    """Keeps only this evaluator's scores, so that the mark must be one of its own."""
    tag: str | None = None


def scored_items(
    candidate: Scorecard, baseline: Scorecard | None, gate: Gate | None, wanted: ItemFilter
) -> list[ScoredItem]:
    """The items that pass the filter, by id. Raises what `build_report` raises."""
    matching = match_items(baseline, candidate) if baseline else Matching()
    before = match_evaluators(baseline, candidate) if baseline else {}
    marked = set(_of_the_report(candidate, baseline, gate))
    columns = [
        _scores(candidate, each, before.get(each.name), matching, marked)
        for each in candidate.evaluators
        if wanted.evaluator_id in (None, each.name)
    ]
    in_baseline = matching.baseline_ids
    if in_baseline is None:
        in_baseline = {item_id: item_id for item_id in candidate.items} if baseline else {}
    items = (
        ScoredItem(item_id, in_baseline.get(item_id), tuple(column[item_id] for column in columns))
        for item_id in sorted(_tagged(candidate, wanted.tag), key=id_order)
    )
    return [item for item in items if not wanted.mark or any(wanted.mark in s.marks for s in item.scores)]


def _tagged(card: Scorecard, tag: str | None) -> list[str]:
    if tag is None:
        return list(card.items)
    digest = short_digest(tag)
    return [
        id_ for id_, item in card.items.items() if digest in item.tags or (tag == NO_TAG and not item.tags)
    ]


def _of_the_report(
    candidate: Scorecard, baseline: Scorecard | None, gate: Gate | None
) -> Iterator[tuple[str, str, Mark]]:
    """Each evaluator, item and mark that the report names. They come from its code, so the two agree."""
    for difference in compare(baseline, candidate).differences if baseline else ():
        yield from ((difference.evaluator, item.item_id, Mark.WORSE) for item in difference.worse_items)
    for item in items_behind(gate, candidate, baseline) if gate else ():
        evaluator = item.evaluator.partition("/")[0]  # A criterion is named evaluator/criterion.
        yield evaluator, item.item_id, Mark.FLAKY if item.status == "flaky" else Mark.GATE_FAILING


def _scores(
    card: Scorecard,
    scores: EvaluatorScores,
    before: EvaluatorScores | None,
    matching: Matching,
    marked: set[tuple[str, str, Mark]],
) -> Mapping[str, ItemScore]:
    means = item_averages(scores, "mean")
    earlier = item_averages(matching.aligned(before), "mean", None) if before else {}
    found = {}
    for item_id in card.items:
        trials = scores.trials.get(item_id, ())
        trials += (MissingScore.NOT_RUN,) * (card.repetitions - len(trials))
        outcomes = Counter(name for trial in trials for name in _outcomes(trial))
        gaps = {trial for trial in trials if isinstance(trial, MissingScore)}
        new, old = means.get(item_id), earlier.get(item_id)
        gain = 0 if new is None or old is None else round(old - new if scores.unit else new - old, 9)
        holds = {
            Mark.BETTER: gain > 0 and (scores.name, item_id, Mark.WORSE) not in marked,
            Mark.FAILING: MissingScore.CRASHED in gaps or (not scores.choices and "fail" in outcomes),
            Mark.UNSCORED: bool(gaps - {MissingScore.CRASHED}),
            Mark.CRASHED: MissingScore.CRASHED in gaps,
            Mark.ADDED: item_id in matching.added,
            Mark.CHANGED: item_id in matching.changed,
        } | ({Mark(each): each in outcomes for each in scores.choices} if scores.against else {})
        marks = tuple(mark for mark in Mark if holds.get(mark) or (scores.name, item_id, mark) in marked)
        found[item_id] = ItemScore(scores.name, scores.unit, new, old, dict(outcomes), marks)
    return found


def _outcomes(trial: Score | Picked | MissingScore) -> tuple[str, ...]:
    if isinstance(trial, Picked):
        return trial.choices
    return (trial.label if isinstance(trial, Score) else trial.value,)
