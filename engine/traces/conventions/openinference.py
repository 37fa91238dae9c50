"""OpenInference, the convention of Arize's instrumentors."""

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
from engine.traces.values import Attributes, Value, as_text, first, indexed, mapping, parsed

_KINDS = {
    "AGENT": SpanKind.AGENT,
    "CHAIN": SpanKind.CHAIN,
    "LLM": SpanKind.MODEL,
    "TOOL": SpanKind.TOOL,
    "RETRIEVER": SpanKind.RETRIEVAL,
    "EMBEDDING": SpanKind.EMBEDDINGS,
    "GUARDRAIL": SpanKind.SAFETY_CHECK,
}
_SIGNS_OF_A_CALL = ("llm.model_name", "llm.request.model_name", "llm.invocation_parameters")


def _kind(span: Span) -> SpanKind | None:
    declared = span.attributes.get("openinference.span.kind")
    if not isinstance(declared, str) or declared.upper() == "UNKNOWN":
        return None
    kind = _KINDS.get(declared.upper(), SpanKind.OTHER)
    # The LangChain instrumentor calls any runnable an agent if the word is in its name.
    if (
        kind is SpanKind.AGENT
        and span.scope.endswith("langchain")
        and ("<" in span.name or "Parser" in span.name)
    ):
        return SpanKind.CHAIN
    return kind


def _implied_kind(span: Span) -> SpanKind | None:
    if first(span.attributes, _SIGNS_OF_A_CALL) is not None:
        return SpanKind.MODEL
    return SpanKind.TOOL if span.dropped_attributes and "tool.name" in span.attributes else None


def _unpack(span: Span) -> Attributes | None:
    attributes = span.attributes
    found: Attributes = {}
    if "metadata" in attributes:
        found = {f"metadata.{name}": value for name, value in mapping(attributes["metadata"]).items()}
    if "llm.invocation_parameters" in attributes and "llm.model_name" not in attributes:
        found["llm.invocation_parameters.model"] = mapping(attributes["llm.invocation_parameters"]).get(
            "model"
        )
    return found


def _prompt(span: Span) -> list[MessagePart]:
    return _side(span, "llm.input_messages", "input.value", Role.USER)


def _reply(span: Span) -> list[MessagePart]:
    return _side(span, "llm.output_messages", "output.value", Role.ASSISTANT)


def _side(span: Span, prefix: str, raw_name: str, role: Role) -> list[MessagePart]:
    if _kind(span) not in (SpanKind.MODEL, None):
        return []
    listed = indexed(span.attributes, prefix)
    parts = [part for fields in listed for part in _message(fields, role)]
    raw = span.attributes.get(raw_name)
    if not listed:
        return messages.read(raw, role)
    if span.dropped_attributes:
        # An attribute limit cuts the list short, but spares the one attribute with the whole request.
        return max(parts, messages.known_parts(parsed(raw), role) or [], key=len)
    return parts


def _message(fields: Attributes, role: Role) -> list[MessagePart]:
    contents = indexed(fields, "message.contents")
    texts: list[Value] = [
        {"type": content.get("message_content.type"), "text": content.get("message_content.text")}
        for content in contents
    ]
    calls: list[Value] = [
        {
            "id": call.get("tool_call.id"),
            "name": call.get("tool_call.function.name"),
            "arguments": call.get("tool_call.function.arguments"),
        }
        for call in indexed(fields, "message.tool_calls") or contents
        if "tool_call.function.name" in call
    ]
    if name := fields.get("message.function_call_name"):
        calls.append({"name": name, "arguments": fields.get("message.function_call_arguments_json")})
    call_id = fields.get("message.tool_call_id")
    parts = messages.message(
        {
            # Some instrumentors leave a tool's result under the user role that Anthropic's API gives it.
            "role": "tool" if call_id and not calls else fields.get("message.role"),
            "content": fields.get("message.content") or [t for t in texts if mapping(t)["text"]] or None,
            "name": fields.get("message.name"),
            "tool_call_id": call_id,
            "tool_calls": calls,
        },
        role,
    )
    return parts if "message.role" in fields else messages.mark_unknown_role(parts, role)


def _unpack_content(span: Span) -> Attributes:
    found: Attributes = {}
    if documents := indexed(span.attributes, "retrieval.documents"):
        found["retrieval.documents"] = [
            fields for fields in documents if as_text(fields.get("document.content"))
        ]
    if tools := indexed(span.attributes, "llm.tools"):
        found["llm.tools"] = [fields.get("tool.json_schema") for fields in tools]
    return found


OPENINFERENCE = Convention(
    Vocabulary(
        agent_name=("agent.name", "graph.node.id"),
        tool_name=("tool.name",),
        tool_call_id=("tool.id", "tool_call.id", "metadata.lc_tool_call_id"),
        graph_node=("metadata.langgraph_node",),
        response_model=("llm.response.model_name", "llm.model_name", "embedding.model_name"),
        request_model=("llm.request.model_name", "llm.invocation_parameters.model", "metadata.ls_model_name"),
        input_tokens=("llm.token_count.prompt",),
        output_tokens=("llm.token_count.completion",),
        reasoning_tokens=("llm.token_count.completion_details.reasoning",),
        total_tokens=("llm.token_count.total",),
        cache_read_tokens=("llm.token_count.prompt_details.cache_read",),
        cache_write_tokens=("llm.token_count.prompt_details.cache_write",),
        cost_usd=("llm.cost.total",),
        session_key=caller_keys("metadata.", *SESSION_WORDS),
        turn_id=caller_keys("metadata.", "turn"),
        user_id=caller_keys("metadata.", "user"),
        documents=("retrieval.documents",),
        tool_definitions=("llm.tools",),
        input=("input.value",),
        output=("output.value",),
    ),
    kind=_kind,
    implied_kind=_implied_kind,
    unpack=_unpack,
    prompt=_prompt,
    reply=_reply,
    unpack_content=_unpack_content,
)
