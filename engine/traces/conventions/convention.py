"""A *convention* is one family of libraries' way of filling spans.

It only says where things are. One span may follow several conventions at once, so each is asked about every
span. Counting, de-duplication and outcomes are the same for all, and live elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes


class SpanKind(Enum):
    AGENT = auto()
    MODEL = auto()
    TOOL = auto()
    RETRIEVAL = auto()
    EMBEDDINGS = auto()
    SAFETY_CHECK = auto()
    CHAIN = auto()
    """A stage of an agent's own logic. It is no step, but its failure can be the run's."""
    PHASE = auto()
    """A phase of the step around it, such as a tool's wait for permission. Its failure is that step's."""
    OTHER = auto()
    """Known to be none of these, whatever else its attributes suggest."""


Names = tuple[str, ...]


@dataclass(frozen=True)
class Vocabulary:
    """For each fact, the attributes that may hold it, best first."""

    agent_name: Names = ()
    tool_name: Names = ()
    tool_call_id: Names = ()
    graph_node: Names = ()
    """The node of a state graph that the span ran in."""
    response_model: Names = ()
    request_model: Names = ()
    response_id: Names = ()
    input_tokens: Names = ()
    output_tokens: Names = ()
    uncached_input_tokens: Names = ()
    """Where a library is known to count the input without its cached share."""
    reasoning_tokens: Names = ()
    total_tokens: Names = ()
    total_input_tokens: Names = ()
    """Where an agent reports its calls' sum under a name of its own."""
    cache_read_tokens: Names = ()
    cache_write_tokens: Names = ()
    cost_usd: Names = ()
    session_key: Names = ()
    turn_id: Names = ()
    environment: Names = ()
    release: Names = ()
    user_id: Names = ()
    safety_outcome: Names = ()
    tool_arguments: Names = ()
    tool_result: Names = ()
    documents: Names = ()
    tool_definitions: Names = ()
    """The list of the tools that a model or an agent was offered."""
    answer: Names = ()
    """An agent's final answer, whatever its shape."""
    input: Names = ()
    output: Names = ()
    """With `input`, the arguments and return value of whatever function the span wraps."""
    error_text: Names = ()

    def metadata(self) -> Names:
        """The attributes that hold no content."""
        return tuple(name for fact, names in vars(self).items() if fact not in _CONTENT for name in names)


_CONTENT = (
    "user_id",
    "tool_arguments",
    "tool_result",
    "documents",
    "tool_definitions",
    "answer",
    "input",
    "output",
    "error_text",
)


@dataclass(frozen=True)
class Convention:
    """How to read one convention: its attribute names, and hooks for what names cannot express."""

    names: Vocabulary
    kind: Callable[[Span], SpanKind | None]
    """The kind that the span declares."""
    applies: Callable[[Span], bool] | None = None
    """A quick test of whether a span is this library's. No other hook is asked about one that is not."""
    overrules: bool = False
    """Whether its CHAIN or OTHER stands against a later convention that sees a step."""
    implied_kind: Callable[[Span], SpanKind | None] | None = None
    """Asked only if no convention finds a declared kind, as when an attribute limit dropped it."""
    resembles: Callable[[Span], SpanKind | None] | None = None
    """MODEL or TOOL, for a span that is known to hide such calls and cannot be read as steps."""
    unpack: Callable[[Span], Attributes | None] | None = None
    """Facts that the span packs inside other values, as attributes for `names` to list. These win."""
    failed: Callable[[Span], bool] | None = None
    """Whether the span reports a failure other than by its status."""
    is_root: Callable[[Span], bool] | None = None
    """Whether the span says that it stands for the whole run, although it has a parent."""
    holds_reply: Callable[[Span], bool] | None = None
    """Whether the span has the reply of the model call directly under it."""
    prompt: Callable[[Span], list[MessagePart]] | None = None
    reply: Callable[[Span], list[MessagePart]] | None = None
    unpack_content: Callable[[Span], Attributes] | None = None
    """Like `unpack`, but asked only when content is wanted."""


def caller_keys(prefix: str, *words: str) -> Names:
    """Returns the usual spellings of `<word> id`, for conventions that carry keys the caller chose."""
    return tuple(f"{prefix}{word}{suffix}" for word in words for suffix in ("_id", "Id", ".id"))


SESSION_WORDS = ("session", "conversation", "thread", "chat")
