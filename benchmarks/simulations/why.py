"""How often `jurat why` finds a planted cause, or invents one: python -m benchmarks.simulations.why

Each trial draws two windows of synthetic runs. A run has 20 attributes of 2 to 5 values each, of which the
first has five. Nine runs in ten pass, unless a scenario says otherwise.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from engine.traces.users import USER_ID
from engine.why.explain import explain
from engine.why.findings import Explanation, Kind, Outcome
from engine.why.results import Measure, Result, Results

ATTRIBUTES = 20
RUNS = 1000
FIRST_SEED = 1_000_000
"""Thresholds were tuned on the seeds from 0. Tune on those, and keep these for the figures in the docs."""
_LATENCY = Measure("mean", is_share=False, is_bounded=False, unit="milliseconds")


class Trial:
    """A scenario changes `attributes`, and each run's `chance` of passing. The planted slice is `a0=0`."""

    def __init__(self, seed: int, runs: int) -> None:
        self.random = np.random.default_rng(seed)
        self.later = np.arange(2 * runs) >= runs
        self.attributes = [self.draw(5 - number % 4) for number in range(ATTRIBUTES)]
        self.chance = np.full(2 * runs, 0.9)
        self.clusters: NDArray[np.int64] | None = None
        self.latency: NDArray[np.float64] | None = None
        self.users: NDArray[np.int64] | None = None
        self.paired = False

    @property
    def planted(self) -> NDArray[np.bool_]:
        return np.equal(self.attributes[0], 0)

    def draw(self, values: int) -> NDArray[np.int64]:
        return self.random.integers(values, size=len(self.later))

    def happens(self, chance: float | NDArray[np.float64]) -> NDArray[np.bool_]:
        return self.random.random(len(self.later)) < chance

    def results(self) -> Results:
        values = self.happens(self.chance).astype(float) if self.latency is None else self.latency
        clusters = [None] * len(values) if self.clusters is None else list(map(str, self.clusters))
        rows = list(map(Result, self.later.tolist(), values.tolist(), clusters))
        results = Results(rows, Measure() if self.latency is None else _LATENCY, self.paired)
        for number, attribute in enumerate(self.attributes):
            for value in np.unique(attribute):
                results.add(f"a{number}", str(value), np.flatnonzero(attribute == value).tolist())
        for at, user in enumerate(() if self.users is None else self.users.tolist()):
            results.add(USER_ID, str(user), (at,))
        return results


def nothing(trial: Trial) -> None:
    """The slices differ in difficulty, and stay as they are."""
    trial.chance -= 0.3 * trial.planted + 0.1 * (trial.attributes[1] == 0)


def tiny_slices(trial: Trial) -> None:
    trial.attributes[10:] = [trial.draw(values) for values in (20, 30, 50, 100, 200) * 2]
    trial.chance -= 0.4 * (trial.attributes[10] < 5)


def sessions(trial: Trial) -> None:
    """Sessions of ten runs share their attributes, and one in five of them goes badly."""
    trial.clusters = np.arange(len(trial.later)) // 10
    trial.attributes = [each[trial.clusters] for each in trial.attributes]
    trial.chance = np.where(trial.happens(0.2), 0.2, 0.95)[trial.clusters]


