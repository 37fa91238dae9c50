"""Compares a draft with a version on the held-out subjects, and decides whether to recommend it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from engine.calibration.agreement import Verdicts, VersionComparison, compare_versions
from engine.evaluations.outcomes import ErrorType, Failed, Label, Outcome, Scored, Unmeasured
from engine.improvement.tries import MIN_TESTED, Try
from engine.statistics.intervals import Interval, Sample, Scale, bounded, lower_bound, upper_bound

_ABOUT_THE_SUBJECT = (ErrorType.MODEL_REFUSAL, ErrorType.CONTEXT_WINDOW, ErrorType.INPUT_CAP)


class NoVerdict(StrEnum):
    DECLINED = "declined"
    """The judge said that it cannot tell, or the subject lacks what it reads or is too long for it."""
    MISSING = "missing"
    """The evaluation failed, or the budget or the policy stopped it."""


@dataclass(frozen=True, slots=True)
class HeldOutSubject:
    """Whether the reviewer, the version and the draft passed one subject."""

    subject_ref: str
    label: bool
    version: bool | NoVerdict
    draft: bool | NoVerdict


class Decision(StrEnum):
    RECOMMENDED = "recommended"
    NO_GAIN_SHOWN = "no_gain_shown"
    WORSE = "worse"
    PASSES_MORE_FAILURES = "passes_more_failures"
    """It is more accurate, but clearly worse at catching failures."""
    ONE_SIDED = "one_sided"
    """It is more accurate only because it gives the commoner label more often."""
    INCOMPLETE = "incomplete"


@dataclass(frozen=True, slots=True)
class DraftComparison:
    """The figures are on the subjects that the version judged. No verdict from the draft is a mistake."""

    decision: Decision
    gain: Interval | None
    """The draft's accuracy minus the version's, at the `confidence` of this try. It decides."""
    confidence: float
    figures: VersionComparison
    """With 95% intervals, which allow for no other try. `first` is the version, and `second` the draft."""
    subjects: int
    judged_by_version: int
    judged_by_draft: int
    fixed: tuple[str, ...]
    broken: tuple[str, ...]
    new_wrong_passes: tuple[str, ...]
    """Subjects that the reviewer failed, and that the draft passes though the version did not."""


def verdict_of(outcome: Outcome | None) -> bool | NoVerdict:
    if isinstance(outcome, Scored):
        return outcome.label is Label.PASS
    is_lasting = isinstance(outcome, Failed) and outcome.error_type in _ABOUT_THE_SUBJECT
    return NoVerdict.DECLINED if is_lasting or isinstance(outcome, Unmeasured) else NoVerdict.MISSING


def compare(subjects: Sequence[HeldOutSubject], this_try: Try) -> DraftComparison:
    paired = {
        each.subject_ref: Verdicts(
            each.label, each.version, each.draft if isinstance(each.draft, bool) else not each.label
        )
        for each in subjects
        if isinstance(each.version, bool)
    }
    figures = compare_versions(list(paired.values()))
    gain = gain_interval(figures.fixed, figures.broken, len(paired), this_try)
    missing = any(NoVerdict.MISSING in (each.version, each.draft) for each in subjects)
    return DraftComparison(
        decision=Decision.INCOMPLETE if missing or len(paired) < MIN_TESTED else _decide(gain, figures),
        gain=gain,
        confidence=this_try.confidence,
        figures=figures,
        subjects=len(subjects),
        judged_by_version=len(paired),
        judged_by_draft=sum(isinstance(each.draft, bool) for each in subjects),
        fixed=tuple(ref for ref, each in paired.items() if each.first != each.label == each.second),
        broken=tuple(ref for ref, each in paired.items() if each.first == each.label != each.second),
        new_wrong_passes=tuple(
            each.subject_ref
            for each in subjects
            if not each.label and each.draft is True and each.version is not True
        ),
    )


def gain_interval(fixed: int, broken: int, count: int, this_try: Try) -> Interval | None:
    """The paired interval of `compare_versions`, at the level that this try must meet."""
    if not count:
        return None
    gains = Sample.from_values([*Counter({1: fixed, -1: broken, 0: count - fixed - broken}).elements()])
    scale, tail = Scale.SCORE_DIFFERENCE, this_try.tail
    return bounded(gains.mean, lower_bound(gains, scale, tail), upper_bound(gains, scale, tail))


def _decide(gain: Interval | None, figures: VersionComparison) -> Decision:
    if _is_a_fall(gain):
        return Decision.WORSE
    if gain is None or (gain.low or 0) <= 0:
        return Decision.NO_GAIN_SHOWN
    if _is_a_fall(figures.true_negative_rate_change):
        return Decision.PASSES_MORE_FAILURES
    return Decision.RECOMMENDED if _separates_better(figures) else Decision.ONE_SIDED


def _separates_better(figures: VersionComparison) -> bool:
    """Whether the two rates rose in sum. A judge that passes everything, or nothing, has a sum of just 1."""
    passes, fails = figures.true_positive_rate_change, figures.true_negative_rate_change
    return passes is not None and fails is not None and round(passes.estimate + fails.estimate, 9) > 0


def _is_a_fall(change: Interval | None) -> bool:
    return change is not None and (change.high or 0) < 0
