"""One call to a judge's model, in terms that fit any provider: the request, and its reply or fault.

Each file in `clients/models/` translates these to and from one provider's API.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import JsonValue

from engine.evaluations.outcomes import ErrorType, ProfileProblem
from engine.evaluations.provenance import RequestSettings
from engine.judge.tool_schemas import subschemas
from engine.text import canonical_json, digest
from engine.usage import Usage

JsonSchema = dict[str, JsonValue]


@dataclass(frozen=True)
class ToolDefinition:
    name: str
    description: str
    input_schema: JsonSchema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    """The name as the model wrote it. Treat it as content, unless it is on the allowlist."""
    arguments: JsonValue

    @property
    def digest(self) -> str:
        return f"sha256:{digest(canonical_json(self.arguments))}"


@dataclass(frozen=True)
class ToolResponse:
    call: ToolCall
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class UserMessage:
    """Responses to the tool calls of the reply before it, if it made any, and then text."""

    text: str = ""
    tool_responses: tuple[ToolResponse, ...] = ()


class StopReason(StrEnum):
    FINISHED = "finished"
    TOOL_CALLS = "tool_calls"
    PAUSED = "paused"
    MAX_TOKENS = "max_tokens"
    REFUSED = "refused"
    CONTEXT_WINDOW = "context_window"
    OTHER = "other"


@dataclass(frozen=True)
class ModelReply:
    stop_reason: StopReason
    text: str
    tool_calls: tuple[ToolCall, ...]
    provider_content: JsonValue
    """The whole message as the provider sent it. Later requests must return it unchanged and in order,
    with its thinking, signatures and anything else that Jurat does not read."""
    model: str
    usage: Usage
    sent: RequestSettings | None = None


@dataclass(frozen=True)
class ModelRequest:
    model: str
    system: str
    messages: tuple[UserMessage | ModelReply, ...]
    tools: tuple[ToolDefinition, ...]
    reply_schema: JsonSchema
    max_tokens: int
    cache: bool = False
    """Ask the provider to cache the prompt, because later rounds will repeat it."""

    @property
    def schema_without_bounds(self) -> JsonSchema:
        """The reply's schema without the lengths of its lists, which some providers refuse."""
        schema = deepcopy(self.reply_schema)
        for each in subschemas(schema):
            each.pop("minItems", None)
            each.pop("maxItems", None)
        return schema


class FaultKind(StrEnum):
    NEEDS_REPAIR = "needs_repair"
    PERMANENT = "permanent"
    TRANSIENT = "transient"
    UNUSABLE = "unusable"


@dataclass(frozen=True)
class ModelFault:
    """A call with no readable reply. It holds none of the provider's text, which may quote content."""

    kind: FaultKind
    status: int | None = None
    retry_after_seconds: float | None = None
    maybe_billed: bool = False
    """The request may have reached the model, although no usage came back."""
    cause: ErrorType | None = None
    """The error to report, where it is not the usual one for this kind of fault."""
    problem: ProfileProblem | None = field(default=None, compare=False)

    @property
    def is_throttling(self) -> bool:
        """Whether the provider only asks for fewer calls. That is no failed attempt."""
        return self.kind is FaultKind.TRANSIENT and self.status == 429 and not self.cause


LOST_ANSWER = ModelFault(FaultKind.TRANSIENT, maybe_billed=True)
"""Stands for the answer to a call that was sent, if none came back."""
