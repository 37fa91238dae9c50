"""Compares a candidate experiment with a baseline, item by item.

A *pair* is an item that has a value in both. A *difference* is always the candidate minus the baseline, so a
regression is negative for a score and positive for a measurement. The baseline's crashes give no value, so
that a candidate gains nothing from them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Literal

from engine.experiments.scorecard import EvaluatorScores, Scorecard
from engine.experiments.values import Average, Coverage, coverage_of, crashed_items, item_averages
from engine.files.problems import shown
from engine.statistics.intervals import Interval, Sample, Scale, mean_interval
from engine.validation import OMIT_IF_EMPTY

Change = Literal["better", "worse", "unclear"]


class NotComparable(ValueError):
    """The experiments used different datasets or evaluators. The message says how to fix that."""


@dataclass(frozen=True, slots=True)
class WorseItem:
    """An item that got worse. `crashed` means that the candidate crashed on it and the baseline did not."""

    item_id: str
    baseline: float
    candidate: float | None
    crashed: bool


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
class Comparison:
    """The change of each shared evaluator that scores. `unmatched` names those in only one experiment."""

    baseline: str
    candidate: str
    differences: tuple[Difference, ...]
    unmatched: tuple[str, ...]
    parts: Annotated[tuple[PartDifference, ...], OMIT_IF_EMPTY] = ()


def compare(baseline: Scorecard, candidate: Scorecard) -> Comparison:
    """Compares the two. Raises NotComparable if their dataset or evaluator versions do not match."""
    before = counterparts(baseline, candidate)
    if not before:
        raise NotComparable("The experiments share no evaluator version. Run both with the same evaluators.")
    differences = tuple(
        _difference(baseline, before[after.name], candidate, after)
        for after in candidate.evaluators
        if after.name in before and not after.choices
    )
    shared = {each.digest for each in before.values()}
    unmatched = (
        each.name for each in (*baseline.evaluators, *candidate.evaluators) if each.digest not in shared
    )
    return Comparison(
        baseline.name,
        candidate.name,
        differences,
        tuple(unmatched),
        tuple(
            part
            for after in candidate.evaluators
            if after.name in before
            for part in _parts(before[after.name], after)
        ),
    )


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


def counterparts(baseline: Scorecard, candidate: Scorecard) -> dict[str, EvaluatorScores]:
    """The baseline's scores under the candidate's evaluator names, matched by content digest."""
    if baseline.dataset_digest != candidate.dataset_digest:
        raise NotComparable(
            f"The baseline ran on the dataset version {_short(baseline.dataset_digest)} and the candidate on "
            f"{_short(candidate.dataset_digest)}. Run both on the same version."
        )
    by_name = {each.name: each for each in baseline.evaluators}
    by_digest = {each.digest: each for each in baseline.evaluators}
    found = {}
    for after in candidate.evaluators:
        if before := by_name.get(after.name) or by_digest.get(after.digest):
            if (before.digest, before.unit) != (after.digest, after.unit):
                raise NotComparable(
                    f"The baseline was scored by version {_short(before.digest)} of {shown(after.name)} and "
                    f"the candidate by {_short(after.digest)}. Run both with the same version."
                )
            found[after.name] = before
    return found


def paired(
    before: EvaluatorScores, after: EvaluatorScores, average: Average, baseline_crash: float | None = None
) -> list[tuple[float, float]]:
    old, new = item_averages(before, average, baseline_crash), item_averages(after, average)
    return [(old[item_id], value) for item_id, value in new.items() if item_id in old]


def _difference(
    baseline: Scorecard, before: EvaluatorScores, candidate: Scorecard, after: EvaluatorScores
) -> Difference:
    def interval(pairs: list[tuple[float, float]]) -> Interval | None:
        scale = Scale.MEASUREMENT_DIFFERENCE if after.is_measurement else Scale.SCORE_DIFFERENCE
        return mean_interval(Sample.from_values([new - old for old, new in pairs]), scale)

    pairs = paired(before, after, "mean")
    mean, worse = interval(pairs), _worse_items(before, after)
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
        baseline_mean=fmean(old for old, _ in pairs) if pairs else None,
        candidate_mean=fmean(new for _, new in pairs) if pairs else None,
        mean=mean,
        pass_rate=None if after.is_measurement else interval(paired(before, after, "pass_rate")),
        change=change,
        worse_items=worse,
    )


def _change(mean: Interval | None, less_is_better: bool) -> Change:
    if mean and mean.low is not None and mean.low > 0:
        return "worse" if less_is_better else "better"
    if mean and mean.high is not None and mean.high < 0:
        return "better" if less_is_better else "worse"
    return "unclear"


def _worse_items(before: EvaluatorScores, after: EvaluatorScores) -> tuple[WorseItem, ...]:
    def loss(item: WorseItem) -> float:
        if item.crashed or item.candidate is None:
            return math.inf if item.crashed else 0.0
        # Rounded, or the order in which repetitions were added up could pass for a change.
        return round((item.candidate - item.baseline) * (1 if after.is_measurement else -1), 9)

    new, crashed = item_averages(after, "mean"), crashed_items(after) - crashed_items(before)
    items = (
        WorseItem(item_id, old, new.get(item_id), item_id in crashed)
        for item_id, old in item_averages(before, "mean", None).items()
    )
    return tuple(
        sorted((item for item in items if loss(item) > 0), key=lambda item: (-loss(item), item.item_id))
    )


def _short(digest: str) -> str:
    return shown(digest[:19])
