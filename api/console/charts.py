"""Computes chart positions as percentages, so that an SVG fits any width without stretching its text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from engine.statistics.intervals import Interval
from services.monitoring.summaries import Figures, Period


@dataclass(frozen=True)
class Axis:
    low: float = 0
    high: float = 1

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0
        return round(100 * min(max(share, 0), 1), 2)

    def reach(self, interval: Interval) -> tuple[float, float]:
        """Returns the positions of an interval's ends. A side with no bound runs to the edge."""
        low, high = interval.low, interval.high
        return 0 if low is None else self.at(low), 100 if high is None else self.at(high)


@dataclass(frozen=True)
class Column:
    period: Period
    value: Interval | None
    x: float
    width: float


def axis_for(intervals: Iterable[Interval | None], unit: str | None) -> Axis:
    """Returns an axis that fits. Scores and rates always span 0 to 1, so that charts can be compared."""
    shown = [each for each in intervals if each]
    is_signed = any(each.estimate < 0 for each in shown)  # Only an outside score can be.
    return Axis() if unit in (None, "%") else Axis(-_furthest(shown) * is_signed, _furthest(shown))


def axis_around_zero(interval: Interval | None, unit: str | None) -> Axis:
    furthest = 1 if unit in (None, "%") else _furthest([interval]) * 1.1
    return Axis(-furthest, furthest)


def headline(figures: Figures, unit: str | None) -> Interval | None:
    """The pass rate, if `unit` is "%", and otherwise the mean."""
    return figures.pass_rate if unit == "%" else figures.mean


def columns(periods: Sequence[Period], unit: str | None) -> list[Column]:
    width = 100 / max(len(periods), 1)
    return [
        Column(period, headline(period, unit), round((index + 0.5) * width, 2), round(width * 0.62, 2))
        for index, period in enumerate(periods)
    ]


def share(part: float, whole: float | None) -> float:
    return Axis(0, whole or 0).at(part)


def _furthest(intervals: Iterable[Interval | None]) -> float:
    ends = [end for each in intervals if each for end in (each.low, each.estimate, each.high)]
    return max((abs(end) for end in ends if end), default=1)
