"""Reduces an evaluator's trials to one value for each item.

Repetitions of an item resemble each other, so they are averaged first and the item counts once. A gap gives
no value, except that a crash is never the target's gain: it takes the worst value that the question allows.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from engine.experiments.scorecard import EvaluatorScores, MissingScore, Score, Scorecard, Trial
from engine.statistics.intervals import nearest_rank
from engine.statistics.pass_k import k_of, pass_k

Average = str
"""`mean`, `pass_rate`, `pass^k`, or `win_rate`, which is the mean of a pairwise judge's points."""


@dataclass(frozen=True, slots=True)
class Coverage:
    """How much was scored. `measured` items have a score, and `gaps` counts unscored trials by reason.

    `share` is the part of all trials whose outcome is known: a score, or a crash of the target.
    `untraced` counts the answers that had no trace, and `evidence_cut` those that a judge did not see whole.
    Each item has `repetitions` answers.
    """

    items: int
    measured: int
    share: float
    gaps: dict[MissingScore, int]
    untraced: int = 0
    repetitions: int = 1
    evidence_cut: int = 0


def coverage_of(card: Scorecard, scores: EvaluatorScores) -> Coverage:
    expected = card.item_count * card.repetitions
    gaps = Counter(
        trial for trials in scores.trials.values() for trial in trials if isinstance(trial, MissingScore)
    )
    gaps[MissingScore.NOT_RUN] += expected - sum(map(len, scores.trials.values()))
    measured = sum(any(not isinstance(t, MissingScore) for t in trials) for trials in scores.trials.values())
    share = (expected - gaps.total() + gaps[MissingScore.CRASHED]) / expected
    found = {gap: gaps[gap] for gap in MissingScore if gaps[gap]}
    return Coverage(
        card.item_count, measured, share, found, scores.untraced, card.repetitions, scores.evidence_cut
    )


def item_values(
    scores: EvaluatorScores, read: Callable[[Score], float], crash: float | None
) -> dict[str, float]:
    """Each item's mean of `read`. A crashed trial counts as `crash`, or is left out if that is None."""
    values = {}
    for item_id, trials in scores.trials.items():
        known = [read(trial) for trial in trials if isinstance(trial, Score)]
        if crash is not None:
            known += [crash] * trials.count(MissingScore.CRASHED)
        if known:
            values[item_id] = fmean(known)
    return values


def item_averages(
    scores: EvaluatorScores, average: Average, worst_score: float | None = 0.0
) -> dict[str, float]:
    """Each item's average, in which a crash counts as `worst_score`, or is left out if that is None.

    A measurement has no worst value, so its crashes are always left out and the caller must weigh them.
    """
    if scores.choices:
        return {}
    if k := k_of(average):
        return _pass_k_values(scores, k, worst_score)
    if average == "pass_rate":
        return item_values(scores, lambda score: score.label == "pass", worst_score)
    return item_values(scores, lambda score: score.value, None if scores.is_measurement else worst_score)


def passes_of(trials: Sequence[Trial], crash: float | None) -> tuple[int, int]:
    """How many trials passed, and how many have an outcome. A crash is 0, 1, or left out if that is None."""
    outcomes = [trial.label == "pass" for trial in trials if isinstance(trial, Score)]
    if crash is not None:
        outcomes += [bool(crash)] * trials.count(MissingScore.CRASHED)
    return sum(outcomes), len(outcomes)


def _pass_k_values(scores: EvaluatorScores, k: int, worst: float | None) -> dict[str, float]:
    """An item with fewer than k outcomes counts only if they point to the worst value, so it cannot help."""
    values = {}
    for item_id, trials in scores.trials.items():
        passes, known = passes_of(trials, worst)
        if known >= k:
            values[item_id] = pass_k(passes, known, k)
        elif known and float(passes == known) == worst:
            values[item_id] = float(passes == known)
    return values


def paired(
    before: EvaluatorScores, after: EvaluatorScores, average: Average, baseline_crash: float | None = None
) -> dict[str, tuple[float, float]]:
    """The baseline's value and the candidate's, for each item that has both."""
    old, new = item_averages(before, average, baseline_crash), item_averages(after, average)
    return {item_id: (old[item_id], value) for item_id, value in new.items() if item_id in old}


def crashed_items(scores: EvaluatorScores) -> set[str]:
    return {item_id for item_id, trials in scores.trials.items() if MissingScore.CRASHED in trials}


def percentile(scores: EvaluatorScores, percent: float, crash: float) -> float | None:
    """The nearest-rank percentile of all trials. None if there are none, or it falls on an infinite crash."""
    values = sorted(
        trial.value if isinstance(trial, Score) else crash
        for trials in scores.trials.values()
        for trial in trials
        if isinstance(trial, Score) or trial is MissingScore.CRASHED
    )
    if not values:
        return None
    value = values[nearest_rank(percent, len(values))]
    return value if math.isfinite(value) else None
