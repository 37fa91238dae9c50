"""Google's Agent Development Kit, where it departs from GenAI: chiefly its first telemetry schema."""

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, mapping, parsed

_SCOPE = "gcp.vertex.agent"
_REQUEST = f"{_SCOPE}.llm_request"
_RESPONSE = f"{_SCOPE}.llm_response"
_KINDS_BY_NAME = {
    "invocation": SpanKind.CHAIN,
    "agent_run": SpanKind.AGENT,
    "call_llm": SpanKind.MODEL,
    "execute_tool": SpanKind.TOOL,
}


def _kind(span: Span) -> SpanKind | None:
    # After parallel tool calls, one more tool span sums them up.
    if span.attributes.get("gen_ai.tool.name") == "(merged tools)" or span.name == "execute_tool (merged)":
        return SpanKind.OTHER
    return None


def _implied_kind(span: Span) -> SpanKind | None:
    is_adk = span.scope == _SCOPE or _REQUEST in span.attributes
    return _KINDS_BY_NAME.get(span.name.partition(" ")[0]) if is_adk else None


def _unpack(span: Span) -> Attributes | None:
    """Extracts cached and thinking tokens, which the first schema has only in the recorded response."""
    response = span.attributes.get(_RESPONSE)
    if not isinstance(response, str) or not (
        "cached_content_token" in response or "thoughts_token" in response
    ):
        return None
    usage = mapping(mapping(response).get("usage_metadata"))
    return {
        f"{_SCOPE}.cached_tokens": usage.get("cached_content_token_count"),
        f"{_SCOPE}.thinking_tokens": usage.get("thoughts_token_count"),
        f"{_SCOPE}.total_tokens": usage.get("total_token_count"),
    }


def _prompt(span: Span) -> list[MessagePart]:
    return messages.known_parts(parsed(span.attributes.get(_REQUEST), salvage=True), Role.USER) or []


def _reply(span: Span) -> list[MessagePart]:
    return messages.known_parts(parsed(span.attributes.get(_RESPONSE), salvage=True), Role.ASSISTANT) or []


def _unpack_content(span: Span) -> Attributes:
    """Finds a request's tools, and drops the `{}` that the first schema writes when content is off."""
    if '"tools"' in str(request := span.attributes.get(_REQUEST, "")):
        return {f"{_SCOPE}.tools": mapping(mapping(request).get("config")).get("tools")}
    result = span.attributes.get(f"{_SCOPE}.tool_response")
    if result in (None, "{}") and span.attributes.get(f"{_SCOPE}.tool_call_args") == "{}":
        return {f"{_SCOPE}.tool_call_args": None, f"{_SCOPE}.tool_response": None}
    if mapping(result).get("result") == "<not specified>":
        return {f"{_SCOPE}.tool_response": None}
    return {}


ADK = Convention(
    Vocabulary(
        cache_read_tokens=(f"{_SCOPE}.cached_tokens",),
        reasoning_tokens=(f"{_SCOPE}.thinking_tokens",),
        total_tokens=(f"{_SCOPE}.total_tokens",),
        session_key=(f"{_SCOPE}.session_id",),
        turn_id=(f"{_SCOPE}.invocation_id",),
        tool_arguments=(f"{_SCOPE}.tool_call_args",),
        tool_result=(f"{_SCOPE}.tool_response",),
        tool_definitions=(f"{_SCOPE}.tools",),
    ),
    kind=_kind,
    overrules=True,
    implied_kind=_implied_kind,
    unpack=_unpack,
    prompt=_prompt,
    reply=_reply,
    unpack_content=_unpack_content,
)
