"""Sums up a pairwise judge's results."""

from collections import Counter
from dataclasses import dataclass

from engine.evaluators.pairwise import WIN_RATE, PairResult
from engine.experiments.scorecard import EvaluatorScores, MissingScore, Picked
from engine.experiments.values import item_averages
from engine.statistics.intervals import Interval, Sample, Scale, mean_interval


@dataclass(frozen=True, slots=True)
class PairwiseSummary:
    """The counts are of answers. In `win_rate`, a crash is a loss, and an order-dependent pick a tie."""

    against: str
    wins: int
    losses: int
    ties: int
    order_dependent: int
    crashes: int
    win_rate: Interval | None


def pairwise_summary(scores: EvaluatorScores) -> PairwiseSummary | None:
    if not (scores.against and (points := scores.part(WIN_RATE))):
        return None
    trials = (trial for each in scores.trials.values() for trial in each)
    counts = Counter(trial.choices[0] if isinstance(trial, Picked) else trial for trial in trials)
    return PairwiseSummary(
        against=scores.against,
        wins=counts[PairResult.WIN],
        losses=counts[PairResult.LOSS],
        ties=counts[PairResult.TIE],
        order_dependent=counts[PairResult.ORDER_DEPENDENT],
        crashes=counts[MissingScore.CRASHED],
        win_rate=mean_interval(Sample.from_values([*item_averages(points, WIN_RATE).values()]), Scale.SCORE),
    )
