"""Parses chat messages in any provider's or framework's JSON shape into a flat list of *parts*.

Shapes are recognised by their fields and not by who sent them, because libraries pass each other's through.
Reasoning, images and audio have no part.
"""

import re
from dataclasses import dataclass, field, replace

from engine.traces import payloads
from engine.traces.content import Role
from engine.traces.values import Attributes, Value, as_text, first, items, label, mapping, parsed


@dataclass(frozen=True, slots=True)
class MessagePart:
    role: Role
    text: str
    """Empty only for a tool call or result that was recorded without its content."""
    tool_name: str | None = None
    call_id: str | None = None
    opaque: bool = False
    """Whether its shape is unknown, so that it may hold content of either kind."""
    cut: bool = field(default=False, compare=False)
    """Whether a length limit ended the recording in or after this part."""


_ROLES = {
    **dict.fromkeys(("system", "developer"), Role.SYSTEM),
    **dict.fromkeys(("user", "human"), Role.USER),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "chatbot", "aimessagechunk"), Role.ASSISTANT),
    **dict.fromkeys(("tool", "function", "tool-response", "tool_response", "ipython"), Role.TOOL_RESULT),
    **dict.fromkeys(("tool-call", "tool_call"), Role.TOOL_CALL),
}
_SYSTEM_FIELDS = ("system", "instructions", "system_instruction", "systemInstruction")
_MESSAGE_LISTS = ("messages", "contents", "choices", "candidates", "generations", "input", "output", "prompt")
_CALL_LISTS = ("tool_calls", "toolCalls", "function_call")
_CALL_BLOCKS = ("toolUse", "function_call", "functionCall", "tool_call")
_RESULT_BLOCKS = ("toolResult", "function_response", "functionResponse", "tool_call_result")
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULT_TYPES = ("tool_call_response", "tool-result", "tool_result", "_call_output", "tool-error")
_TEXT_TYPES = ("", "text", "input_text", "output_text", "refusal")
_CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
_TOOL_NAMES = ("name", "toolName", "tool_name", "function")
_REPR = re.compile(r"\s*(?:[{\[]|[A-Z]\w+\(\w+=)")
_TOOL_MARK = re.compile(r"\[tool(-result)?: ([\w.-]{1,100})\]")
"""What Mastra writes in a prompt in place of a tool call or its result."""


def read(value: Value, role: Role) -> list[MessagePart]:
    """The parts of a message, a list of them, or a request or response around them.

    `role` is that of text which names none.
    """
    structure = parsed(value)
    if isinstance(structure, str) and not isinstance(salvaged := parsed(value, salvage=True), str):
        parts = read(salvaged, role)
        return parts[:-1] + [replace(part, cut=True) for part in parts[-1:]]
    if isinstance(structure, str):
        # Text that opens like JSON or a repr, and is not JSON, may be a dump of a whole conversation.
        return _text(role, structure, opaque=_REPR.match(structure) is not None)
    found = known_parts(structure, role)
    return found if found is not None else _text(role, as_text(structure or None), opaque=True)


def known_parts(value: Value, role: Role) -> list[MessagePart] | None:
    """Returns the parts of `value`, or None if it is not made of messages."""
    match value:
        case [str(name), content] if name in _ROLES:
            return blocks(content, _ROLES[name])
        case list(messages):
            found = [known_parts(message, role) for message in messages]
            if all(parts is None for parts in found):
                return None
            return [part for parts in found for part in parts or ()]
        case {"lc": 1, "kwargs": dict(fields), "id": [*_, str(name)]}:
            return message({"type": name.removesuffix("Message"), **fields}, role)
        case {"type": str(name), "data": dict(fields)} if name in _ROLES:
            return message(fields, _ROLES[name])
        case dict(fields):
            return _from_object(fields, role)
    return None


def _from_object(fields: Attributes, role: Role) -> list[MessagePart] | None:
    kind = fields.get("type")
    if "role" in fields or "parts" in fields or (isinstance(kind, str) and kind in _ROLES):
        return message(fields, role)
    for name in ("message", "content"):
        if isinstance(inner := fields.get(name), dict) and (found := known_parts(inner, role)) is not None:
            return found
    system = first(fields, _SYSTEM_FIELDS) or first(mapping(fields.get("config")), _SYSTEM_FIELDS)
    for name in _MESSAGE_LISTS:
        inner = fields.get(name)
        is_prompt = isinstance(inner, str) and role is Role.USER and (name == "prompt" or "model" in fields)
        found = blocks(inner, role) if is_prompt else known_parts(inner, role)
        if found is not None:
            return found if role is Role.ASSISTANT else blocks(system, Role.SYSTEM) + found
    if kind is not None or fields.keys() & {"text", "toolCallId", *_CALL_BLOCKS, *_RESULT_BLOCKS}:
        return blocks(fields, role)
    return None


def message(fields: Attributes, role: Role) -> list[MessagePart]:
    name = first(fields, ("role", "type"))
    declared = _ROLES.get(str(name).lower().removeprefix("messagerole."))
    if declared is None and fields.get("tool_call_id"):
        declared = Role.TOOL_RESULT
    role = declared or role
    content = first(fields, ("parts", "content", "blocks", "refusal"))
    parts = blocks(_embedded_blocks(content), role)
    if role is Role.TOOL_RESULT and not any(part.call_id or part.tool_name for part in parts):
        return [_result({**mapping(fields.get("additional_kwargs")), **fields, "content": content})]
    if declared is None and fields.get("role"):
        parts = mark_unknown_role(parts, role)
    listed = {part.call_id for part in parts if part.call_id}
    calls = first(fields, _CALL_LISTS) or first(mapping(fields.get("additional_kwargs")), _CALL_LISTS)
    for call in items(parsed(calls)):
        part = tool_call(mapping(call))
        if part.call_id not in listed:
            parts.append(part)
    return parts


