"""The parts of an item that make it a conversation: what came before its input, and what comes after."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue, StrictBool, StrictInt

from engine.validation import OMIT_IF_EMPTY, Strict

MAX_TURNS = 50
"""The most user messages that one item may put to the agent, its input included."""


class Message(Strict):
    """One message of an item's `history`."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str


class RecordedToolCall(Strict):
    """A call that the agent once made, and what came back. A target may answer the same call with it."""

    name: str
    arguments: JsonValue = None
    result: JsonValue = None
    error: Annotated[StrictBool, OMIT_IF_EMPTY] = False


class SimulatedUser(Strict):
    """The user that a model plays after the item's input and follow-ups."""

    goal: str = Field(min_length=1)
    persona: Annotated[str, OMIT_IF_EMPTY] = ""
    max_turns: StrictInt = Field(10, ge=2, le=MAX_TURNS)