def repetitions(trial: Trial) -> None:
    """Two experiments repeat each item five times. Each is good or bad at an item in its own way."""
    answers, trial.paired = np.arange(len(trial.later)) // 5, True
    trial.clusters = answers % (len(trial.later) // 10)
    trial.attributes = [each[trial.clusters] for each in trial.attributes]
    trial.chance = np.where(trial.happens(0.2)[trial.clusters] | trial.happens(0.1)[answers], 0.1, 0.95)


def users(trial: Trial) -> None:
    """A few of 500 users make most of the runs. Each has its own attributes and its own chance of passing."""
    weights = 1 / np.arange(1, 501)
    trial.users = trial.random.choice(len(weights), len(trial.later), p=weights / weights.sum())
    trial.attributes = [each[trial.users] for each in trial.attributes]
    trial.chance = trial.random.beta(4.5, 0.5, len(weights))[trial.users]


def busy_user(trial: Trial) -> None:
    """A new user makes a tenth of the runs, all with the same attributes, and they mostly fail."""
    busy = trial.later & trial.happens(0.1)
    trial.users = np.where(busy, 0, 1 + trial.draw(500))
    trial.attributes = [np.where(busy, 0, each) for each in trial.attributes]
    trial.chance[busy] = 0.2


def harmless_release(trial: Trial) -> None:
    trial.attributes[1] = (trial.later & trial.happens(0.5)).astype(int)


def uniform_fall(trial: Trial) -> None:
    nothing(trial)
    trial.chance -= 0.15 * trial.later


def all_slower(trial: Trial) -> None:
    trial.latency = (
        trial.random.lognormal(7, 1, len(trial.later)) * (1 + 3 * trial.planted) * (1 + trial.later)
    )


def fall(trial: Trial) -> None:
    trial.chance -= 0.3 * (trial.planted & trial.later)


def fall_from_70(trial: Trial) -> None:
    trial.chance -= 0.2
    fall(trial)


def correlated(trial: Trial) -> None:
    """Five other attributes copy the first on seven runs in ten."""
    trial.attributes[1:6] = [
        np.where(trial.happens(0.7), trial.attributes[0], trial.draw(5)) for _ in range(5)
    ]
    fall(trial)


def traffic(trial: Trial) -> None:
    """A slice that is 30 points harder grows from a fifth to two fifths."""
    trial.attributes[0][trial.later & trial.happens(0.25)] = 0
    trial.chance -= 0.3 * trial.planted


def new_value(trial: Trial) -> None:
    trial.attributes[0][trial.planted & ~trial.later] = 1
    trial.attributes[0][~trial.planted] = 1
    fall(trial)


def one_slower(trial: Trial) -> None:
    trial.latency = trial.random.lognormal(7, 0.5, len(trial.later)) * (1 + (trial.planted & trial.later))


SCENARIOS: dict[str, tuple[Callable[[Trial], None], Kind | None]] = {
    "nothing changed": (nothing, None),
    "nothing, with tiny slices": (tiny_slices, None),
    "nothing, with sessions": (sessions, None),
    "nothing, with repeated items": (repetitions, None),
    "nothing, with a few busy users": (users, None),
    "a harmless new release": (harmless_release, None),
    "every slice fell 15 points": (uniform_fall, None),
    "every latency doubled": (all_slower, None),
    "a fifth fell from 90% to 60%": (fall, Kind.CHANGED),
    "a fifth fell from 70% to 40%": (fall_from_70, Kind.CHANGED),
    "a fall, with correlated attributes": (correlated, Kind.CHANGED),
    "traffic moved to a harder slice": (traffic, Kind.TRAFFIC),
    "a new value on a fifth, 30 points worse": (new_value, Kind.NEW),
    "a fifth's latency doubled": (one_slower, Kind.CHANGED),
    "one busy user's runs fail": (busy_user, Kind.NEW),
}


@dataclass(frozen=True)
class Figures:
    """Shares of trials."""

    right_first: float
    """The planted slice came first, and as the right kind of finding."""
    wrong_finding: float
    """Some finding named another slice, or the planted one as the wrong kind."""
    any_claim: float
    """It named something, or said that the whole had changed."""


def simulate(scenario: str, trials: int, runs: int = RUNS, first_seed: int = FIRST_SEED) -> Figures:
    arrange, kind = SCENARIOS[scenario]
    answers: list[Explanation] = []
    for seed in range(first_seed, first_seed + trials):
        arrange(trial := Trial(seed, runs))
        answers.append(explain(trial.results()))
    planted = f"{USER_ID}=0" if arrange is busy_user else "a0=0"
    right = [[(f.slice, f.kind) == (planted, kind) for f in each.slices] for each in answers]
    return Figures(
        fmean(each[:1] == [True] for each in right),
        fmean(not all(each) for each in right),
        fmean(each.outcome is not Outcome.NO_CHANGE for each in answers),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=RUNS, help="in each window")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--only", default="", help="the scenarios that have this in their name")
    options = parser.parse_args()
    print(f"{'Scenario':<42}Named first  A wrong finding  Any claim")
    for name in (name for name in SCENARIOS if options.only in name):
        found = simulate(name, options.trials, options.runs, options.first_seed)
        print(
            f"{name:<42}{found.right_first:>11.1%}{found.wrong_finding:>17.1%}{found.any_claim:>11.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
