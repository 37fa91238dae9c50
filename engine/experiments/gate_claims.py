"""A floor, a ceiling or a regression limit, restated as a claim about the mean of one value for each item."""

import math
from dataclasses import dataclass, replace
from statistics import fmean

from engine.experiments.formatting import number
from engine.experiments.gate import REGRESSIONS
from engine.experiments.limits import Limit
from engine.experiments.scorecard import EvaluatorScores
from engine.experiments.values import (
    Average,
    crashed_items,
    item_averages,
    item_values,
    paired,
    percentile,
)
from engine.statistics.claims import Claim, Side
from engine.statistics.intervals import Sample, Scale


@dataclass(frozen=True, slots=True)
class GateClaim:
    """A claim about `values`, which are by item id. `subject` opens a sentence about their mean.

    `percent` is set if the mean is a share.
    `unweighed_crashes` counts the crashed items that the claim leaves out, which keep it from passing.
    `baseline_crashes` counts the items that it leaves out because the baseline always crashed on them.
    `with_baseline_crashes` is its values with the baseline's crashes scored as 0, like the candidate's.
    """

    subject: str
    values: dict[str, float]
    claim: Claim
    percent: bool
    unweighed_crashes: int = 0
    baseline_crashes: int = 0
    with_baseline_crashes: dict[str, float] | None = None

    @property
    def signed(self) -> bool:
        return self.claim.scale in (Scale.SCORE_DIFFERENCE, Scale.MEASUREMENT_DIFFERENCE)

    def shown(self, value: float) -> str:
        return number(value, percent=self.percent, signed=self.signed)


def claim_of(limit: Limit) -> GateClaim | None:
    """None for a regression limit that has no baseline."""
    requirement, scores = limit.requirement, limit.scores
    side: Side = "floor" if limit.kind == "floor" else "ceiling"
    if limit.kind in REGRESSIONS:
        if limit.before is None:
            return None
        relative = limit.kind == "max_relative_regression"
        found = _regression_claim(limit.before, scores, requirement.statistic, limit.value, relative)
    elif requirement.percent is not None:
        found = _percentile_claim(scores, requirement.percent, side, limit.value)
    else:
        found = _average_claim(scores, requirement.statistic, side, limit.value)
    if requirement.choice:
        crashes = ", with each crash counted against the limit," if crashed_items(scores) else ""
        found = replace(found, subject=f"The share{crashes}", percent=True)
    return replace(found, claim=replace(found.claim, failing_tail=limit.failing_tail))


def _claim(values: dict[str, float], scale: Scale, side: Side, limit: float) -> Claim:
    return Claim(Sample.from_values(list(values.values())), scale, side, limit)


def _average_claim(scores: EvaluatorScores, average: Average, side: Side, limit: float) -> GateClaim:
    values = item_averages(scores, average, worst_score=float(side == "ceiling"))
    return GateClaim(
        f"The {average.replace('_', ' ')}",
        values,
        _claim(values, Scale.MEASUREMENT if scores.is_measurement else Scale.SCORE, side, limit),
        percent=average != "mean",
        unweighed_crashes=len(crashed_items(scores)) if scores.is_measurement else 0,
    )


def _percentile_claim(scores: EvaluatorScores, percent: float, side: Side, limit: float) -> GateClaim:
    """Restates a percentile limit as a share: a p95 is under a ceiling exactly if 95% of values are."""
    if side == "ceiling":
        within, needed = item_values(scores, lambda score: score.value <= limit, 0.0), percent / 100
    else:
        within, needed = item_values(scores, lambda score: score.value >= limit, 0.0), 1 - percent / 100
    value = percentile(scores, percent, crash=math.inf if side == "ceiling" else -math.inf)
    return GateClaim(
        f"The p{percent:g} is {'a crash' if value is None else number(value)}. The share within the {side}",
        within,
        _claim(within, Scale.SCORE, "floor", needed),
        percent=True,
    )


def _regression_claim(
    before: EvaluatorScores, after: EvaluatorScores, average: Average, tolerance: float, relative: bool
) -> GateClaim:
    subject = f"The change in the {average.replace('_', ' ')}"
    pairs = paired(before, after, average)
    changes = {item_id: new - old for item_id, (old, new) in pairs.items()}
    if not after.is_measurement:
        with_crashes = paired(before, after, average, baseline_crash=0.0)
        lenient = {item_id: new - old for item_id, (old, new) in with_crashes.items()}
        return GateClaim(
            subject,
            changes,
            _claim(changes, Scale.SCORE_DIFFERENCE, "floor", -tolerance),
            percent=average != "mean",
            baseline_crashes=len(with_crashes) - len(pairs),
            with_baseline_crashes=lenient if with_crashes != pairs else None,
        )

    if relative and pairs:
        # The limit is itself an estimate. Moving each item's part of it into the values keeps their mean,
        # and lets the interval allow for its noise.
        mean = fmean(old for old, _ in pairs.values())
        changes = {item_id: new - old - tolerance * (old - mean) for item_id, (old, new) in pairs.items()}
        tolerance *= mean
    return GateClaim(
        subject,
        changes,
        _claim(changes, Scale.MEASUREMENT_DIFFERENCE, "ceiling", tolerance),
        percent=False,
        unweighed_crashes=len(crashed_items(after) - crashed_items(before)),
    )
