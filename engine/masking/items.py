"""Masks dataset items and what a target answered. Ids stay, since a runner names items by them."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import ValidationError

from engine.datasets.conversations import Message, SimulatedUser
from engine.datasets.items import MAX_ITEM_BYTES, Item
from engine.experiments.answers import NewAnswer
from engine.experiments.turns import ItemTurn
from engine.files.problems import shown
from engine.masking.masker import Masker
from engine.validation import Invalid, Strict

_Part = TypeVar("_Part", bound=Strict)
_TEXT_FIELDS = (
    "input",
    "expected_output",
    "expected_tools",
    "reference_context",
    "tags",
    "follow_ups",
    "metadata",
)


def mask_items(masker: Masker, items: Sequence[Item]) -> Sequence[Item]:
    return [mask_item(masker, item) for item in items] if masker.is_on else items


def mask_item(masker: Masker, item: Item) -> Item:
    """Raises Invalid if its placeholders make it too large."""
    if not masker.is_on or item.erased:
        return item
    fields = {name: masker.json(value) for name, value in item.as_json().items() if name in _TEXT_FIELDS}
    calls = [_with_masked(masker, call, "name", "arguments", "result") for call in item.recorded_tool_calls]
    parts = {
        "history": mask_history(masker, item.history),
        "recorded_tool_calls": calls,
        "simulated_user": item.simulated_user and mask_user(masker, item.simulated_user),
    }
    try:
        return Item.model_validate(dict(item) | fields | parts)
    except ValidationError:
        reason = f"Once masked, the item {shown(item.id)} takes over {MAX_ITEM_BYTES:,} bytes. Shorten it."
        raise Invalid("items", reason) from None


def mask_history(masker: Masker, history: Sequence[Message]) -> tuple[Message, ...]:
    return tuple(_with_masked(masker, message, "content") for message in history)


def mask_user(masker: Masker, user: SimulatedUser) -> SimulatedUser:
    return _with_masked(masker, user, "goal", "persona")


def mask_turns(masker: Masker, turns: Sequence[ItemTurn]) -> tuple[ItemTurn, ...]:
    return tuple(_with_masked(masker, turn, "input", "output") for turn in turns)


def mask_answers(masker: Masker, answers: Sequence[NewAnswer]) -> Sequence[NewAnswer]:
    if not masker.is_on:
        return answers
    return [
        each.model_copy(update={"output": masker.json(each.output), "turns": mask_turns(masker, each.turns)})
        for each in answers
    ]


def _with_masked(masker: Masker, part: _Part, *names: str) -> _Part:
    return part.model_copy(update={name: masker.json(getattr(part, name)) for name in names})
