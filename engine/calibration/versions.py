"""Two versions of a judge on the same labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from engine.calibration.agreement import Agreement, Confusion, agreement
from engine.statistics.intervals import Interval, Scale, mean_interval
from engine.statistics.sample import Sample


class Verdicts(NamedTuple):
    """Whether the reviewer, the first version and the second passed one subject."""

    label: bool
    first: bool
    second: bool


@dataclass(frozen=True, slots=True)
class VersionComparison:
    """A change is the second version's rate minus the first's, paired by subject.

    `fixed` counts the subjects that only the second gets right, and `broken` those that only the first does.
    `better` is None while the interval of the change in accuracy includes zero.
    """

    first: Agreement
    second: Agreement
    fixed: int
    broken: int
    accuracy_change: Interval | None
    true_positive_rate_change: Interval | None
    true_negative_rate_change: Interval | None
    better: Literal["first", "second"] | None


def compare_versions(subjects: Sequence[Verdicts]) -> VersionComparison:
    """Takes the labelled subjects that both versions scored and neither holds as a worked example."""
    gains = [(each.second == each.label) - (each.first == each.label) for each in subjects]

    def change(*labels: bool) -> Interval | None:
        values = [gain for gain, each in zip(gains, subjects, strict=True) if each.label in labels]
        return mean_interval(Sample.of(values), Scale.SCORE_DIFFERENCE)

    accuracy = change(True, False)
    low, high = (accuracy.low or 0, accuracy.high or 0) if accuracy else (0, 0)
    return VersionComparison(
        first=agreement(Confusion.of((each.label, each.first) for each in subjects)),
        second=agreement(Confusion.of((each.label, each.second) for each in subjects)),
        fixed=gains.count(1),
        broken=gains.count(-1),
        accuracy_change=accuracy,
        true_positive_rate_change=change(True),
        true_negative_rate_change=change(False),
        better="second" if low > 0 else "first" if high < 0 else None,
    )
