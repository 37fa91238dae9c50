"""Reads a list of messages as people save it: in OpenAI's, Anthropic's, LangChain's or Ragas' form."""

from dataclasses import replace

from pydantic import JsonValue

from engine.datasets.conversations import Message, RecordedToolCall
from engine.datasets.turns import recorded_calls
from engine.traces import messages
from engine.traces.content import Role, ToolUse
from engine.traces.messages import MessagePart
from engine.traces.tool_calls import is_tool_result

_ROLES = {Role.SYSTEM: "system", Role.USER: "user", Role.ASSISTANT: "assistant", Role.TOOL_RESULT: "tool"}
_NO_ROLE = Role.ERROR
_NOT_TEXT = ("image", "audio", "video", "file", "document")


def read_messages(saved: JsonValue) -> tuple[list[Message], tuple[RecordedToolCall, ...]]:
    """Returns what was said, and apart from it the tool calls with their results. Raises ValueError."""
    if not isinstance(saved, list):
        raise ValueError('it is not a list of messages, such as [{"role": "user", "content": "Hello"}]')
    said: list[Message] = []
    calls: list[ToolUse] = []
    waiting: list[tuple[MessagePart, int]] = []
    for number, message in enumerate(saved, 1):
        for part in _parts(message, number):
            if part.role is Role.TOOL_CALL:
                waiting.append((part, len(calls)))
                calls.append(ToolUse(part.tool_name, None, part.text or "{}", "", False))
            elif is_tool_result(part) and waiting:
                answered = min(waiting, key=lambda each: each[0].call_id != part.call_id)
                waiting.remove(answered)
                failed = part.role is Role.TOOL_ERROR
                calls[answered[1]] = replace(calls[answered[1]], result=part.text, failed=failed)
            else:
                said.append(
                    Message.model_validate({"role": _ROLES.get(part.role, "tool"), "content": part.text})
                )
    return said, recorded_calls(calls)


def script_in(saved: JsonValue) -> dict[str, JsonValue] | None:
    """Reads Ragas' multi-turn `user_input`: the first user message is the input, and the others follow it."""
    if not isinstance(saved, list) or not all(isinstance(each, dict) and "type" in each for each in saved):
        return None
    try:
        said, calls = read_messages(saved)
    except ValueError:
        return None
    if not (asked := [n for n, message in enumerate(said) if message.role == "user"]):
        return None
    return {
        "input": said[asked[0]].content,
        "history": [message.model_dump() for message in said[: asked[0]]],
        "follow_ups": [said[n].content for n in asked[1:]],
        "recorded_tool_calls": [call.model_dump() for call in calls],
    }


def _parts(message: JsonValue, number: int) -> list[MessagePart]:
    if isinstance(message, dict):
        if "content" not in message and "text" in message:
            message = {**message, "content": message["text"]}
        content = message.get("content")
        # The reader of traces would take some texts for JSON, or for a mark that they were redacted.
        own = next((role for role, name in _ROLES.items() if name == message.get("role")), None)
        if own and isinstance(content, str) and len(message) == 2:
            return [MessagePart(own, content)]
        kinds = (
            [str(each.get("type")) for each in content if isinstance(each, dict)]
            if isinstance(content, list)
            else []
        )
        if any(word in kind for kind in kinds for word in _NOT_TEXT):
            raise ValueError(f"message {number} has a part that is not text")
    parts = messages.known_parts(message, _NO_ROLE)
    if parts is None or any(part.role is _NO_ROLE for part in parts):
        raise ValueError(f"message {number} has no role such as user or assistant")
    is_empty = isinstance(message, dict) and message.get("content", True) in (None, "", [])
    is_reasoning = isinstance(message, dict) and message.get("type") == "reasoning"
    if not (parts or is_empty or is_reasoning):
        raise ValueError(f"message {number} has no content")
    return parts
