"""Adds items to those of a dataset or a file. The others keep their places, and no field is overwritten."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from pydantic import ValidationError

from engine.datasets.items import Item


class Change(StrEnum):
    ADDED = "added"
    REPAIRED = "repaired"
    """An item with its id was there without the history or the recorded tool calls, and now has them."""
    KNOWN = "known"
    DUPLICATE = "duplicate"
    """An item with another id is the same case."""
    SKIPPED = "skipped"

    @property
    def is_new(self) -> bool:
        return self in (Change.ADDED, Change.REPAIRED)


@dataclass(frozen=True)
class Addition:
    change: Change
    item: Item
    """The item that the dataset now has for it."""


def add_items(
    kept: Sequence[Item], new: Sequence[Item], once_each: bool
) -> tuple[list[Item], list[Addition]]:
    """Returns all the items, and what became of each new one. `once_each` leaves out repeated cases."""
    items = {item.id: item for item in kept}
    cases = {_case(item): item for item in reversed(kept)} if once_each else {}
    additions = []
    for item in new:
        if old := items.get(item.id):
            item = _repaired(old, item)
            change = Change.KNOWN if item == old else Change.REPAIRED
        elif same := cases.get(_case(item)):
            item, change = same, Change.DUPLICATE
        else:
            change = Change.ADDED
        additions.append(Addition(change, item))
        if change.is_new:
            items[item.id] = item
            if once_each:
                cases.setdefault(_case(item), item)
    return list(items.values()), additions


def _repaired(old: Item, new: Item) -> Item:
    """An item that names its source was made with its history, so if it has none, someone removed it."""
    if old.erased or not new.source_run_id:
        return old
    for names in (("history", "source_run_id"), ("recorded_tool_calls",)):
        if "history" in names and old.source_run_id:
            continue
        try:
            old = Item.model_validate(dict(old) | {n: getattr(old, n) or getattr(new, n) for n in names})
        except ValidationError:  # It would be too large.
            break
    return old


def _case(item: Item) -> str:
    """Results hold times and new ids, so two recordings of one case seldom have the same."""
    calls = [call.model_copy(update={"result": None, "error": False}) for call in item.recorded_tool_calls]
    return item.model_copy(update={"recorded_tool_calls": tuple(calls)}).content_digest
