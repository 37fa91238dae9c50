"""How one experiment did, evaluator by evaluator."""

import math
from dataclasses import dataclass

from engine.experiments.scorecard import EvaluatorScores, Scorecard
from engine.experiments.values import Average, Coverage, coverage_of, item_averages, percentile
from engine.statistics.intervals import Interval, Scale, mean_interval
from engine.statistics.sample import Sample


@dataclass(frozen=True, slots=True)
class Summary:
    """A figure is None if no item gives one. A measurement has a `p95` and no `pass_rate`.

    A crash is a fail with the lowest score. A measurement's mean leaves it out; its p95 ranks it last.
    """

    evaluator: str
    version: int | None
    digest: str
    unit: str | None
    coverage: Coverage
    mean: Interval | None
    pass_rate: Interval | None
    p95: float | None


def summarise(card: Scorecard) -> tuple[Summary, ...]:
    return tuple(_summary(card, scores) for scores in card.evaluators)


def _summary(card: Scorecard, scores: EvaluatorScores) -> Summary:
    def interval(average: Average) -> Interval | None:
        sample = Sample.of(list(item_averages(scores, average).values()))
        return mean_interval(sample, Scale.MEASUREMENT if scores.is_measurement else Scale.SCORE)

    return Summary(
        evaluator=scores.name,
        version=scores.version,
        digest=scores.digest,
        unit=scores.unit,
        coverage=coverage_of(card, scores),
        mean=interval("mean"),
        pass_rate=None if scores.is_measurement else interval("pass_rate"),
        p95=percentile(scores, 95, crash=math.inf) if scores.is_measurement else None,
    )
