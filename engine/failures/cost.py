"""Estimating an analysis's tokens, and how far the budget takes it, before any model is called."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from engine.evaluators.versions import Version
from engine.failures.reading import ReadFailure, evidence_for, measure_of, task_input
from engine.judge.context_window import BYTES_PER_TOKEN, MAX_TOKENS_PER_TURN, estimate_tokens
from engine.judge.entries import as_text
from engine.judge.selectors import select, without_repeats
from engine.policy import ContentKind
from engine.sampling.flow import FlowStatus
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


def affordable(status: FlowStatus, proposing: Usage, counting: Usage, price: Callable[[Usage], int]) -> int:
    """About how many evaluations today's budget has room for, of which the first proposes.

    Each must find room for what it reserves, and then gives back for the next what it did not spend.
    """
    by_count = replace(status, reservation_nanos=0).affordable()
    if (left := status.allowance.nanos_left) is None or not price(counting):
        return by_count
    if left < price(_reserved(proposing)):
        return 0
    spare = left - price(proposing) - price(_reserved(counting))
    return min(by_count, 1 if spare < 0 else 2 + spare // price(counting))


def _reserved(usual: Usage) -> Usage:
    """A call reserves a token for each byte, and the longest reply."""
    return Usage(usual.input_tokens * BYTES_PER_TOKEN, MAX_TOKENS_PER_TURN)
