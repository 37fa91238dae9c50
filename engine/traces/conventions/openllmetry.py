"""OpenLLMetry, the convention of Traceloop's SDK. Its newer model spans follow GenAI instead."""

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import (
    SESSION_WORDS,
    Convention,
    SpanKind,
    Vocabulary,
    caller_keys,
)
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, Value, indexed

_ENTITY_KINDS = {
    "agent": SpanKind.AGENT,
    "tool": SpanKind.TOOL,
    "workflow": SpanKind.CHAIN,
    "task": SpanKind.CHAIN,
    "guardrail": SpanKind.SAFETY_CHECK,
}
_REQUEST_KINDS = {
    "chat": SpanKind.MODEL,
    "completion": SpanKind.MODEL,
    "embedding": SpanKind.EMBEDDINGS,
    "rerank": SpanKind.OTHER,
}
_ASSOCIATION = "traceloop.association.properties."


def _kind(span: Span) -> SpanKind | None:
    attributes = span.attributes
    if request_type := attributes.get("llm.request.type"):
        return _REQUEST_KINDS.get(str(request_type))
    return _ENTITY_KINDS.get(str(attributes.get("traceloop.span.kind")))


def _implied_kind(span: Span) -> SpanKind | None:
    return SpanKind.MODEL if "gen_ai.completion.0.role" in span.attributes else None


def _prompt(span: Span) -> list[MessagePart]:
    return _side(span.attributes, ("gen_ai.prompt", "llm.prompts"), Role.USER)


def _reply(span: Span) -> list[MessagePart]:
    return _side(span.attributes, ("gen_ai.completion", "llm.completions"), Role.ASSISTANT)


def _side(attributes: Attributes, prefixes: tuple[str, ...], role: Role) -> list[MessagePart]:
    parts: list[MessagePart] = []
    for fields in (fields for prefix in prefixes for fields in indexed(attributes, prefix)):
        if fields.get("role") == "thinking":
            continue
        calls: list[Value] = list(indexed(fields, "tool_calls"))
        if name := fields.get("function_call.name"):
            calls.append({"name": name, "arguments": fields.get("function_call.arguments")})
        content = fields.get("content", fields.get("user"))
        found = messages.message(
            fields | {"content": None if content == "null" else content, "tool_calls": calls}, role
        )
        # An attribute limit can take a message's role and leave its text.
        lost_role = role is Role.USER and "role" not in fields and "user" not in fields
        parts += messages.mark_unknown_role(found, role) if lost_role else found
    return parts


def _unpack_content(span: Span) -> Attributes:
    tools: list[Value] = list(indexed(span.attributes, "llm.request.functions"))
    return {"llm.request.functions": tools} if tools else {}


OPENLLMETRY = Convention(
    Vocabulary(
        agent_name=("traceloop.entity.name",),
        tool_name=("traceloop.entity.name",),
        graph_node=(f"{_ASSOCIATION}langgraph_node",),
        response_model=("llm.response.model",),
        request_model=("llm.request.model",),
        input_tokens=("llm.usage.prompt_tokens",),
        output_tokens=("llm.usage.completion_tokens",),
        reasoning_tokens=("llm.usage.reasoning_tokens",),
        total_tokens=("llm.usage.total_tokens",),
        user_id=(*caller_keys(_ASSOCIATION, "user"), "llm.user"),
        session_key=caller_keys(_ASSOCIATION, *SESSION_WORDS),
        turn_id=caller_keys(_ASSOCIATION, "turn"),
        tool_definitions=("llm.request.functions",),
        input=("traceloop.entity.input",),
        output=("traceloop.entity.output",),
    ),
    kind=_kind,
    implied_kind=_implied_kind,
    prompt=_prompt,
    reply=_reply,
    unpack_content=_unpack_content,
)
