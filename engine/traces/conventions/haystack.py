"""Haystack's own tracer. The model and its usage are recorded only inside the reply, as content."""

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.conventions.usage import unpack_usage, usage_names
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, first, items, mapping

_KINDS = {
    "haystack.agent.run": SpanKind.AGENT,
    "haystack.agent.step.llm": SpanKind.MODEL,
    "haystack.agent.step.tool": SpanKind.TOOL,
}
_COMPONENTS = {"Generator": SpanKind.MODEL, "Retriever": SpanKind.RETRIEVAL, "Embedder": SpanKind.EMBEDDINGS}
_TYPE = "haystack.component.type"
_SPANS = ("agent", "agent.step.llm", "agent.step.tool", "component")
_INPUT = (*(f"haystack.{span}.input" for span in _SPANS), "haystack.pipeline.input_data")
_OUTPUT = (*(f"haystack.{span}.output" for span in _SPANS), "haystack.pipeline.output_data")


def _kind(span: Span) -> SpanKind | None:
    if _runs_tools(span):
        return None
    component = str(span.attributes.get(_TYPE))
    by_component = (kind for ending, kind in _COMPONENTS.items() if component.endswith(ending))
    return _KINDS.get(span.name) or next(by_component, SpanKind.CHAIN)


def _runs_tools(span: Span) -> bool:
    """This one span stands for any number of tool calls."""
    return span.attributes.get(_TYPE) == "ToolInvoker"


def _unpack(span: Span) -> Attributes | None:
    if _kind(span) is not SpanKind.MODEL:
        return None
    output = mapping(first(span.attributes, _OUTPUT))
    # A chat generator's reply holds its own metadata, and a plain generator lists that apart.
    metas = items(output.get("meta")) + [mapping(reply).get("meta") for reply in items(output.get("replies"))]
    meta = next(filter(None, map(mapping, metas)), {})
    return {"haystack.model": meta.get("model"), **unpack_usage("haystack", mapping(meta.get("usage")))}


def _failed(span: Span) -> bool:
    return _kind(span) is SpanKind.TOOL and str(_error(span)).startswith(("Failed to ", "Tool "))


def _error(span: Span) -> object:
    return mapping(first(span.attributes, _OUTPUT)).get("error")


def _prompt(span: Span) -> list[MessagePart]:
    return messages.read(first(span.attributes, _INPUT), Role.USER) if _kind(span) is SpanKind.MODEL else []


def _reply(span: Span) -> list[MessagePart]:
    if _kind(span) is not SpanKind.MODEL:
        return []
    replies = items(mapping(first(span.attributes, _OUTPUT)).get("replies"))
    return [part for reply in replies for part in messages.read(reply, Role.ASSISTANT)]


HAYSTACK = Convention(
    Vocabulary(
        tool_name=("haystack.tool.name",),
        response_model=("haystack.model",),
        **usage_names("haystack"),
        input=_INPUT,
        output=_OUTPUT,
    ),
    applies=lambda span: span.name.startswith("haystack."),
    kind=_kind,
    resembles=lambda span: SpanKind.TOOL if _runs_tools(span) else None,
    unpack=_unpack,
    failed=_failed,
    prompt=_prompt,
    reply=_reply,
)
