"""How an evaluation ends. Only `Scored` has a score, so no other outcome can be misread as zero.

The unscored outcomes hold only fixed words, and may enter a workflow's history.
"""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated, Literal

from engine.policy import Refusal
from engine.validation import OMIT_IF_EMPTY


class State(StrEnum):
    SCHEDULED = "scheduled"
    """It was asked for with a delay, which has not passed."""
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    SCORED = "scored"
    UNMEASURED = "unmeasured"
    WITHHELD = "withheld"
    OVER_BUDGET = "over_budget"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.SCHEDULED, State.RUNNING, State.AWAITING_APPROVAL)


class Label(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    MEASURED = "measured"
    CLASSIFIED = "classified"


def label_for(score: float, pass_threshold: float) -> Label:
    """Labels a score. It rounds, so that a score at the threshold does not fail by a float's error."""
    return Label.PASS if round(score, 9) >= pass_threshold else Label.FAIL


@dataclass(frozen=True, slots=True)
class ContentReference:
    """Names evidence without holding it."""

    kind: str
    span_id: str
    sha256: str
    size: int
    run_id: str | None = None


@dataclass(frozen=True, slots=True)
class CriterionScore:
    name: str
    score: float
    weight: float
    reason: Annotated[str | None, OMIT_IF_EMPTY] = None
    """From template 2 on. Like the explanation, it derives from content, and is hidden and erased with it."""
    evidence: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()
    """The ids of the spans that the judge cited for it."""


@dataclass(frozen=True, slots=True)
class Scored:
    score: float | None
    """None exactly if the label is `classified`. The result is then its `choices`."""
    label: Label
    explanation: str | None
    """A judge's explanation derives from content, and is None once that is erased."""
    unit: str | None = None
    criteria: tuple[CriterionScore, ...] = ()
    evidence: tuple[ContentReference, ...] = ()
    state: Literal["scored"] = "scored"
    choices: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()

    @property
    def parts(self) -> dict[str, float]:
        """The score of each criterion, and 1 for each choice that was picked."""
        return {each.name: each.score for each in self.criteria} | dict.fromkeys(self.choices, 1.0)

    def without_text(self) -> "Scored":
        """Leaves out all that a judge wrote in its own words."""
        criteria = tuple(replace(each, reason=None) for each in self.criteria)
        return replace(self, explanation=None, criteria=criteria)


CANNOT_JUDGE = "cannot_judge"
"""The entry in `Unmeasured.missing` when the judge says that the evidence does not let it score."""
CANNOT_TELL = "cannot_tell"
"""The entry in `Unmeasured.missing` when an expression or a function gives no value."""
CONTENT_ERASED = "content_erased"
"""The entry in `Unmeasured.missing` when an erasure took the content from a check or a running judge."""
NOT_COMPUTED = "not_computed"
"""The first entry in `Unmeasured.missing` when an expression met a value it cannot use. The next says why."""
NO_BASELINE_ANSWER = "baseline_answer"
"""The entry in `Unmeasured.missing` when a pairwise judge has nothing to set an answer against."""
MASKED = "masked_value"
"""The entry in `Unmeasured.missing` when a check's verdict depends on a value that was masked."""
TRACE = "trace"
"""The entry in `Unmeasured.missing` when a dataset item has no run, and its judge has `needs_trace`."""
TURNS = "turns"
"""The entry in `Unmeasured.missing` when the answer to a conversation item lacks some of its turns."""
SIMULATOR = "simulator"
"""The first entry in `Unmeasured.missing` when a simulated user failed. The next is the cause."""


@dataclass(frozen=True, slots=True)
class Unmeasured:
    """The subject lacks what the evaluator reads."""

    missing: tuple[str, ...]
    state: Literal["unmeasured"] = "unmeasured"


@dataclass(frozen=True, slots=True)
class Withheld:
    refusal: Refusal
    state: Literal["withheld"] = "withheld"


class BudgetLimit(StrEnum):
    NO_BUDGET = "no_budget"
    COUNT = "daily_paid_evaluation_cap"
    MONEY = "daily_cost_cap_nanos"
    RESERVED = "money_reserved"
    """There would be room, but for what running evaluations have reserved."""


class BudgetOwner(StrEnum):
    ORGANISATION = "organisation"
    PROJECT = "project"


@dataclass(frozen=True, slots=True)
class OverBudget:
    limit: BudgetLimit
    budget_of: BudgetOwner = BudgetOwner.ORGANISATION
    state: Literal["over_budget"] = "over_budget"

    @property
    def cause(self) -> str:
        """One fixed word for the limit and whose it is."""
        return f"project_{self.limit}" if self.budget_of is BudgetOwner.PROJECT else str(self.limit)


BUDGET_REFUSALS = tuple(OverBudget(limit, owner) for owner in BudgetOwner for limit in BudgetLimit)


class ErrorType(StrEnum):
    TIMEOUT = "timeout"
    SUBJECT_TIMEOUT = "subject_timeout"
    SUBJECT_NOT_FOUND = "subject_not_found"
    JUDGE_NOT_CONFIGURED = "judge_not_configured"
    PROVIDER_CHANGED = "provider_changed"
    CREDENTIALS_REFUSED = "credentials_refused"
    SPEND_LIMIT = "spend_limit_reached"
    NO_CREDIT = "credit_exhausted"
    PROVIDER_UNAVAILABLE = "provider_unavailable"
    PROVIDER_REJECTED = "provider_rejected_request"
    PROVIDER_FAILED_ON_SUBJECT = "provider_failed_on_subject"
    BATCH_EXPIRED = "batch_expired"
    TOOL_SCHEMA_INVALID = "tool_schema_invalid"
    UNUSABLE_REPLY = "unusable_reply"
    MODEL_REFUSAL = "model_refusal"
    CONTEXT_WINDOW = "context_window_exceeded"
    ROUNDS_CAP = "max_tool_rounds_exceeded"
    INPUT_CAP = "max_input_tokens_exceeded"
    OUTPUT_CAP = "max_output_tokens_exceeded"
    COST_CAP = "max_cost_exceeded"
    TIME_CAP = "judge_timeout_exceeded"
    CHECK_LIMIT = "check_limit_exceeded"
    INVALID_VALUE = "invalid_value"
    CHECK_NOT_CONFIGURED = "check_not_configured"
    CODE_CHANGED = "code_changed"
    CHECK_CRASHED = "check_crashed"
    CHECK_TIMEOUT = "check_timeout"
    CHECK_UNAVAILABLE = "check_unavailable"
    APPROVAL_REQUIRED = "approval_required"
    APPROVAL_EXPIRED = "approval_expired"
    STORE_UNAVAILABLE = "store_unavailable"
    WORKFLOW_LOST = "workflow_lost"
    INTERNAL = "internal_error"


class ProfileProblem(StrEnum):
    """Which setting of a model profile a provider's error points at."""

    URL = "url"
    KEY = "key"
    MODEL = "model"
    TOOLS = "tools"
    BATCHES = "batches"
    TEMPERATURE = "temperature"
    TOKEN_LIMIT = "token_limit"
    REASONING_EFFORT = "reasoning_effort"
    STRUCTURED_OUTPUT = "structured_output"


@dataclass(frozen=True, slots=True)
class Failed:
    error_type: ErrorType
    state: Literal["failed"] = "failed"
    missing_tools: tuple[str, ...] = ()
    """With `judge_not_configured`, the version's tools that are not configured."""
    unusable_replies: int = 0
    """With a cap or `unusable_reply`, how many of the model's replies could not be used."""
    cut_off_replies: int = 0
    """How many of those stopped at their request's `max_tokens`."""
    problem: ProfileProblem | None = field(default=None, compare=False)
    """It only adds a remedy to the reason, so two failures that differ in it are handled alike."""
    throttled: bool = False
    """With `provider_unavailable`, the provider only asked for fewer calls. That uses up no retry."""


@dataclass(frozen=True, slots=True)
class Cancelled:
    state: Literal["cancelled"] = "cancelled"


Unscored = Unmeasured | Withheld | OverBudget | Failed | Cancelled
Outcome = Scored | Unscored


class Halt(Exception):
    """Ends an evaluation from any depth, with no score."""

    def __init__(self, outcome: Unscored) -> None:
        super().__init__(outcome.state)
        self.outcome = outcome