def mark_unknown_role(parts: list[MessagePart], assumed: Role) -> list[MessagePart]:
    """Marks a prompt's text as opaque when its role is unknown, since it could be a tool's."""
    return [replace(part, opaque=True) if part.role is assumed is Role.USER else part for part in parts]


def _embedded_blocks(content: Value) -> Value:
    """Parses content blocks recorded as one JSON string, which would pass tool content off as text."""
    if not isinstance(content, str):
        return content
    structure = parsed(content, salvage=True)
    found = items(structure)
    return structure if found and all(map(_is_block, found)) else content


def _is_block(value: Value) -> bool:
    if not isinstance(value, dict):
        return False
    kind = str(value.get("type"))
    return (
        kind.endswith((*_CALL_TYPES, *_RESULT_TYPES))
        or kind in ("text", "input_text", "output_text", "image", "image_url", "thinking", "document")
        or (len(value) == 1 and bool(value.keys() & {"text", "reasoningContent", "image", "cachePoint"}))
        or bool(value.keys() & {*_CALL_BLOCKS, *_RESULT_BLOCKS})
    )


def blocks(content: Value, role: Role) -> list[MessagePart]:
    """The parts of one message's content, with neighbouring pieces of text joined."""
    parts: list[MessagePart] = []
    pending_text: list[str] = []
    for block in items(content):
        for part in _block(block, role) if isinstance(block, dict) else _text(role, as_text(block)):
            if part.role is role and not (part.tool_name or part.call_id or part.opaque):
                pending_text.append(part.text)
            else:
                parts += [*_text(role, "\n".join(pending_text)), part]
                pending_text = []
    return parts + _text(role, "\n".join(pending_text))


def _block(block: Attributes, role: Role) -> list[MessagePart]:
    kind = str(first(block, ("type", "block_type")) or "")
    if isinstance(inner := first(block, _CALL_BLOCKS), dict):
        return [tool_call(inner)]
    if isinstance(inner := first(block, _RESULT_BLOCKS), dict):
        return [_result(inner)]
    if kind.endswith(_RESULT_TYPES) or (not kind and block.keys() & {"response", "tool_use_id"}):
        return [_result(block)]
    if kind.endswith(_CALL_TYPES) or "function" in block or (not kind and "toolCallId" in block):
        return [tool_call(block)]
    if kind.endswith("_call"):  # One of the Responses API's own tools, which may hold its result too.
        named = block | {"name": block.get("name") or kind.removesuffix("_call")}
        has_ended = first(block, ("output", "error")) is not None or block.get("status") == "failed"
        return [tool_call(named), *([_result(named)] if has_ended else [])]
    if kind in ("document", "search_result"):
        source = block.get("content") or mapping(block.get("source"))
        is_text = not isinstance(source, dict) or source.get("type") == "text"
        text = source.get("data") if isinstance(source, dict) else source
        return _text(Role.RETRIEVED, payloads.result_text(text)) if is_text else []
    if "parts" in block:
        return blocks(block["parts"], role)
    if kind not in _TEXT_TYPES or block.get("thought"):
        return []
    text = first(block, ("text", "content", "refusal"))
    if isinstance(embedded := _embedded_blocks(text), list | dict) and isinstance(text, str):
        return blocks(embedded, role)
    is_marked = isinstance(text, str) and text.endswith("]") and _TOOL_MARK.search(text)
    if is_marked and role in (Role.ASSISTANT, Role.TOOL_RESULT) and "content" in block:
        marked = [
            MessagePart(Role.TOOL_RESULT if result else Role.TOOL_CALL, "", name)
            for result, name in _TOOL_MARK.findall(str(text))
        ]
        return _text(role, _TOOL_MARK.sub("", str(text))) + marked
    return _text(role, as_text(text), opaque=not isinstance(text, str))


def tool_call(fields: Attributes) -> MessagePart:
    function = mapping(fields.get("function")) or fields
    return MessagePart(
        Role.TOOL_CALL,
        as_text(
            parsed(
                first(function, ("arguments", "args", "input", "tool_kwargs", "action", "server_tool_call"))
            )
        ),
        label(first(function, _TOOL_NAMES)),
        label(first(fields, _CALL_IDS)),
    )


def _result(fields: Attributes) -> MessagePart:
    fields = mapping(fields.get("origin")) | fields
    value = first(fields, ("response", "result", "output", "content", "error", "server_tool_call_response"))
    failed = (
        first(fields, ("is_error", "isError")) is True
        or bool(fields.get("error"))
        or fields.get("status") in ("error", "failed")
        or (isinstance(value, dict) and value.get("type") in ("error-text", "error-json"))
    )
    return MessagePart(
        Role.TOOL_ERROR if failed else Role.TOOL_RESULT,
        payloads.result_text(value),
        label(first(fields, _TOOL_NAMES)),
        label(first(fields, _CALL_IDS)),
    )


def _text(role: Role, text: str, *, opaque: bool = False) -> list[MessagePart]:
    return [MessagePart(role, text, opaque=opaque)] if text and as_text(text) else []
