"""What the intervals need to know of a set of values: five aggregates that SQL can compute."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sample:
    """With a `count` of zero, the other fields are not read."""

    count: int
    total: float = 0.0
    total_of_squares: float = 0.0
    smallest: float = 0.0
    largest: float = 0.0

    @classmethod
    def of(cls, values: Sequence[float]) -> "Sample":
        if not values:
            return cls(0)
        squares = math.fsum(value * value for value in values)
        return cls(len(values), math.fsum(values), squares, min(values), max(values))

    @classmethod
    def of_passes(cls, passes: int, count: int) -> "Sample":
        """A pass is 1 and a fail is 0, so the mean is the pass rate."""
        if not 0 <= passes <= count:
            raise ValueError(f"{passes} passes cannot come from {count} results.")
        return cls(count, passes, passes, float(passes == count), float(passes > 0))

    @property
    def mean(self) -> float:
        # Rounding in the sum can put the quotient just outside the values' own range.
        return min(max(self.total / self.count, self.smallest), self.largest)

    @property
    def variance(self) -> float:
        return max(self.total_of_squares / self.count - self.mean**2, 0.0)

    def grown_to(self, count: int) -> "Sample":
        """The sample that `count` values would give if the further ones looked like these."""
        factor = count / self.count
        return Sample(count, self.total * factor, self.total_of_squares * factor, self.smallest, self.largest)
