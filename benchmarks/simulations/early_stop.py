"""How often stopping early is wrong, and how soon it stops: python -m benchmarks.simulations.early_stop

The experiments are those of `gates.py`. Each is looked at after every item, which is the most chances to be
wrong that a real one can have. One that never stops then meets the gate's ordinary test.
"""

import argparse
from bisect import bisect_left
from dataclasses import dataclass
from statistics import median

import numpy as np

from benchmarks.simulations.gates import GATE, SCENARIOS, TOLERANCE, draw
from engine.experiments.decision import decide, is_certain_to_fail
from engine.experiments.early_stop import shuffled_ids
from engine.experiments.item_digests import ItemDigests
from engine.experiments.scorecard import Scorecard
from engine.statistics.claims import ClaimResult

ITEMS = 500


@dataclass(frozen=True)
class Outcome:
    """`fails` counts stops and final failures alike. An experiment that never stops takes all its items."""

    fails: float
    median_items: float


def simulate(scenario: str, drop: float, rounds: int, items: int = ITEMS) -> Outcome:
    rng = np.random.default_rng([items, round(drop * 1000)])
    digests = {str(item): ItemDigests(content=str(item)) for item in range(items)}
    failures, taken = 0, []
    for seed in range(rounds):
        candidate, baseline = draw(rng, scenario, items, drop)
        candidate = candidate.model_copy(update={"items": digests, "shuffle_seed": str(seed)})
        stop = _first_stop(candidate, baseline)
        failures += stop is not None or decide(GATE, candidate, baseline).verdict is ClaimResult.FAIL
        taken.append(stop or items)
    return Outcome(failures / rounds, median(taken))


def _first_stop(candidate: Scorecard, baseline: Scorecard) -> int | None:
    order, [scores] = shuffled_ids(candidate), candidate.evaluators

    def stops_by(count: int) -> bool:
        so_far = candidate.model_copy(update={"evaluators": (scores.of_items(set(order[:count])),)})
        return is_certain_to_fail(GATE, so_far, baseline)

    # More items never undo a stop, so a search finds what a look after each would.
    return bisect_left(range(len(order)), True, key=stops_by) if stops_by(len(order)) else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    rounds = parser.parse_args().rounds
    print("| Scores | Equal fails | -0.05 fails | -0.2 fails | -0.2 takes | -0.5 takes |")
    print("|---|--:|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        found = [simulate(scenario, drop, rounds) for drop in (0, TOLERANCE, 0.2, 0.5)]
        rates = (f"{each.fails:.1%} |" for each in found[:3])
        print(f"| {scenario} |", *rates, *(f"{each.median_items:.0f} |" for each in found[2:]), flush=True)


if __name__ == "__main__":
    main()
