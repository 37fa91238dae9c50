"""Totals of evaluations. A *tally* counts subjects by their latest outcome.

Time is counted in whole minutes since 1970, and a subject belongs to the minute in which its run arrived.
So a backfill fills in the past, and does not pass for today's traffic.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.judge import JudgeConfig
from engine.statistics.intervals import Interval, Sample, Scale, mean_interval
from engine.validation import Invalid

UNSCORED = ("unmeasured", "withheld", "over_budget", "failed", "cancelled")
COUNTS = ("scored", "passed", "not_passed", *UNSCORED, "evidence_cut")

FIRST_MONDAY = 4 * 24 * 60
"""Periods are counted from this minute, so that weeks start on Mondays."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Tally:
    scored: int = 0
    passed: int = 0
    not_passed: int = 0
    """Results labelled `fail`. `failed` counts evaluations that ended in an error."""
    unmeasured: int = 0
    withheld: int = 0
    over_budget: int = 0
    failed: int = 0
    cancelled: int = 0
    evidence_cut: int = 0
    """The results whose judge did not see all of the evidence."""
    total: float = 0.0
    total_of_squares: float = 0.0
    smallest: float | None = None
    largest: float | None = None
    """These two may remember a score that was since superseded, which can only widen an interval."""

    def __add__(self, other: "Tally") -> "Tally":
        sums = {
            name: getattr(self, name) + getattr(other, name)
            for name in (*COUNTS, "total", "total_of_squares")
        }
        ends = [end for each in (self, other) for end in (each.smallest, each.largest) if end is not None]
        return Tally(**sums, smallest=min(ends, default=None), largest=max(ends, default=None))

    @property
    def subjects(self) -> int:
        return self.scored + sum(int(getattr(self, name)) for name in UNSCORED)

    @property
    def scores(self) -> Sample:
        return Sample(self.scored, self.total, self.total_of_squares, self.smallest or 0, self.largest or 0)

    @property
    def passes(self) -> Sample:
        return Sample.from_passes(self.passed, self.passed + self.not_passed)

    @property
    def scale(self) -> Scale:
        """Only a number from outside can be negative."""
        if self.passed + self.not_passed:
            return Scale.SCORE
        return Scale.MEASUREMENT_DIFFERENCE if (self.smallest or 0) < 0 else Scale.MEASUREMENT

    @property
    def mean(self) -> Interval | None:
        """None for choices and words, which have no score."""
        return None if self.smallest is None else mean_interval(self.scores, self.scale)

    @property
    def pass_rate(self) -> Interval | None:
        """None for a measurement."""
        return mean_interval(self.passes, Scale.SCORE)


@dataclass(frozen=True, slots=True)
class Ranking:
    """Of `count` scores, how many are within a limit, and the value at a percentile."""

    count: int
    within: int
    percentile: float | None


@dataclass(frozen=True, slots=True)
class Part:
    """A criterion or a choice, read as a score of its own. A choice scores 1 where it was picked, else 0."""

    name: str
    pass_threshold: float = 1.0


def part_of(config: EvaluatorConfig, criterion: str | None, choice: str | None) -> Part | None:
    """Finds the named part of an evaluator. A criterion passes at its judge's threshold."""
    for field, name, known in (
        ("criterion", criterion, config.criterion_names),
        ("choice", choice, config.categories),
    ):
        if name is not None and name not in known:
            raise Invalid(
                field, f"This version has no {field} {name!r}. It has: {', '.join(known) or 'none'}."
            )
    if criterion is not None and isinstance(config, JudgeConfig):
        return Part(criterion, config.pass_threshold)
    return None if choice is None else Part(choice)


def minute_of(at: datetime) -> int:
    return (at - _EPOCH) // _MINUTE


def minute_after(at: datetime) -> int:
    """The first minute that starts at or after this time."""
    return math.ceil((at - _EPOCH) / _MINUTE)


def start_of(minute: int) -> datetime:
    return _EPOCH + minute * _MINUTE


def period_of(minute: int, minutes: int) -> int:
    """The first minute of the period, so many minutes long, that holds this one."""
    return minute - (minute - FIRST_MONDAY) % minutes
