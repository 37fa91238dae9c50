"""How often a regression gate is wrong, and how often it decides: python -m benchmarks.simulations.gates

Every figure comes from `decide` on synthetic scorecards. An item has a difficulty that both agents share, and
each answer adds noise of its own. The candidate's true mean is the baseline's minus a known drop.
"""

import argparse
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from engine.experiments.decision import decide
from engine.experiments.gate import Gate, Requirement
from engine.experiments.scorecard import EvaluatorScores, Score, Scorecard
from engine.statistics.claims import ClaimResult

Values = NDArray[np.float64]
Agent = Callable[[np.random.Generator, Values, int], Values]

TOLERANCE = 0.05
# A drop just past the tolerance is the hardest to keep from passing.
DROPS = (0.0, 0.051, 0.2, 0.5)
SIZES = (20, 100, 500)
GATE = Gate(requirements=(Requirement(evaluator="quality", max_regression=TOLERANCE),))


def pass_or_fail(rng: np.random.Generator, means: Values, repetitions: int) -> Values:
    return rng.binomial(1, means, (repetitions, len(means))).astype(np.float64)


def graded(rng: np.random.Generator, means: Values, repetitions: int) -> Values:
    return rng.beta(8 * means + 1e-9, 8 * (1 - means) + 1e-9, (repetitions, len(means)))


# How an answer is scored, the baseline's true mean, and the repetitions of each item.
SCENARIOS: dict[str, tuple[Agent, float, int]] = {
    "pass/fail": (pass_or_fail, 0.8, 1),
    "pass/fail, baseline all pass": (pass_or_fail, 1.0, 1),
    "pass/fail, 3 repetitions": (pass_or_fail, 0.8, 3),
    "graded": (graded, 0.8, 1),
}


def draw(rng: np.random.Generator, scenario: str, items: int, drop: float) -> tuple[Scorecard, Scorecard]:
    """A candidate and its baseline."""
    agent, mean, repetitions = SCENARIOS[scenario]
    means = np.ones(items) if mean == 1 else rng.beta(mean, 1 - mean, items)
    # The drop breaks a few items altogether, which a small sample can miss and repetitions cannot reveal.
    intact = rng.random(items) >= drop / mean
    baseline, candidate = agent(rng, means, repetitions), agent(rng, means, repetitions) * intact
    return _scorecard(candidate), _scorecard(baseline)


def verdict_rates(scenario: str, items: int, drop: float, rounds: int) -> dict[ClaimResult, float]:
    rng = np.random.default_rng([items, round(drop * 1000)])
    verdicts: Counter[ClaimResult] = Counter()
    for _ in range(rounds):
        verdicts[decide(GATE, *draw(rng, scenario, items, drop)).verdict] += 1
    return {verdict: verdicts[verdict] / rounds for verdict in ClaimResult}


def _scorecard(values: Values) -> Scorecard:
    trials = {
        str(item): tuple(Score(value, "pass" if value >= 0.7 else "fail") for value in repeated)
        for item, repeated in enumerate(values.T.tolist())
    }
    scores = EvaluatorScores(name="quality", digest="quality", trials=trials)
    return Scorecard(
        name="", dataset_digest="", item_count=len(trials), repetitions=len(values), evaluators=(scores,)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1000)
    rounds = parser.parse_args().rounds
    print("| Scores | Items | Equal fails | -0.051 passes | Equal passes | -0.2 fails | -0.5 fails |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        for items in SIZES:
            equal, marginal, *worse = (verdict_rates(scenario, items, drop, rounds) for drop in DROPS)
            rates = [equal[ClaimResult.FAIL], marginal[ClaimResult.PASS], equal[ClaimResult.PASS]]
            rates += [each[ClaimResult.FAIL] for each in worse]
            print(f"| {scenario} | {items} |", *(f"{rate:.1%} |" for rate in rates), flush=True)


if __name__ == "__main__":
    main()
