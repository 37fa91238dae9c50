"""Tests whether a sample shows a mean to be on the right side of a limit, on the wrong side, or neither."""

import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator

from engine.files.problems import shown
from engine.statistics.intervals import TAIL, Interval, Sample, Scale, bounded, lower_bound, upper_bound

Side = Literal["floor", "ceiling"]


def is_statistic(name: str) -> bool:
    return bool(re.fullmatch(r"mean|pass_rate|p(100|[0-9]{1,2}(\.[0-9]{1,3})?)", name))


def _known_statistic(name: str) -> str:
    if not is_statistic(name):
        raise ValueError(f"{shown(name)} is not known. Use mean, pass_rate or a percentile such as p95.")
    return name


Statistic = Annotated[str, AfterValidator(_known_statistic)]


def percent_of(statistic: str) -> float | None:
    """A percentile's rank, or None for an average."""
    return None if statistic in ("mean", "pass_rate") else float(statistic[1:])


class ClaimResult(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True, slots=True)
class Claim:
    """A claim that the true mean behind a non-empty sample is within `limit`.

    A false claim passes with a chance of at most TAIL, and a true one fails with at most `failing_tail`.
    """

    sample: Sample
    scale: Scale
    side: Side
    limit: float
    failing_tail: float = TAIL

    @property
    def is_absolute(self) -> bool:
        """Whether the limit is at the scale's end, and so allows no exception.

        One value refutes such a claim and no sample proves it, so it is read as being about these values
        only.
        """
        return self.limit == self.scale.value[self.side == "floor"]

    def interval(self) -> Interval:
        return bounded(self.sample.mean, *self._bounds())

    def verdict(self) -> ClaimResult:
        if self.is_absolute:
            holds = self.sample.smallest == self.sample.largest == self.limit
            return ClaimResult.PASS if holds else ClaimResult.FAIL
        low, high = self._bounds()
        if low >= self.limit if self.side == "floor" else high <= self.limit:
            return ClaimResult.PASS
        if high < self.limit if self.side == "floor" else low > self.limit:
            return ClaimResult.FAIL
        return ClaimResult.INCONCLUSIVE

    def more_values_needed(self, max_count: int) -> int | None:
        """How many more values like these would give a verdict. None if `max_count` in all would not."""

        def decides(count: int) -> bool:
            return replace(self, sample=self.sample.grown_to(count)).verdict() is not ClaimResult.INCONCLUSIVE

        counts = range(self.sample.count, max_count + 1)
        more = bisect_left(counts, True, key=decides)
        return more if more < len(counts) else None

    def _bounds(self) -> tuple[float, float]:
        below, above = (TAIL, self.failing_tail) if self.side == "floor" else (self.failing_tail, TAIL)
        return lower_bound(self.sample, self.scale, below), upper_bound(self.sample, self.scale, above)
