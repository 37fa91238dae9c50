"""Counting the kinds. A failure that the classifier could not measure is in no kind, and in no share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import Scored, State
from engine.failures.analysis import Analysis
from engine.failures.classifier import RESIDUAL
from engine.failures.proposal import Kind
from engine.statistics.intervals import Interval, rate_interval

NOT_STARTED = "not_started"


@dataclass(frozen=True)
class Coverage:
    drawn: int
    """The failures that were drawn to be counted."""
    measured: int
    """Those that the classifier sorted. Each share is of these."""
    missing: dict[str, int]
    """The rest, by their evaluation's state, or `not_started`."""


@dataclass(frozen=True)
class CountedKind:
    number: int | None
    """From 1, in the model's order. Null for `other` and `no failure`."""
    name: str
    description: str
    examples: tuple[str, ...]
    """Subjects that the model read and cited. They are in no count."""
    subjects: tuple[str, ...]
    """The counted subjects that the classifier put in it."""
    share: Interval | None
    """With its 95% interval. Null while the job runs, or if nothing was measured."""


def coverage_of(analysis: Analysis, evaluations: Mapping[str, Evaluation]) -> Coverage:
    states = Counter(str(evaluations[r].state) if r in evaluations else NOT_STARTED for r in analysis.counted)
    measured = states.pop(State.SCORED, 0)
    return Coverage(len(analysis.counted), measured, dict(states))


def count_kinds(
    analysis: Analysis, kinds: Sequence[Kind], evaluations: Mapping[str, Evaluation], has_ended: bool
) -> list[CountedKind]:
    """Short runs are sorted sooner, so the counts give no share until the job has ended."""
    outcomes = {ref: evaluations[ref].outcome for ref in analysis.counted if ref in evaluations}
    picked = {ref: outcome.choices for ref, outcome in outcomes.items() if isinstance(outcome, Scored)}

    def counted(number: int | None, name: str, description: str, cited: Sequence[int] = ()) -> CountedKind:
        subjects = tuple(ref for ref, choices in picked.items() if name in choices)
        share = rate_interval(len(subjects), len(picked)) if has_ended else None
        examples = tuple(analysis.read[place - 1].subject_ref for place in cited)
        return CountedKind(number, name, description, examples, subjects, share)

    own = [counted(n, kind.name, kind.description, kind.examples) for n, kind in enumerate(kinds, 1)]
    return own and [*own, *(counted(None, choice.name, choice.description) for choice in RESIDUAL)]
