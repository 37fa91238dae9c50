"""Spring AI. Its model calls follow GenAI, and its other spans all have the operation `framework`."""

from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.spans import Span
from engine.traces.values import Attributes

_KINDS = {"chat_client": SpanKind.AGENT, "tool_call": SpanKind.TOOL}
_MODEL = "gen_ai.response.model"


def _kind(span: Span) -> SpanKind | None:
    if (kind := span.attributes.get("spring.ai.kind")) is None:
        return None
    if kind == "vector_store" and span.attributes.get("db.operation.name") == "query":
        return SpanKind.RETRIEVAL
    return _KINDS.get(str(kind), SpanKind.OTHER)


def _unpack(span: Span) -> Attributes:
    """Micrometer, which records these spans, writes `none` for a value that it does not know."""
    return {_MODEL: ""} if span.attributes.get(_MODEL) == "none" else {}


SPRING_AI = Convention(
    Vocabulary(
        tool_name=("spring.ai.tool.definition.name",),
        tool_call_id=("spring.ai.tool.call.id",),
        session_key=("spring.ai.chat.client.conversation.id",),
        tool_arguments=("spring.ai.tool.call.arguments",),
        tool_result=("spring.ai.tool.call.result",),
        documents=("db.vector.query.response.documents",),
    ),
    kind=_kind,
    unpack=_unpack,
)
