"""The facts of a run. None of them is content, and an unknown one is None, never zero.

A *run* is one trace. A *step* is one call or agent invocation in it, however many spans show it.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from engine.short_names import LongNameEnum
from engine.validation import OMIT_IF_EMPTY

LOST_SPANS = "lost_spans"
TRIMMED_SPANS = "trimmed_spans"
UNREAD_SPANS = "unread_spans"
"""How an unmeasured evaluation names each loss, among what its subject lacks."""

COUNTS_OF_MODEL_CALLS = ("model_calls", "step_count")

LossCount = Annotated[int, Field(exclude_if=lambda count: count == 0)]
"""Zero is left out of the JSON, so that a complete subject has the digest that it has always had."""


class Operation(LongNameEnum):
    INVOKE_AGENT = "CANONICAL_OPERATION_INVOKE_AGENT"
    CHAT = "CANONICAL_OPERATION_CHAT"
    EXECUTE_TOOL = "CANONICAL_OPERATION_EXECUTE_TOOL"
    RETRIEVAL = "CANONICAL_OPERATION_RETRIEVAL"
    EMBEDDINGS = "CANONICAL_OPERATION_EMBEDDINGS"
    SAFETY_CHECK = "CANONICAL_OPERATION_SAFETY_CHECK"


class StepOutcome(LongNameEnum):
    SUCCESS = "OUTCOME_SUCCESS"
    ERROR = "OUTCOME_ERROR"
    UNKNOWN = "OUTCOME_UNKNOWN"


class RunStatus(LongNameEnum):
    COMPLETED = "AGENT_RUN_STATUS_COMPLETED"
    FAILED = "AGENT_RUN_STATUS_FAILED"


@dataclass(frozen=True, slots=True)
class Step:
    span_id: str
    canonical_operation: Operation
    outcome: StepOutcome
    name: str = ""
    tool_name: str | None = None
    parent_step_id: str | None = None
    start_ns: int = 0
    duration_ms: float | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_nanos: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    """The two cache counts are part of `input_tokens`."""


@dataclass(frozen=True, slots=True)
class Run:
    run_id: str
    steps: tuple[Step, ...] = ()
    has_root: bool = False
    status: RunStatus | None = None
    start_ns: int = 0
    end_ns: int = 0
    """With `start_ns`, the first and last recorded activity by the spans' own clocks."""
    duration_ms: float | None = None
    model_calls: int = 0
    tool_calls: int = 0
    error_steps: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_nanos: int | None = None
    session_key: str | None = None
    turn_id: str | None = None
    service: str | None = None
    environment: str | None = None
    agent_name: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    """Its release, its user's pseudonym, and the attributes that the operator declared to be metadata."""
    evaluation_call: bool = False
    """The trace records one of Jurat's own judge calls."""
    provider_span_only: bool = False
    """The trace holds nothing but a provider SDK's own model span."""
    dropped_attributes: int = 0
    """How many attributes the sender's own limit removed from the spans of steps."""
    lost_spans: LossCount = 0
    """At least so many spans are missing. The counts of steps are then only of those that arrived."""
    lost_root: LossCount = 0
    """1 if the span that held the run's steps has not arrived, so the agent may have taken more of them."""
    trimmed_spans: LossCount = 0
    """How many spans lack an oversized value or a log record. Their facts are kept."""
    unlisted_model_calls: LossCount = 0
    """1 if a span reports usage and none records a model call. How many there were is then unknown."""
    unread_spans: LossCount = 0
    """How many spans look like a model or tool call, and were not understood. They are in no count."""
    unread_names: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()
    """The names of the first few of those."""

    @property
    def step_count(self) -> int:
        return len(self.steps)

    @property
    def is_fragment(self) -> bool:
        """It is a whole trace of nothing but tool calls and retrievals, as a thread without context sends."""
        operations = {step.canonical_operation for step in self.steps}
        is_whole = self.has_root and not (self.lost_spans or self.unread_spans or self.unlisted_model_calls)
        return is_whole and bool(operations) and operations <= {Operation.EXECUTE_TOOL, Operation.RETRIEVAL}

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles it as JSON, which is several times quicker than field by field."""
        return _from_json, (_adapter().dump_json(self),)


@cache
def _adapter() -> TypeAdapter[Run]:
    return TypeAdapter(Run)


def _from_json(text: bytes) -> Run:
    return _adapter().validate_json(text)
