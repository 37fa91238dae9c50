"""pass^k is the chance that k tries at one item all pass. It falls with k for an agent that is unreliable."""

import math
import re


def k_of(statistic: str) -> int | None:
    """The k of a name such as "pass^2", or None for any other."""
    found = re.fullmatch(r"pass\^([1-9][0-9]{0,2})", statistic)
    return int(found[1]) if found else None


def pass_k(passes: int, tries: int, k: int) -> float:
    """An unbiased estimate from at least k tries: the share of their sets of k in which every one passed."""
    return math.comb(passes, k) / math.comb(tries, k)
