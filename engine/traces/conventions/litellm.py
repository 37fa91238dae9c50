"""LiteLLM's span of the raw request. It is all that is left of a call whose caller's span had ended.

Its values are Python literals, under the provider's name: `llm.openai.usage`.
LiteLLM's main span follows GenAI.
"""

import ast
import json

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.conventions.usage import unpack_usage, usage_names
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, Value, mapping, parsed

_MAX_LITERAL_CHARS = 200_000
"""Python's parser takes a hundred times a literal's size in memory."""


def _fields(span: Span) -> Attributes:
    return {
        name.rpartition(".")[2]: value for name, value in span.attributes.items() if name.startswith("llm.")
    }


def _literal(value: Value) -> Value:
    if not isinstance(value, str) or len(value) > _MAX_LITERAL_CHARS:
        return None
    try:
        return parsed(json.dumps(ast.literal_eval(value)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _kind(span: Span) -> SpanKind | None:
    return SpanKind.MODEL if _fields(span).keys() & {"choices", "content"} else None


def _unpack(span: Span) -> Attributes | None:
    if _kind(span) is None:
        return None
    fields = _fields(span)
    usage = unpack_usage("litellm", mapping(_literal(fields.get("usage"))))
    return {"litellm.response.model": fields.get("model"), "litellm.response.id": fields.get("id"), **usage}


def _prompt(span: Span) -> list[MessagePart]:
    return messages.read(_literal(_fields(span).get("messages")), Role.USER)


def _reply(span: Span) -> list[MessagePart]:
    fields = _fields(span)
    return messages.read(_literal(fields.get("choices") or fields.get("content")), Role.ASSISTANT)


LITELLM = Convention(
    Vocabulary(
        response_model=("litellm.response.model",),
        response_id=("litellm.response.id",),
        **usage_names("litellm"),
        user_id=("metadata.user_api_key_end_user_id",),
    ),
    applies=lambda span: span.name == "raw_gen_ai_request",
    kind=_kind,
    unpack=_unpack,
    prompt=_prompt,
    reply=_reply,
)
