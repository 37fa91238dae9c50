"""How the bar rises with each *try*: one test of one draft on a metric's held-out labels.

Try number k may recommend a draft that is no better with a chance of 5% / (k (k + 1)). Those chances add up
to less than 5%, however the tries depend on one another. A *round* is ten tries. It wears out the labels that
it tested on, and the next round uses only others.
"""

import math
from dataclasses import dataclass

from engine.statistics.intervals import Sample, Scale, lower_bound

FALSE_RECOMMENDATIONS = 0.05
"""The most that the chance may be of recommending, in a whole round, any draft that is no better."""
TRIES_IN_A_ROUND = 10
MIN_TESTED = 15
_MOST_GROWTH = 64


@dataclass(frozen=True, slots=True)
class Try:
    round: int = 1
    number: int = 1

    @property
    def tail(self) -> float:
        return FALSE_RECOMMENDATIONS / (self.number * (self.number + 1))

    @property
    def confidence(self) -> float:
        """The level of the two-sided interval whose lower end decides: 95% at the first try."""
        return 1 - 2 * self.tail

    def next(self) -> "Try":
        return Try(self.round + 1) if self.number == TRIES_IN_A_ROUND else Try(self.round, self.number + 1)


def more_subjects_needed(tested: int, mistakes: int, this_try: Try) -> int | None:
    """How many more test subjects it takes before a draft that makes no mistake could be recommended.

    `mistakes` is how many of the tested subjects the version gets wrong, or may. Further subjects are taken
    to be like these. Returns None if the version makes too few mistakes to say.
    """
    if tested < MIN_TESTED and not mistakes:
        return MIN_TESTED - tested
    perfect = Sample.from_passes(mistakes, tested)
    count = max(tested, MIN_TESTED)
    while count <= max(tested, MIN_TESTED) * _MOST_GROWTH:
        if lower_bound(perfect.grown_to(count), Scale.SCORE_DIFFERENCE, this_try.tail) > 0:
            return count - tested
        count = math.ceil(count * 1.05)
    return None
