"""How often `jurat evaluators improve` recommends a draft: python -m benchmarks.simulations.improve

Subjects differ in difficulty, and each verdict has noise of its own. As in the product, all of a round's
tries share the held-out labels and the version's stored verdicts. The labels are synthetic and always right.
"""

import argparse
from functools import cache

import numpy as np

from engine.improvement.decision import gain_interval
from engine.improvement.tries import TRIES_IN_A_ROUND, Try

HELD_OUT = (20, 50, 100, 500)
VERSION_ACCURACY = 0.7
# Any one subject is judged right with a chance that is drawn from a Beta distribution of this size.
_LIKENESS = 2.0


@cache
def shows_gain(fixed: int, broken: int, count: int, this_try: Try) -> bool:
    gain = gain_interval(fixed, broken, count, this_try)
    return gain is not None and (gain.low or 0) > 0


def _recommends(version: np.ndarray, draft: np.ndarray, this_try: Try) -> bool:
    """Each array says on which subjects a judge was right."""
    return shows_gain(int((draft & ~version).sum()), int((version & ~draft).sum()), len(version), this_try)


def _chances(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.beta(VERSION_ACCURACY * _LIKENESS, (1 - VERSION_ACCURACY) * _LIKENESS, count)


def false_recommendations(count: int, rounds: int, rising: bool = True, picked: bool = False) -> float:
    """The share of rounds that recommend any of their drafts, each exactly as accurate as the version.

    Without `rising`, every try uses a 95% interval. With `picked`, half of the labels were chosen because the
    version got them wrong.
    """
    rng, found = np.random.default_rng(count), 0
    for _ in range(rounds):
        chances = _chances(rng, count * 20)
        version = rng.random(len(chances)) < chances
        tested = np.arange(count)
        if picked:
            tested[: count // 2] = count + np.flatnonzero(~version[count:])[: count // 2]
        found += any(
            _recommends(version[tested], rng.random(count) < chances[tested], Try(1, number if rising else 1))
            for number in range(1, TRIES_IN_A_ROUND + 1)
        )
    return found / rounds


def power(count: int, rounds: int, number: int) -> float:
    """How often try `number` recommends a draft that makes a third of the version's mistakes."""
    rng, found = np.random.default_rng(count), 0
    for _ in range(rounds):
        chances = _chances(rng, count)
        version, draft = rng.random(count) < chances, rng.random(count) < 1 - (1 - chances) / 3
        found += _recommends(version, draft, Try(1, number))
    return found / rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4000)
    rounds = parser.parse_args().rounds
    print(
        "| Held-out labels | Equal | Equal, fixed bar | Equal, hand-picked | Better, try 1 | Try 3 | Try 10 |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for count in HELD_OUT:
        shares = (
            false_recommendations(count, rounds),
            false_recommendations(count, rounds, rising=False),
            false_recommendations(count, rounds, picked=True),
            *(power(count, rounds, number) for number in (1, 3, TRIES_IN_A_ROUND)),
        )
        print(f"| {count} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
