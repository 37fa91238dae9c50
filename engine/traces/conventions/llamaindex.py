"""LlamaIndex, whose spans are named after its methods, under OpenInference and under its own exporter.

Its own exporter gives no span a kind, and records a model call in two events.
"""

import re

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.conventions.usage import unpack_usage, usage_names
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, parsed

_OWN_SCOPE = "llamaindex.opentelemetry.tracer"
_SCOPES = (_OWN_SCOPE, "openinference.instrumentation.llama_index")
_METHODS = {
    SpanKind.AGENT: re.compile(r"(?:Agent|^AgentWorkflow)\.run$"),
    # OpenInference calls every method of a model's class a model call.
    SpanKind.OTHER: re.compile(r"\._prepare"),
    SpanKind.TOOL: re.compile(r"Tool\.a?call$"),
    SpanKind.RETRIEVAL: re.compile(r"Retriever\.a?retrieve$"),
}
_EVENTS = {
    "LLMChatStartEvent": SpanKind.MODEL,
    "LLMCompletionStartEvent": SpanKind.MODEL,
    "EmbeddingStartEvent": SpanKind.EMBEDDINGS,
}
_TOOL_NAME = re.compile(r"ToolCall\(tool_name='([^']+)'")
_USAGE = "response.raw.usage."


def _kind(span: Span) -> SpanKind | None:
    by_event = (_EVENTS[event.name] for event in span.events if event.name in _EVENTS)
    return next((kind for kind, method in _METHODS.items() if method.search(span.name)), next(by_event, None))


def _recorded(span: Span) -> Attributes:
    """The attributes of a model call's events."""
    events = (event for event in span.events if span.scope == _OWN_SCOPE and event.name.startswith("LLM"))
    return {name: value for event in events for name, value in event.attributes.items() if value != "null"}


def _unpack(span: Span) -> Attributes | None:
    if span.scope != _OWN_SCOPE:
        return None
    recorded, tool = (
        _recorded(span),
        _TOOL_NAME.match(str(span.attributes.get("llamaindex.step.input_summary"))),
    )
    usage = {name.removeprefix(_USAGE): value for name, value in recorded.items() if name.startswith(_USAGE)}
    usage["prompt_tokens_details"] = {"cached_tokens": usage.get("prompt_tokens_details.cached_tokens")}
    return {
        "llamaindex.tool_name": tool[1] if tool else None,
        "llamaindex.model": recorded.get("response.raw.model") or recorded.get("model_dict.model_name"),
        **unpack_usage("llamaindex", usage),
    }


def _prompt(span: Span) -> list[MessagePart]:
    recorded = _recorded(span)
    return messages.read(recorded.get("messages") or recorded.get("prompt"), Role.USER)


def _reply(span: Span) -> list[MessagePart]:
    recorded = _recorded(span)
    return messages.blocks(
        parsed(recorded.get("response.message.blocks")) or recorded.get("response.text"), Role.ASSISTANT
    )


LLAMAINDEX = Convention(
    Vocabulary(
        tool_name=("llamaindex.tool_name",),
        response_model=("llamaindex.model",),
        tool_definitions=("additional_kwargs.tools",),
        **usage_names("llamaindex"),
    ),
    applies=lambda span: span.scope in _SCOPES,
    kind=_kind,
    overrules=True,
    implied_kind=lambda span: SpanKind.CHAIN if span.scope == _OWN_SCOPE else None,
    unpack=_unpack,
    prompt=_prompt,
    reply=_reply,
)
