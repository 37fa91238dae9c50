"""OpenTelemetry's GenAI conventions, current and older, with the departures of the libraries that use them.

Libraries also make up operation names, such as `acompletion`. Such a span is read by what it holds.
"""

import re

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.messages import MessagePart
from engine.traces.spans import Span, SpanEvent
from engine.traces.values import Attributes, first, items, mapping, parsed

_KINDS = {
    "invoke_agent": SpanKind.AGENT,
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion"), SpanKind.MODEL),
    "execute_tool": SpanKind.TOOL,
    **dict.fromkeys(("retrieval", "retriever", "retrieve", "vector_db_retrieve"), SpanKind.RETRIEVAL),
    **dict.fromkeys(("embeddings", "embedding", "embed"), SpanKind.EMBEDDINGS),
    **dict.fromkeys(
        ("apply_guardrail", "run_guardrail", "guardrail", "guardrail.run"), SpanKind.SAFETY_CHECK
    ),
    **dict.fromkeys(
        ("invoke_workflow", "agent_step", "execute_event_loop_cycle", "execute_task", "plan"), SpanKind.CHAIN
    ),
    **dict.fromkeys(("invoke_graph", "invoke_swarm"), SpanKind.CHAIN),
    "chain": SpanKind.CHAIN,
}
_NO_STEP = re.compile(r"^a?(?:create_agent|rerank|moderation|image|speech|transcri)|_memory$|hand_?off")
_GENERATES = re.compile("chat|complet|generat|respons|messages|converse|inference")
EVENT_ROLES = {
    "gen_ai.system.message": Role.SYSTEM,
    "gen_ai.user.message": Role.USER,
    "gen_ai.assistant.message": Role.ASSISTANT,
    "gen_ai.tool.message": Role.TOOL_RESULT,
}
_INPUT = ("gen_ai.input.messages", "gen_ai.prompt", "gen_ai.request.messages")
_OUTPUT = ("gen_ai.output.messages", "gen_ai.completion")
_MESSAGE_FIELDS = {"role", "parts", "content", "tool_calls"}
_SIGNS_OF_A_CALL = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "gen_ai.response.id", *_INPUT)


def _kind(span: Span) -> SpanKind | None:
    operation = span.attributes.get("gen_ai.operation.name")
    if not isinstance(operation, str):
        return None
    return _KINDS.get(operation.lower()) or (SpanKind.OTHER if _NO_STEP.search(operation.lower()) else None)


def _implied_kind(span: Span) -> SpanKind | None:
    attributes = span.attributes
    if "gen_ai.tool.name" in attributes:
        return SpanKind.TOOL
    if span.scope == "pydantic-ai" and "agent_name" in attributes:
        return SpanKind.AGENT
    operation = str(attributes.get("gen_ai.operation.name", "")).lower()
    if "embed" in operation:
        return SpanKind.EMBEDDINGS
    if "agent" in operation and "gen_ai.agent.name" in attributes and not _GENERATES.search(operation):
        return SpanKind.AGENT
    if "workflow" in operation or "agent" in operation:
        return SpanKind.CHAIN
    if "tool" in operation or "function" in operation:
        return None
    model = first(attributes, ("gen_ai.response.model", "gen_ai.request.model"))
    if model is not None and (
        span.status_error or _GENERATES.search(operation) or first(attributes, _SIGNS_OF_A_CALL) is not None
    ):
        return SpanKind.EMBEDDINGS if "embed" in str(model) else SpanKind.MODEL
    # The conventions name a span after its operation, and a name outlasts any attribute limit.
    return _KINDS.get(span.name.partition(" ")[0]) if span.dropped_attributes else None


def _failed(span: Span) -> bool:
    attributes = span.attributes
    return attributes.get("gen_ai.tool.status") == "error" or (
        bool(attributes.get("error.type")) and not span.status_ok
    )


def _prompt(span: Span) -> list[MessagePart]:
    events = _events(span)
    system = _listed(span, events, ("gen_ai.system_instructions",), Role.SYSTEM)
    prompt = _listed(span, events, _INPUT, Role.USER) or [
        part
        for event in events
        if event.name in EVENT_ROLES
        for part in _event_parts(event, EVENT_ROLES[event.name])
    ]
    return [part for part in system if part not in prompt] + prompt


def _reply(span: Span) -> list[MessagePart]:
    events = _events(span)
    return _listed(span, events, _OUTPUT, Role.ASSISTANT) or [
        part
        for event in events
        if event.name == "gen_ai.choice"
        for part in _event_parts(event, Role.ASSISTANT)
    ]


def _listed(span: Span, events: list[SpanEvent], names: tuple[str, ...], role: Role) -> list[MessagePart]:
    """Reads a list of messages from the span's attributes, or from events that hold those.

    Older libraries have no such list, and write an event for each message.
    """
    return _read([span.attributes], names, role) or _read(
        [mapping(event.body) | event.attributes for event in events], names, role
    )


