"""The attributes of Langfuse's OpenTelemetry-based SDKs."""

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary, caller_keys
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, Value, amount, count, first, is_true, mapping

_KINDS = {
    "agent": SpanKind.AGENT,
    "chain": SpanKind.CHAIN,
    "generation": SpanKind.MODEL,
    "tool": SpanKind.TOOL,
    "retriever": SpanKind.RETRIEVAL,
    "embedding": SpanKind.EMBEDDINGS,
    "guardrail": SpanKind.SAFETY_CHECK,
}
_ROOT_MARKS = ("langfuse.internal.is_app_root", "langfuse.internal.as_root")
_CACHE_READ = ("cache_read_input_tokens", "input_cache_read", "input_cached_tokens", "cached_tokens")
_CACHE_WRITE = ("cache_creation_input_tokens", "input_cache_creation", "cache_write_tokens")


def _kind(span: Span) -> SpanKind | None:
    return _KINDS.get(str(span.attributes.get("langfuse.observation.type")))


def _implied_kind(span: Span) -> SpanKind | None:
    """Reads the default type, `span`. Langfuse also sets it on other libraries' spans, so it goes last."""
    if span.attributes.get("langfuse.observation.type") != "span":
        return None
    return SpanKind.MODEL if "langfuse.observation.model.name" in span.attributes else SpanKind.CHAIN


def _unpack(span: Span) -> Attributes | None:
    if "langfuse.observation.type" not in span.attributes:
        return None
    usage = mapping(span.attributes.get("langfuse.observation.usage_details"))
    cost = mapping(span.attributes.get("langfuse.observation.cost_details"))
    details = usage | mapping(first(usage, ("prompt_tokens_details", "input_tokens_details")))
    return {
        "langfuse.usage.input": _tokens(usage, "input", ("prompt_tokens", "promptTokens")),
        "langfuse.usage.output": _tokens(usage, "output", ("completion_tokens", "completionTokens")),
        "langfuse.usage.total": first(usage, ("total", "total_tokens", "totalTokens")),
        "langfuse.usage.cache_read": first(details, _CACHE_READ),
        "langfuse.usage.cache_write": first(details, _CACHE_WRITE),
        "langfuse.cost": cost.get("total", sum(amount(part) or 0 for part in cost.values())),
    }


def _tokens(usage: Attributes, side: str, totals: tuple[str, ...]) -> Value:
    """Returns OpenAI's total, or in Langfuse's own shape the sum of the counts with `side` in their name."""
    if (total := first(usage, totals)) is not None:
        return total
    shares = [count(value) for name, value in usage.items() if side in name]
    known = [share for share in shares if share is not None]
    return sum(known) if known else None


def _prompt(span: Span) -> list[MessagePart]:
    return _side(span, "langfuse.observation.input", Role.USER)


def _reply(span: Span) -> list[MessagePart]:
    return _side(span, "langfuse.observation.output", Role.ASSISTANT)


def _side(span: Span, name: str, role: Role) -> list[MessagePart]:
    is_model = (_kind(span) or _implied_kind(span)) is SpanKind.MODEL
    return messages.read(span.attributes.get(name), role) if is_model else []


LANGFUSE = Convention(
    Vocabulary(
        graph_node=("langfuse.observation.metadata.langgraph_node",),
        response_model=("langfuse.observation.model.name",),
        input_tokens=("langfuse.usage.input",),
        output_tokens=("langfuse.usage.output",),
        total_tokens=("langfuse.usage.total",),
        cache_read_tokens=("langfuse.usage.cache_read",),
        cache_write_tokens=("langfuse.usage.cache_write",),
        cost_usd=("langfuse.cost",),
        session_key=("langfuse.session.id",),
        turn_id=caller_keys("langfuse.trace.metadata.", "turn"),
        environment=("langfuse.environment",),
        release=("langfuse.release",),
        user_id=("langfuse.user.id",),
        input=("langfuse.observation.input", "langfuse.trace.input"),
        output=("langfuse.observation.output", "langfuse.trace.output"),
        error_text=("langfuse.observation.status_message",),
    ),
    kind=_kind,
    implied_kind=_implied_kind,
    unpack=_unpack,
    failed=lambda span: span.attributes.get("langfuse.observation.level") == "ERROR",
    is_root=lambda span: any(is_true(span.attributes.get(name)) for name in _ROOT_MARKS),
    prompt=_prompt,
    reply=_reply,
)
