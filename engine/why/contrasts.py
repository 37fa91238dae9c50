"""Tests a difference between the means of groups, on few, skewed or clustered values.

A *contrast* is a signed sum of the groups' means. Its variance is the largest of three estimates: from each
group's own spread, from the spread that neighbouring groups share, and from whole clusters. Paired values use
only the last. Each group is also given a little spread that it has not shown, so that ten passes out of ten
do not pass for certainty.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from engine.statistics.intervals import Interval
from engine.why.results import MIN_COUNT

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]
Codes = NDArray[np.intp]

_UNSEEN_SPREAD = 0.5
"""What one more pass and one more fail would add to a group's sum of squares."""


@dataclass(frozen=True, slots=True)
class Contrast:
    estimate: float = 0.0
    error: float = math.inf
    """The standard error. It is infinite if a group is too small to test."""
    freedom: float = 1.0

    @property
    def is_tested(self) -> bool:
        return math.isfinite(self.error)

    @property
    def p_value(self) -> float:
        """Two-sided."""
        return 2 * float(stdtr(self.freedom, -abs(self.estimate) / self.error))

    def interval(self, level: float) -> Interval:
        if not self.is_tested:
            return Interval(self.estimate, None, None)
        margin = self.error * float(stdtrit(self.freedom, 1 - level / 2))
        return Interval(self.estimate, self.estimate - margin, self.estimate + margin)


@dataclass(frozen=True)
class Values:
    values: Numbers
    later: Mask
    clusters: Codes | None = None
    """None if every value is independent of the others."""
    paired: bool = False
    spread: float = 1.0
    """The distance between a low value and a high one."""

    def among(self, kept: Mask) -> "Values":
        clusters = None if self.clusters is None else self.clusters[kept]
        return Values(self.values[kept], self.later[kept], clusters, self.paired, self.spread)

    def change(self) -> Contrast:
        """The later mean less the earlier."""
        return self._contrast(self.later.astype(np.intp), (-1, 1), self.paired)

    def change_in_share(self, inside: Mask) -> Contrast:
        return Values(inside.astype(float), self.later, self.clusters, self.paired).change()

    def gap(self, inside: Mask) -> Contrast:
        """The mean inside a slice less the mean outside it."""
        return self._contrast(inside.astype(np.intp), (-1, 1), paired=False)

    def extra_change(self, inside: Mask) -> Contrast:
        """The change inside a slice less the change outside it."""
        return self._contrast(2 * inside.astype(np.intp) + self.later, (1, -1, -1, 1), self.paired)

    def _contrast(self, groups: Codes, signs: tuple[int, ...], paired: bool) -> Contrast:
        size = len(signs)
        counts = np.bincount(groups, minlength=size)
        if not counts.all():
            return Contrast()
        means = np.bincount(groups, self.values, size) / counts
        estimate, independent = float(means @ signs), self._independent(groups, counts)
        if independent.min() < MIN_COUNT:
            return Contrast(estimate)
        residuals = self.values - means[groups]
        squares = np.bincount(groups, residuals**2, size)
        own = squares / counts / (counts - 1)
        shared = np.repeat(squares.reshape(-1, 2).sum(1) / (counts.reshape(-1, 2).sum(1) - 2), 2) / counts
        variance = max(own.sum(), shared.sum())
        if self.clusters is not None:
            weights = signs / counts * np.sqrt(independent / (independent - 1))
            of_clusters = (np.bincount(self.clusters, weights[groups] * residuals) ** 2).sum()
            # Scaled up as the shared spread is, since a small group of clusters may happen to be all alike.
            variance = of_clusters if paired else max(variance, of_clusters * variance / (own.sum() or 1))
        unseen = _UNSEEN_SPREAD * self.spread**2 / independent / (independent - 1)
        parts = np.maximum(own, shared) * counts / independent + unseen
        freedom = parts.sum() ** 2 / (parts**2 / (independent - 1)).sum() / (2 if paired else 1)
        return Contrast(estimate, math.sqrt(variance + unseen.sum()), float(freedom))

    def _independent(self, groups: Codes, counts: Codes) -> Numbers:
        """How many clusters of equal size each group is worth."""
        if self.clusters is None:
            return counts.astype(float)
        cells = self.clusters * len(counts) + groups
        return counts**2 / np.bincount(groups, np.bincount(cells)[cells], len(counts))
