"""The spans of Claude Code, which the Claude Agent SDK also sends.

Its attributes have plain names such as `model`, which other spans use for other things, so they are renamed.
"""

import re

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.conventions.convention import Convention, SpanKind, Vocabulary
from engine.traces.messages import MessagePart
from engine.traces.spans import Span
from engine.traces.values import Attributes, Value, as_text, first

_PREFIX = "claude_code."
_KINDS = {
    "interaction": SpanKind.AGENT,
    "llm_request": SpanKind.MODEL,
    "tool": SpanKind.TOOL,
    "tool.blocked_on_user": SpanKind.PHASE,
    "tool.execution": SpanKind.PHASE,
}
_FACTS = ("model", "input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens")
_OF_A_TOOL = ("tool_name", "tool_use_id", "error")
_ARGUMENTS = {
    "file_path": "file_path",
    "full_command": "command",
    "skill_name": "skill",
    "subagent_type": "subagent_type",
}
"""Unless tracing is detailed, a span has only these arguments. Each is given with the tool's name for it."""
_HEADING = re.compile(r"\A\[TOOL (?:INPUT|RESULT): [^\]\n]*\]\n")


def _kind(span: Span) -> SpanKind:
    return _KINDS.get(span.name.removeprefix(_PREFIX), SpanKind.OTHER)


def _unpack(span: Span) -> Attributes:
    return {_PREFIX + name: span.attributes[name] for name in _FACTS + _OF_A_TOOL if name in span.attributes}


def _failed(span: Span) -> bool:
    attributes = span.attributes
    return attributes.get("success") in (False, "false") or attributes.get("decision") == "reject"


def _prompt(span: Span) -> list[MessagePart]:
    return messages.blocks(span.attributes.get("user_prompt"), Role.USER)


def _reply(span: Span) -> list[MessagePart]:
    return messages.blocks(span.attributes.get("response.model_output"), Role.ASSISTANT)


def _unpack_content(span: Span) -> Attributes:
    if _kind(span) is not SpanKind.TOOL:
        return {}
    own = span.attributes
    output = next((event.attributes for event in span.events if event.name == "tool.output"), {})
    arguments: Attributes = {name: own[key] for key, name in _ARGUMENTS.items() if as_text(own.get(key))}
    return {
        f"{_PREFIX}arguments": _without_heading(own.get("tool_input")) or arguments or None,
        f"{_PREFIX}result": first(output, ("output", "content", "diff"))
        or _without_heading(own.get("new_context")),
    }


def _without_heading(value: Value) -> str | None:
    return _HEADING.sub("", as_text(value)) or None


CLAUDE_CODE = Convention(
    Vocabulary(
        tool_name=(f"{_PREFIX}tool_name",),
        tool_call_id=(f"{_PREFIX}tool_use_id",),
        request_model=(f"{_PREFIX}model",),
        uncached_input_tokens=(f"{_PREFIX}input_tokens",),
        output_tokens=(f"{_PREFIX}output_tokens",),
        cache_read_tokens=(f"{_PREFIX}cache_read_tokens",),
        cache_write_tokens=(f"{_PREFIX}cache_creation_tokens",),
        tool_arguments=(f"{_PREFIX}arguments",),
        tool_result=(f"{_PREFIX}result",),
        error_text=(f"{_PREFIX}error",),
    ),
    applies=lambda span: span.name.startswith(_PREFIX),
    kind=_kind,
    overrules=True,
    unpack=_unpack,
    failed=_failed,
    prompt=_prompt,
    reply=_reply,
    unpack_content=_unpack_content,
)
