"""Why a simulated user gave no message. A *cause* is one fixed word, so a runner may pass it on."""

from engine.evaluations.outcomes import (
    BUDGET_REFUSALS,
    CONTENT_ERASED,
    ErrorType,
    Failed,
    OverBudget,
    Unmeasured,
    Unscored,
)

CANNOT_PLAY = "cannot_play"
WITHHELD = "withheld"
CANCELLED = "cancelled"
_OVER_BUDGET = tuple(over.cause for over in BUDGET_REFUSALS)
CAUSES = (*map(str, ErrorType), *_OVER_BUDGET, CANNOT_PLAY, WITHHELD, CANCELLED, CONTENT_ERASED)

_OF_ONE_CONVERSATION = (
    CANNOT_PLAY,
    CONTENT_ERASED,
    ErrorType.UNUSABLE_REPLY,
    ErrorType.MODEL_REFUSAL,
    ErrorType.PROVIDER_FAILED_ON_SUBJECT,
    ErrorType.CONTEXT_WINDOW,
    ErrorType.INPUT_CAP,
    ErrorType.OUTPUT_CAP,
    ErrorType.COST_CAP,
)


def cause_of(outcome: Unscored) -> str:
    match outcome:
        case Failed(cause):
            return str(cause)
        case OverBudget():
            return outcome.cause
        case Unmeasured(missing):
            return CONTENT_ERASED if CONTENT_ERASED in missing else CANNOT_PLAY
    return outcome.state


def may_pass(cause: str) -> bool:
    """Whether it lies outside the conversation, as an outage does. A resume then asks the item again."""
    return cause not in _OF_ONE_CONVERSATION
