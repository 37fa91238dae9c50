"""Formats numbers, intervals and coverage the same way in every report."""

from engine.experiments.scorecard import MissingScore
from engine.experiments.values import Coverage
from engine.plurals import counted
from engine.statistics.intervals import Interval


def number(value: float, *, percent: bool = False, signed: bool = False) -> str:
    sign = "+" if signed else ""
    if percent:
        return f"{value:{sign}z.1%}"
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 3
    return f"{value:{sign}z,.{decimals}f}"


def interval_text(interval: Interval | None, *, percent: bool = False, signed: bool = False) -> str:
    """Formats an interval as "85.0% (62.1% to 96.8%)"."""
    if interval is None:
        return "-"
    estimate, low, high = (
        "no bound" if value is None else number(value, percent=percent, signed=signed)
        for value in (interval.estimate, interval.low, interval.high)
    )
    return (
        f"{estimate} (too few for an interval)"
        if low == high == "no bound"
        else f"{estimate} ({low} to {high})"
    )


def coverage_text(coverage: Coverage) -> str:
    """Formats coverage as "1 of 4 measured (3 over budget)"."""
    gaps = ", ".join(f"{count:,} {gap.replace('_', ' ')}" for gap, count in coverage.gaps.items())
    return f"{coverage.measured:,} of {coverage.items:,} measured" + (f" ({gaps})" if gaps else "")


def baseline_text(coverage: Coverage) -> str:
    """A baseline's coverage, which names its crashes even when there are none."""
    return coverage_text(coverage) + ("" if MissingScore.CRASHED in coverage.gaps else ", 0 crashed")


def unseen_text(coverage: Coverage) -> str:
    """Says what the evaluator did not see, such as "2 of 4 items had no trace". Nothing if it saw all."""
    answers = counted(coverage.items * coverage.repetitions, "answer" if coverage.repetitions > 1 else "item")
    counts = {"no trace": coverage.untraced, "their evidence cut": coverage.evidence_cut}
    return ", and ".join(f"{count:,} of {answers} had {what}" for what, count in counts.items() if count)


def printable(text: str) -> str:
    """Users' text on one line, with control characters spelt out, as a terminal and XML need."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
