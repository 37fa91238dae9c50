"""Compares a candidate experiment with a baseline, item by item.

A *pair* is a shared item that has a value in both. A *difference* is always the candidate minus the baseline,
so a regression is negative for a score and positive for a measurement. The baseline's crashes give no value,
so that a candidate gains nothing from them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Literal

from engine.experiments.matching import Matching, NotComparable, id_order, match_evaluators, match_items
from engine.experiments.scorecard import EvaluatorScores, MissingScore, Score, Scorecard
from engine.experiments.values import Coverage, coverage_of, crashed_items, item_averages, paired
from engine.statistics.intervals import Interval, Sample, Scale, mean_interval
from engine.validation import OMIT_IF_EMPTY

Change = Literal["better", "worse", "unclear"]


@dataclass(frozen=True, slots=True)
class WorseItem:
    """An item that got worse. `crashed` means that the candidate crashed on it and the baseline did not.

    `baseline_item_id` is set if the baseline has the item under another id.
    """

    item_id: str
    baseline: float
    candidate: float | None
    crashed: bool
    baseline_item_id: Annotated[str | None, OMIT_IF_EMPTY] = None


@dataclass(frozen=True, slots=True)
class Difference:
    """One evaluator's change. The means and intervals are over `pairs` items, and None without any.

    `change` is "unclear" while the interval of the mean includes zero. `worse_items` starts with the worst.
    """

    evaluator: str
    digest: str
    unit: str | None
    pairs: int
    baseline_coverage: Coverage
    candidate_coverage: Coverage
    baseline_mean: float | None
    candidate_mean: float | None
    mean: Interval | None
    pass_rate: Interval | None
    change: Change
    worse_items: tuple[WorseItem, ...]


@dataclass(frozen=True, slots=True)
class PartDifference:
    """The change in one criterion's mean or one choice's share, over the items that both scored."""

    name: str
    baseline_mean: float
    candidate_mean: float
    mean: Interval | None


@dataclass(frozen=True, slots=True)
class ItemChanges:
    """How the dataset has changed since the baseline. `removed_failing` is those of `removed` that failed."""

    shared: int
    added: tuple[str, ...]
    changed: tuple[str, ...]
    removed: tuple[str, ...]
    removed_failing: tuple[str, ...]

    @property
    def lists(self) -> dict[str, tuple[str, ...]]:
        """Each item once, under the words for what happened to it."""
        failing = set(self.removed_failing)
        found = {
            "removed while failing": self.removed_failing,
            "removed": tuple(item_id for item_id in self.removed if item_id not in failing),
            "changed": self.changed,
            "added": self.added,
        }
        return {change: ids for change, ids in found.items() if ids}

    @property
    def counts_text(self) -> str:
        return ", ".join(f"{len(ids):,} {change}" for change, ids in self.lists.items())


@dataclass(frozen=True, slots=True)
class Comparison:
    """The change of each shared evaluator that scores. `unmatched` names those in only one experiment.

    `metadata_changed` warns that an evaluator which reads the items' metadata was given other values, and
    `history_unknown` that one of the two is a file from before items had conversations.
    """

    baseline: str
    candidate: str
    differences: tuple[Difference, ...]
    unmatched: tuple[str, ...]
    parts: Annotated[tuple[PartDifference, ...], OMIT_IF_EMPTY] = ()
    metadata_changed: Annotated[bool, OMIT_IF_EMPTY] = False
    items: Annotated[ItemChanges | None, OMIT_IF_EMPTY] = None
    history_unknown: Annotated[bool, OMIT_IF_EMPTY] = False


def compare(baseline: Scorecard, candidate: Scorecard) -> Comparison:
    """Compares the shared items. Raises NotComparable if the items or the evaluators cannot be matched."""
    matching, before = match_items(baseline, candidate), match_evaluators(baseline, candidate)
    if not before and not any(each.against for each in candidate.evaluators):
        raise NotComparable("The experiments share no evaluator version. Run both with the same evaluators.")
    in_both = [(before[after.name], after) for after in candidate.evaluators if after.name in before]
    shared = {each.digest for each in before.values()}
    return Comparison(
        baseline=baseline.name,
        candidate=candidate.name,
        differences=tuple(
            _difference(baseline, old, candidate, new, matching) for old, new in in_both if not new.choices
        ),
        unmatched=tuple(
            each.name
            for each in (*baseline.evaluators, *candidate.evaluators)
            if each.digest not in shared and not each.against
        ),
        parts=tuple(part for old, new in in_both for part in _parts(matching.aligned(old), new)),
        metadata_changed=_metadata_changed(baseline, candidate, matching),
        items=_item_changes(baseline, matching),
        history_unknown=matching.history_unknown,
    )


def _metadata_changed(baseline: Scorecard, candidate: Scorecard, matching: Matching) -> bool:
    # A baseline with no metadata may be from a release that did not keep any.
    if baseline.metadata_digest in (None, candidate.metadata_digest):
        return False
    return matching.baseline_ids is None or any(
        candidate.items[new].metadata != baseline.items[old].metadata
        for new, old in matching.baseline_ids.items()
        if not (candidate.items[new].is_erased or baseline.items[old].is_erased)
    )


def _item_changes(baseline: Scorecard, matching: Matching) -> ItemChanges | None:
    if not (matching.added or matching.changed or matching.removed):
        return None
    failed = {
        item_id
        for scores in baseline.evaluators
        for item_id in matching.removed
        for trial in scores.trials.get(item_id, ())
        if trial is MissingScore.CRASHED or (isinstance(trial, Score) and trial.label == "fail")
    }
    lists = (matching.added, matching.changed, matching.removed, failed)
    return ItemChanges(len(matching.baseline_ids or ()), *(tuple(sorted(ids, key=id_order)) for ids in lists))


def _parts(before: EvaluatorScores, after: EvaluatorScores) -> Iterator[PartDifference]:
    for name in (*after.criteria, *after.choices):
        if (earlier := before.part(name)) and (later := after.part(name)):
            old, new = item_averages(earlier, "mean", None), item_averages(later, "mean", None)
            if shared := [item_id for item_id in new if item_id in old]:
                changes = Sample.from_values([new[each] - old[each] for each in shared])
                means = (fmean(side[each] for each in shared) for side in (old, new))
                yield PartDifference(
                    later.name, next(means), next(means), mean_interval(changes, Scale.SCORE_DIFFERENCE)
                )


def _difference(
    baseline: Scorecard,
    before: EvaluatorScores,
    candidate: Scorecard,
    after: EvaluatorScores,
    matching: Matching,
) -> Difference:
    def interval(pairs: dict[str, tuple[float, float]]) -> Interval | None:
        scale = Scale.MEASUREMENT_DIFFERENCE if after.is_measurement else Scale.SCORE_DIFFERENCE
        return mean_interval(Sample.from_values([new - old for old, new in pairs.values()]), scale)

    aligned = matching.aligned(before)
    pairs = paired(aligned, after, "mean")
    mean, worse = interval(pairs), _worse_items(aligned, after, matching)
    change = _change(mean, after.is_measurement)
    if change == "better" and after.is_measurement and any(item.crashed for item in worse):
        change = "unclear"
    return Difference(
        evaluator=after.name,
        digest=after.digest,
        unit=after.unit,
        pairs=len(pairs),
        baseline_coverage=coverage_of(baseline, before),
        candidate_coverage=coverage_of(candidate, after),
        baseline_mean=fmean(old for old, _ in pairs.values()) if pairs else None,
        candidate_mean=fmean(new for _, new in pairs.values()) if pairs else None,
        mean=mean,
        pass_rate=None if after.is_measurement else interval(paired(aligned, after, "pass_rate")),
        change=change,
        worse_items=worse,
    )


def _change(mean: Interval | None, less_is_better: bool) -> Change:
    if mean and mean.low is not None and mean.low > 0:
        return "worse" if less_is_better else "better"
    if mean and mean.high is not None and mean.high < 0:
        return "better" if less_is_better else "worse"
    return "unclear"


def _worse_items(
    before: EvaluatorScores, after: EvaluatorScores, matching: Matching
) -> tuple[WorseItem, ...]:
    def loss(item: WorseItem) -> float:
        if item.crashed or item.candidate is None:
            return math.inf if item.crashed else 0.0
        # Rounded, or the order in which repetitions were added up could pass for a change.
        return round((item.candidate - item.baseline) * (1 if after.is_measurement else -1), 9)

    new, crashed = item_averages(after, "mean"), crashed_items(after) - crashed_items(before)
    moved = {now: was for now, was in (matching.baseline_ids or {}).items() if now != was}
    items = (
        WorseItem(item_id, old, new.get(item_id), item_id in crashed, moved.get(item_id))
        for item_id, old in item_averages(before, "mean", None).items()
    )
    return tuple(
        sorted((item for item in items if loss(item) > 0), key=lambda item: (-loss(item), item.item_id))
    )
