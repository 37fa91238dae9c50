"""Estimating an analysis's tokens before any model is called."""

from collections.abc import Sequence

from engine.evaluators.versions import Version
from engine.failures.reading import ReadFailure, evidence_for, measure_of, task_input
from engine.judge.context_window import estimate_tokens
from engine.judge.entries import as_text
from engine.judge.selectors import select, without_repeats
from engine.policy import ContentKind
from engine.usage import Usage

_TASK_WORDING_BYTES = 2000
_CLASSIFIER_WORDING_BYTES = 3000
"""With a few kinds and their descriptions."""
_PROPOSAL_TOKENS, _CHOICE_TOKENS = 2000, 300


def usual_tokens(
    version: Version, failures: Sequence[ReadFailure], allowed: frozenset[ContentKind], input_bytes: int
) -> tuple[Usage, Usage]:
    """The tokens to propose kinds from these failures, and to classify one more that is like them."""
    proposing = len(as_text(task_input(version, failures, allowed, input_bytes)).encode())
    subjects = [failure.subject for failure in failures]
    selectors = evidence_for(subjects, allowed)
    sizes = [len(as_text(without_repeats(select(each, selectors))).encode()) for each in subjects]
    counting = sum(sizes) // len(sizes) + len(measure_of(version).encode())
    return (
        Usage(estimate_tokens(proposing + _TASK_WORDING_BYTES), _PROPOSAL_TOKENS),
        Usage(estimate_tokens(counting + _CLASSIFIER_WORDING_BYTES), _CHOICE_TOKENS),
    )
