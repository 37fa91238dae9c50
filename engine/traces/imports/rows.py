"""A *row* is one JSON object from another tool's export, such as an observation, a score or a conversation.

An export may spread one trace over many rows and files, so rows are first collected and then converted.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

from engine.traces.values import Attributes, Value, items, parsed

MESSAGE_KEYS = (
    *("messages", "traj", "trajectory", "conversation", "conversations", "history", "chat_history"),
    *("transcript", "dialog", "dialogue", "chat", "turns", "input", "prompt"),
)
REQUEST_KEYS = ("request", "body", "params")
_TRACE_FIELDS = {"observations", "html_path", "bookmarked", "public"}
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


class RowKind(Enum):
    LANGFUSE_TRACE = auto()
    LANGFUSE_OBSERVATION = auto()
    LANGFUSE_SCORE = auto()
    LANGSMITH_RUN = auto()
    LANGSMITH_FEEDBACK = auto()
    CONVERSATION = auto()
    MESSAGE = auto()
    """A message that stands alone in a list or on a line. Those around it make up its conversation."""
    SCORE = auto()
    """A score with the fields of Jurat's own API."""


class Row(NamedTuple):
    kind: RowKind
    fields: Attributes
    place: str
    """Where it is in its file, for error messages."""
    within: str = ""
    """The place of the list that holds it, if one does."""
    file: str = ""

    @property
    def full_place(self) -> str:
        return f"{self.file}: {self.place}" if self.file else self.place

    def inner(self, kind: RowKind, key: str) -> list["Row"]:
        """The objects that it lists under `key`."""
        return [
            Row(kind, value, f"{self.place} {key}[{index}]", file=self.file)
            for index, value in enumerate(items(self.fields.get(key)))
            if isinstance(value, dict)
        ]


class BadRow(ValueError):
    """A row cannot be converted. The message says why, and quotes none of it."""


def kind_of(value: Attributes) -> RowKind | None:
    fields = with_snake_case(value)
    keys = fields.keys()
    if "run_type" in keys and keys & {"id", "run_id"} and keys & {"name", "start_time"}:
        return RowKind.LANGSMITH_RUN
    if keys >= {"key", "run_id"} and keys & {"score", "value", "comment"}:
        return RowKind.LANGSMITH_FEEDBACK
    if keys >= {"id", "type", "start_time"}:
        return RowKind.LANGFUSE_OBSERVATION
    if "name" in keys and keys & {"value", "string_value"}:
        if keys & {"trace_id", "data_type"}:
            return RowKind.LANGFUSE_SCORE
        if keys & {"run_id", "session_key"}:
            return RowKind.SCORE
    if keys >= {"id", "timestamp"} and keys & _TRACE_FIELDS and "messages" not in keys:
        return RowKind.LANGFUSE_TRACE
    if messages_in(request_in(value)):
        return RowKind.CONVERSATION
    return RowKind.MESSAGE if is_message(value) else None


def is_message(value: Value) -> bool:
    """Whether it has a role, or is one of the items without a role in OpenAI's Responses API."""
    if not isinstance(value, dict):
        return False
    kind = str(value.get("type"))
    return (
        isinstance(value.get("role"), str) or kind == "reasoning" or kind.endswith(("_call", "_call_output"))
    )


def request_in(fields: Attributes) -> Attributes:
    """The object that holds a conversation's messages: the row, or a logged request inside it."""
    inner = (fields.get(key) for key in REQUEST_KEYS)
    return next((each for each in inner if isinstance(each, dict) and messages_in(each)), fields)


def messages_in(fields: Attributes) -> list[Value]:
    # A table's export may hold the list as a string of JSON.
    lists = (parsed(fields.get(key)) for key in MESSAGE_KEYS)
    return next((each for each in lists if isinstance(each, list) and any(map(is_message, each))), [])


def with_snake_case(fields: Attributes) -> Attributes:
    """Gives one spelling to the fields that an API writes as `traceId`, and its SDK as `trace_id`."""
    return {snake_case(name): value for name, value in fields.items()}


def snake_case(name: str) -> str:
    return _CAPITAL.sub("_", name).lower()