def _read(attribute_sets: list[Attributes], names: tuple[str, ...], role: Role) -> list[MessagePart]:
    parts: list[MessagePart] = []
    for attributes in attribute_sets:
        value = first(attributes, names)
        if role is Role.SYSTEM:
            structure = parsed(value)
            parts += messages.known_parts(structure, role) or messages.blocks(structure, role)
        else:
            parts += messages.read(value, role)
    return parts


def _events(span: Span) -> list[SpanEvent]:
    """Returns the span's events, with those that older pydantic-ai packs into one JSON attribute."""
    packed = [mapping(event) for event in items(parsed(span.attributes.get("events")))]
    return span.events + [SpanEvent(str(event.get("event.name")), event) for event in packed]


def _event_fields(event: SpanEvent) -> Attributes:
    body = event.body or event.attributes.get("gen_ai.event.content")
    return event.attributes | (mapping(body) or ({"content": body} if body else {}))


def _event_parts(event: SpanEvent, role: Role) -> list[MessagePart]:
    fields = _event_fields(event)
    inner = fields.get("message", fields.get("content"))
    if role is not Role.TOOL_RESULT and isinstance(inner, dict) and inner.keys() & _MESSAGE_FIELDS:
        return messages.message(inner, role)
    return messages.message(fields | {"content": inner}, role)


def _unpack_content(span: Span) -> Attributes:
    """Finds a tool's arguments and result where Strands puts them: in the span's prompt and reply."""
    if _kind(span) is not SpanKind.TOOL:
        return {}
    found: Attributes = {}
    for event in span.events:
        fields = _event_fields(event)
        if event.name == "gen_ai.tool.message":
            found["event.arguments"] = fields.get("content")
        elif event.name == "gen_ai.choice":
            found["event.result"] = fields.get("message")
    for attributes in (span.attributes, *map(_event_fields, span.events)):
        for names, name, role in (
            (_INPUT, "event.arguments", Role.TOOL_CALL),
            (_OUTPUT, "event.result", Role.TOOL_RESULT),
        ):
            for part in _read([attributes], names, role):
                found.setdefault(name, part.text)
    return found


def _usage(*names: str) -> tuple[str, ...]:
    return tuple(f"gen_ai.usage.{name}" for name in names)


GENAI = Convention(
    Vocabulary(
        agent_name=("gen_ai.agent.name", "agent_name"),
        tool_name=("gen_ai.tool.name",),
        tool_call_id=("gen_ai.tool.call.id",),
        response_model=("gen_ai.response.model",),
        request_model=("gen_ai.request.model",),
        response_id=("gen_ai.response.id",),
        input_tokens=(*_usage("input_tokens", "prompt_tokens"), "gen_ai.response.prompt_tokens"),
        output_tokens=(*_usage("output_tokens", "completion_tokens"), "gen_ai.response.completion_tokens"),
        reasoning_tokens=_usage(
            "reasoning.output_tokens",
            "reasoning_tokens",
            "output_tokens.reasoning",
            "experimental.reasoning_tokens",
            "details.reasoning_tokens",
            "details.thoughts_tokens",
        ),
        total_tokens=_usage("total_tokens"),
        total_input_tokens=("gen_ai.aggregated_usage.input_tokens",),
        cache_read_tokens=_usage(
            "cache_read.input_tokens",
            "cache_read_input_tokens",
            "input_tokens.cached",
            "details.cache_read_tokens",
            "details.cache_read_input_tokens",
        ),
        cache_write_tokens=_usage(
            "cache_creation.input_tokens",
            "cache_write.input_tokens",
            "cache_creation_input_tokens",
            "cache_write_input_tokens",
            "input_tokens.cache_write",
            "details.cache_write_tokens",
            "details.cache_creation_input_tokens",
        ),
        cost_usd=("operation.cost", "gen_ai.usage.cost", "gen_ai.cost.total_cost"),
        session_key=("gen_ai.conversation.id", "session.id", "gen_ai.session.id"),
        turn_id=("gen_ai.turn.id", "gen_ai.conversation.turn.id", "turn.id"),
        environment=("deployment.environment.name", "deployment.environment"),
        release=("service.version",),
        user_id=("enduser.id", "user.id", "gen_ai.user.id", "enduser.pseudo.id"),
        safety_outcome=("gen_ai.guardrail.status", "gen_ai.security.decision.type"),
        tool_arguments=("gen_ai.tool.call.arguments", "tool_arguments", "event.arguments"),
        tool_result=(
            "gen_ai.tool.call.result",
            "anthropic.tool_result.content",
            "tool_response",
            "event.result",
        ),
        documents=("gen_ai.retrieval.documents",),
        tool_definitions=("gen_ai.tool.definitions", "model_request_parameters", "gen_ai.agent.tools"),
        answer=("final_result",),
    ),
    kind=_kind,
    implied_kind=_implied_kind,
    failed=_failed,
    prompt=_prompt,
    reply=_reply,
    unpack_content=_unpack_content,
)
