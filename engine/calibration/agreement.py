"""How far a judge agrees with reviewers' labels.

*Positive* means pass. The true-positive rate is the share of the subjects that reviewers passed which the
judge passed too; the true-negative rate is the same for fails. *Kappa* is Cohen's: agreement beyond what the
two pass rates would give by chance, where 1 is perfect and 0 is none.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from engine.statistics.intervals import TAIL, Interval, rate_interval

KAPPA_DRAWS = 10_000


@dataclass(frozen=True, slots=True)
class Confusion:
    """A false positive is a subject that the judge passed and the reviewer failed."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0

    @classmethod
    def of(cls, labels_and_verdicts: Iterable[tuple[bool, bool]]) -> "Confusion":
        """From pairs of whether the reviewer passed a subject and whether the judge did."""
        seen = Counter(labels_and_verdicts)
        return cls(seen[True, True], seen[False, True], seen[True, False], seen[False, False])

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return self.true_positives, self.false_positives, self.false_negatives, self.true_negatives


@dataclass(frozen=True, slots=True)
class Agreement:
    """Figures with 95% intervals. One that the labels do not define is None, as kappa is if all is pass."""

    labels: int
    confusion: Confusion
    accuracy: Interval | None
    true_positive_rate: Interval | None
    true_negative_rate: Interval | None
    kappa: Interval | None


def agreement(confusion: Confusion) -> Agreement:
    tp, fp, fn, tn = confusion.counts
    labels = sum(confusion.counts)
    return Agreement(
        labels=labels,
        confusion=confusion,
        accuracy=rate_interval(tp + tn, labels),
        true_positive_rate=rate_interval(tp, tp + fn),
        true_negative_rate=rate_interval(tn, tn + fp),
        kappa=None if labels in (tp, tn) else _kappa_interval(tp, fp, fn, tn),
    )


def _kappa_interval(tp: int, fp: int, fn: int, tn: int) -> Interval:
    """As for a mean, each bound adds one unseen label that tells against it and weights all at random.

    The usual standard error would be zero for a judge that has agreed ten times out of ten.
    """
    # Imported here because NumPy would otherwise delay every command's start.
    import numpy as np

    def quantile(counts: tuple[float, ...], level: float) -> float:
        # A fixed seed, so that the same labels always give the same interval.
        weights = np.random.default_rng(0).standard_gamma(counts, size=(KAPPA_DRAWS, 4))
        return float(np.quantile(_kappa(*weights.T), level))

    estimate = _kappa(tp, fp, fn, tn)
    low = quantile((tp, fp + 0.5, fn + 0.5, tn), TAIL)
    high = quantile((tp + (tp <= tn), fp, fn, tn + (tn <= tp)), 1 - TAIL)
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _kappa(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
    """Takes numbers, or arrays of them."""
    return 2 * (tp * tn - fp * fn) / ((tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
