"""Confidence intervals for a mean or a pass rate that hold on few, equal or skewed values.

The method is Gaffke's bound. Add to the sample one value at the worst end of the scale, which stands for the
rare outcome that has not been seen yet; weight all values at random (a flat Dirichlet); and take a quantile
of the weighted mean. That quantile is read here from the Beta distribution with the same range, mean and
variance, so five aggregates are enough. On pass/fail data this is exactly the Clopper-Pearson interval.

A *scale* is the range that values can take. A measurement's has no upper end, and then no interval holds
for every distribution. The unseen value is taken as twice the largest seen, and at least one unit.

A *tail* is the chance allowed for the truth to lie beyond one bound: 0.025 each for a 95% interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

TAIL = 0.025
# With fewer values than this, the largest says too little about an open end of the scale.
MIN_COUNT_FOR_OPEN_END = 8


class Scale(Enum):
    SCORE = (0.0, 1.0)
    SCORE_DIFFERENCE = (-1.0, 1.0)
    MEASUREMENT = (0.0, math.inf)
    MEASUREMENT_DIFFERENCE = (-math.inf, math.inf)


@dataclass(frozen=True, slots=True)
class Sample:
    """A set of values, as five aggregates that SQL can compute.

    With a `count` of zero, the rest are unused.
    """

    count: int
    total: float = 0.0
    total_of_squares: float = 0.0
    smallest: float = 0.0
    largest: float = 0.0

    @classmethod
    def from_values(cls, values: Sequence[float]) -> "Sample":
        if not values:
            return cls(0)
        squares = math.fsum(value * value for value in values)
        return cls(len(values), math.fsum(values), squares, min(values), max(values))

    @classmethod
    def from_passes(cls, passes: int, count: int) -> "Sample":
        """Builds a sample in which a pass is 1 and a fail is 0, so that the mean is the pass rate."""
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


@dataclass(frozen=True, slots=True)
class Interval:
    """An estimate and its bounds. A bound of None means that the data cannot bound that side."""

    estimate: float
    low: float | None
    high: float | None


def rate_interval(passes: int, count: int) -> Interval | None:
    """The exact 95% interval of a pass rate, or None if nothing was counted."""
    return mean_interval(Sample.from_passes(passes, count), Scale.SCORE)


def mean_interval(sample: Sample, scale: Scale) -> Interval | None:
    """The 95% interval of a mean, or None for an empty sample."""
    if sample.count == 0:
        return None
    return bounded(sample.mean, lower_bound(sample, scale), upper_bound(sample, scale))


def nearest_rank(percent: float, count: int) -> int:
    """The index of a percentile among so many sorted values."""
    return max(math.ceil(round(percent * count / 100, 9)), 1) - 1


def bounded(estimate: float, low: float, high: float) -> Interval:
    """An interval that JSON can carry: an infinite bound becomes None."""
    return Interval(estimate, low if math.isfinite(low) else None, high if math.isfinite(high) else None)


def lower_bound(sample: Sample, scale: Scale, tail: float = TAIL) -> float:
    """Returns a value that the true mean is below with a chance of at most `tail`. May be infinite."""
    return _bound(sample, scale.value[0], tail)


def upper_bound(sample: Sample, scale: Scale, tail: float = TAIL) -> float:
    """Returns a value that the true mean is above with a chance of at most `tail`. May be infinite."""
    return _bound(sample, scale.value[1], 1 - tail)


def _bound(sample: Sample, end: float, level: float) -> float:
    # Imported here because SciPy would otherwise delay every command's start.
    from scipy.special import betaincinv

    count = sample.count
    if count == 0 or (math.isinf(end) and count < MIN_COUNT_FOR_OPEN_END):
        return end
    unseen = end
    if math.isinf(end):
        unseen = math.copysign(max(2 * abs(sample.smallest), 2 * abs(sample.largest), 1.0), end)
    start = min(sample.smallest, unseen)
    width = max(sample.largest, unseen) - start
    if width**2 == 0:
        return start

    gap = unseen - sample.mean
    centre = (sample.mean + gap / (count + 1) - start) / width
    spread = (sample.variance + gap**2 / (count + 1)) * count / (count + 1) / width**2
    if spread <= 0 or not 0 < centre < 1:
        return sample.mean
    # No values within a range vary more than two-valued ones do; only rounding could say otherwise.
    size = (count + 2) * max(centre * (1 - centre) / spread, 1.0) - 1
    bound = start + width * float(betaincinv(centre * size, (1 - centre) * size, level))
    return min(bound, sample.mean) if level < 0.5 else max(bound, sample.mean)
