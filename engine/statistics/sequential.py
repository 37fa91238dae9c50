"""Tests a claim after every value, so that sampling can stop as soon as the claim is shown to be false.

The test bets against the claim. A stake of 1 grows with each value on the wrong side of the limit, and
shrinks with each on the right side. If the claim is true the game is fair at best, so the stake ever reaches
1 / tail with a chance of at most tail (Ville's inequality), however often one looks. The values must come in
an order that does not depend on them.
"""

import math
from collections.abc import Iterable

from engine.statistics.claims import Claim

BETS = (0.1, 0.2, 0.35, 0.5, 0.75)
"""The stake is split evenly among these. Each is the share of its part that the best value would lose."""


def values_to_refute(claim: Claim, values: Iterable[float]) -> int | None:
    """After how many of the values the claim is refuted at its `failing_tail`, or None if it never is.

    A bet needs a bounded loss, so a claim is never refuted if the scale is open on its good side.
    """
    best = claim.scale.value[claim.side == "floor"]
    if math.isinf(best) or claim.is_absolute:
        return None
    stakes = [1 / len(BETS)] * len(BETS)
    for count, value in enumerate(values, 1):
        loss = (value - claim.limit) / (best - claim.limit)
        stakes = [stake * (1 - bet * loss) for stake, bet in zip(stakes, BETS, strict=True)]
        if sum(stakes) * claim.failing_tail >= 1:
            return count
    return None
