"""The *turns* of a conversation item: each message that the user sent, with the agent's reply and its run."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from engine.datasets.conversations import MAX_TURNS
from engine.datasets.items import MAX_ITEM_BYTES, Item
from engine.text import canonical_json, digest, require_storable
from engine.validation import Strict

MAX_MESSAGE_CHARS = 8000
"""The longest message of a simulated user."""
_MOST_BYTES = {"input": 4 * MAX_ITEM_BYTES, "output": MAX_ITEM_BYTES}
"""For all turns together. The inputs have room for the largest item, and the longest simulated messages."""


class ItemTurn(Strict):
    input: JsonValue
    output: JsonValue
    run_id: str | None = Field(None, pattern=r"^[0-9a-f]{32}$")


def _can_be_stored(turns: tuple[ItemTurn, ...]) -> tuple[ItemTurn, ...]:
    for name, most in _MOST_BYTES.items():
        values = [getattr(turn, name) for turn in turns]
        for value in values:
            require_storable(value, name)
        if (size := sum(len(canonical_json(value).encode()) for value in values)) > most:
            raise ValueError(f"Their {name}s take {size:,} bytes together, over the limit of {most:,}.")
    run_ids = [turn.run_id for turn in turns if turn.run_id]
    if len(set(run_ids)) < len(run_ids):
        raise ValueError("Two have the same run_id. Give each turn a trace of its own.")
    return turns


Turns = Annotated[tuple[ItemTurn, ...], Field(max_length=MAX_TURNS), AfterValidator(_can_be_stored)]


def follows_script(item: Item, turns: Sequence[ItemTurn]) -> bool:
    """Whether the turns begin with the item's input and all of its follow-ups."""
    script = [item.input, *item.follow_ups]
    return [turn.input for turn in turns[: len(script)]] == script


def most_turns(item: Item) -> int:
    """A script is always played to its end, even if that is past a simulated user's `max_turns`."""
    return max(1 + len(item.follow_ups), item.simulated_user.max_turns if item.simulated_user else 0)


def as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else canonical_json(value)


def simulated_turn_ref(answer_ref: str, turns: Sequence[ItemTurn]) -> str:
    """Names the simulated message that follows these turns. Another dialogue never gets the same one."""
    said = digest(canonical_json([[turn.input, turn.output] for turn in turns]))
    return f"{answer_ref}/{len(turns) + 1}-{said[:32]}"
