"""MLflow's default OTLP export, in which every attribute's value is JSON, even a plain string."""

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, mapping, parsed

_TYPE, _USAGE = "mlflow.spanType", "mlflow.chat.tokenUsage"
_INPUTS, _OUTPUTS = "mlflow.spanInputs", "mlflow.spanOutputs"
_KINDS = {
    "AGENT": SpanKind.AGENT,
    **dict.fromkeys(("LLM", "CHAT_MODEL"), SpanKind.MODEL),
    "TOOL": SpanKind.TOOL,
    "RETRIEVER": SpanKind.RETRIEVAL,
    "EMBEDDING": SpanKind.EMBEDDINGS,
    "GUARDRAIL": SpanKind.SAFETY_CHECK,
    **dict.fromkeys(("CHAIN", "WORKFLOW", "TASK"), SpanKind.CHAIN),
    **dict.fromkeys(("PARSER", "RERANKER", "MEMORY", "EVALUATOR"), SpanKind.OTHER),
}


def _kind(span: Span) -> SpanKind | None:
    return _KINDS.get(str(parsed(span.attributes[_TYPE])).upper())


def _implied_kind(span: Span) -> SpanKind | None:
    """Reads the default type, UNKNOWN, and those that users make up."""
    return SpanKind.MODEL if _USAGE in span.attributes else SpanKind.CHAIN


def _is_model(span: Span) -> bool:
    return (_kind(span) or _implied_kind(span)) is SpanKind.MODEL


def _unpack(span: Span) -> Attributes:
    attributes = span.attributes
    found = {
        name: parsed(value)
        for name, value in attributes.items()
        if isinstance(value, str) and value.startswith('"')
    }
    found |= {f"mlflow.usage.{name}": value for name, value in mapping(attributes.get(_USAGE)).items()}
    if _is_model(span):
        response = mapping(attributes.get(_OUTPUTS))
        found |= {
            "mlflow.request.model": found.get("model") or mapping(attributes.get(_INPUTS)).get("model"),
            "mlflow.response.model": response.get("model"),
            "mlflow.response.id": response.get("id"),
            "mlflow.cost": mapping(attributes.get("mlflow.llm.cost")).get("total_cost"),
        }
    return found


def _side(span: Span, name: str, role: Role) -> list[MessagePart]:
    return messages.read(span.attributes.get(name), role) if _is_model(span) else []


MLFLOW = Convention(
    Vocabulary(
        response_model=("mlflow.response.model",),
        request_model=("mlflow.llm.model", "mlflow.request.model"),
        response_id=("mlflow.response.id",),
        input_tokens=("mlflow.usage.input_tokens",),
        output_tokens=("mlflow.usage.output_tokens",),
        total_tokens=("mlflow.usage.total_tokens",),
        cache_read_tokens=("mlflow.usage.cache_read_input_tokens",),
        cache_write_tokens=("mlflow.usage.cache_creation_input_tokens",),
        cost_usd=("mlflow.cost",),
        session_key=("mlflow.trace.session",),
        user_id=("mlflow.trace.user",),
        tool_definitions=("mlflow.chat.tools",),
        input=(_INPUTS,),
        output=(_OUTPUTS,),
    ),
    applies=lambda span: _TYPE in span.attributes,
    kind=_kind,
    implied_kind=_implied_kind,
    unpack=_unpack,
    prompt=lambda span: _side(span, _INPUTS, Role.USER),
    reply=lambda span: _side(span, _OUTPUTS, Role.ASSISTANT),
)
