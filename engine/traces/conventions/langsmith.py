"""LangSmith's OpenTelemetry export. It borrows GenAI's names, but gives some of them other meanings.

It calls a retriever `embeddings` and a prompt template `chat`, and any function's input `gen_ai.prompt`.
"""

from engine.traces.conventions.convention import SESSION_WORDS, Convention, SpanKind, Vocabulary, caller_keys
from engine.traces.spans import Span
from engine.traces.values import Attributes, Value, as_text, first, mapping

_KIND = "langsmith.span.kind"
_METADATA = "langsmith.metadata."
_KINDS = {
    "llm": SpanKind.MODEL,
    "tool": SpanKind.TOOL,
    "retriever": SpanKind.RETRIEVAL,
    "embedding": SpanKind.EMBEDDINGS,
    "prompt": SpanKind.OTHER,
    "parser": SpanKind.OTHER,
}


def _kind(span: Span) -> SpanKind | None:
    return _KINDS.get(str(span.attributes[_KIND]).lower())


def _is_root(span: Span) -> bool:
    """With no span around it, a root gets a made-up parent, whose id is the first half of the trace's."""
    return span.parent_id == span.run_id[:16]


def _unpack(span: Span) -> Attributes:
    attributes = span.attributes
    usage = mapping(attributes.get(f"{_METADATA}usage_metadata"))
    # The attribute is a Python dict of numbers, as text.
    stated = as_text(attributes.get("gen_ai.usage.input_token_details")).replace("'", '"')
    cache = mapping(usage.get("input_token_details") or stated)
    given, returned = attributes.get("gen_ai.prompt"), attributes.get("gen_ai.completion")
    is_model = _kind(span) is SpanKind.MODEL
    return {
        "langsmith.usage.input": usage.get("input_tokens"),
        "langsmith.usage.output": usage.get("output_tokens"),
        "langsmith.usage.total": usage.get("total_tokens"),
        "langsmith.usage.cache_read": cache.get("cache_read"),
        "langsmith.usage.cache_write": cache.get("cache_creation"),
        "langsmith.input": None if is_model else given,
        "langsmith.output": None if is_model else _unwrapped(returned),
    }


def _unpack_content(span: Span) -> Attributes:
    if _kind(span) not in (SpanKind.TOOL, SpanKind.RETRIEVAL):
        return {}
    return {"langsmith.result": _unwrapped(span.attributes.get("gen_ai.completion"))}


def _unwrapped(returned: Value) -> Value:
    """LangSmith puts any return value that is not a dict into one."""
    fields = mapping(returned)
    return first(fields, ("output", "outputs")) if fields.keys() in ({"output"}, {"outputs"}) else returned


LANGSMITH = Convention(
    Vocabulary(
        graph_node=(f"{_METADATA}langgraph_node",),
        request_model=(f"{_METADATA}ls_model_name",),
        input_tokens=("langsmith.usage.input",),
        output_tokens=("langsmith.usage.output",),
        total_tokens=("langsmith.usage.total",),
        cache_read_tokens=("langsmith.usage.cache_read",),
        cache_write_tokens=("langsmith.usage.cache_write",),
        session_key=caller_keys(_METADATA, *SESSION_WORDS),
        turn_id=caller_keys(_METADATA, "turn"),
        user_id=caller_keys(_METADATA, "user"),
        tool_result=("langsmith.result",),
        documents=("langsmith.result",),
        input=("langsmith.input",),
        output=("langsmith.output",),
    ),
    applies=lambda span: _KIND in span.attributes,
    kind=_kind,
    overrules=True,
    implied_kind=lambda span: SpanKind.CHAIN,
    unpack=_unpack,
    is_root=_is_root,
    unpack_content=_unpack_content,
)
