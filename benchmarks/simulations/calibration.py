"""How often the corrected pass rate and kappa cover the truth: python -m benchmarks.simulations.calibration

A synthetic judge with known error rates scores a stream of subjects, and some of them, drawn at random, get
a synthetic label that is always right.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np

from engine.calibration.agreement import Confusion, agreement
from engine.calibration.correction import corrected_rate
from engine.statistics.intervals import Interval

SCORED = 10_000
LABELS = (30, 100, 500)
# The true pass rate, and the judge's true-positive and true-negative rates.
JUDGES = {
    "lenient": (0.7, 0.98, 0.7),
    "harsh": (0.7, 0.8, 0.95),
    "lenient, rare fails": (0.95, 0.995, 0.5),
    "no better than chance": (0.7, 0.9, 0.1),
}


@dataclass(frozen=True)
class Figures:
    """`width_ratio` is the corrected interval's mean width over that of the labels' own."""

    judge_covers: float
    corrected_covers: float
    width_ratio: float
    kappa_covers: float


def simulate(judge: str, labels: int, rounds: int) -> Figures:
    rate, tpr, tnr = JUDGES[judge]
    cells = np.array([rate * tpr, (1 - rate) * (1 - tnr), rate * (1 - tpr), (1 - rate) * tnr])
    judge_rate = cells[0] + cells[1]
    chance = rate * judge_rate + (1 - rate) * (1 - judge_rate)
    kappa = (cells[0] + cells[3] - chance) / (1 - chance)

    rng = np.random.default_rng(labels)
    streams = rng.multinomial(SCORED, cells, rounds)
    drawn = [Confusion(*rng.multivariate_hypergeometric(each, labels).tolist()) for each in streams]
    rates = [
        corrected_rate(int(stream[0] + stream[1]), SCORED, confusion)
        for stream, confusion in zip(streams, drawn, strict=True)
    ]
    corrected = [each.corrected for each in rates]
    return Figures(
        judge_covers=_coverage([each.judge for each in rates], rate),
        corrected_covers=_coverage(corrected, rate),
        width_ratio=_width(corrected) / _width([each.labels_alone for each in rates]),
        kappa_covers=_coverage([each.kappa for each in map(cache(agreement), drawn)], kappa),
    )


def _bounds(intervals: Sequence[Interval | None]) -> list[tuple[float, float]]:
    return [
        (each.low, each.high) for each in intervals if each and each.low is not None and each.high is not None
    ]


def _coverage(intervals: Sequence[Interval | None], truth: float) -> float:
    return fmean(low <= truth <= high for low, high in _bounds(intervals))


def _width(intervals: Sequence[Interval | None]) -> float:
    return fmean(high - low for low, high in _bounds(intervals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2000)
    rounds = parser.parse_args().rounds
    print("| Judge | Labels | Judge's rate covers | Corrected covers | Width ratio | Kappa covers |")
    print("|---|--:|--:|--:|--:|--:|")
    for judge in JUDGES:
        for labels in LABELS:
            found = simulate(judge, labels, rounds)
            print(
                f"| {judge} | {labels} | {found.judge_covers:.1%} | {found.corrected_covers:.1%} "
                f"| {found.width_ratio:.2f} | {found.kappa_covers:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
