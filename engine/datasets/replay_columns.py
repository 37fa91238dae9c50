"""Reads an item's history, recorded tool calls, later turns and source from a record's further columns.

A column of such a name may hold something else, such as a patient's history, and a file that an earlier
release read must still read. So a value that does not fit stays metadata, with a warning. It is an error
only where a map chose the column.
"""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from pydantic import JsonValue, ValidationError

from engine.datasets.columns import REPLAY_FIELDS, plain
from engine.datasets.items import CONVERSATION_FIELDS, Item
from engine.datasets.metadata import is_absent
from engine.datasets.saved_messages import read_messages
from engine.files.layout import FileRecord
from engine.files.literals import collection_in
from engine.files.problems import first_problem, shown
from engine.text import require_storable

_FIELD_NAMED = {
    **{plain(name) + ending: name for name in REPLAY_FIELDS for ending in ("", "json")},
    **dict.fromkeys(("chathistory", "conversationhistory", "messagehistory"), "history"),
}
_MAY_BE_HISTORY = ("messages", "conversation", "turns")


class ReplayColumns:
    """Reads the records of one file. `kept` names the columns that the user has called metadata."""

    def __init__(self, kept: Sequence[str] = ()) -> None:
        self._kept = set(map(plain, kept))
        self._first_faults: dict[str, tuple[str, str]] = {}
        self._faults: Counter[str] = Counter()

    def read(self, item: Item, record: FileRecord) -> tuple[Item, dict[str, JsonValue]]:
        """Returns the item with these fields, and the record's other values."""
        filled = {name for name in REPLAY_FIELDS if name in record.fields}
        for mapped in sorted(filled):
            try:
                item = _with(item, mapped, record.fields[mapped])
            except ValueError as error:
                raise record.problem(f"{mapped} cannot be read: {error}. Correct it, or the --map.") from None
        others = dict(record.others)
        for column, value in record.others.items():
            name, is_exact = _field_of(column)
            if not name or name in record.fields or _is_empty(value) or plain(column) in self._kept:
                if is_exact and _is_empty(value):
                    del others[column]
                continue
            try:
                if not is_exact:
                    raise ValueError("its name is only like that field's")
                if name in filled:
                    raise ValueError("another column gives that field")
                item = _with(item, name, value)
            except ValueError as error:
                if name in CONVERSATION_FIELDS:
                    self._first_faults.setdefault(column, (name, f"{record.place}: {error}"))
                    self._faults[column] += 1
            else:
                filled.add(name)
                del others[column]
        return item, others

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{shown(column)} was not read as {name} in {self._faults[column]:,} of the records, so the "
            f"target will not get it ({fault}). Correct it, or say what it is with "
            f"--map {name}={shown(column)} or --map metadata={shown(column)}."
            for column, (name, fault) in self._first_faults.items()
        )


@lru_cache(maxsize=1024)
def _field_of(column: str) -> tuple[str | None, bool]:
    """The field that a column's name means or resembles, and whether it means it."""
    if name := _FIELD_NAMED.get(plain(column)):
        return name, True
    if plain(column) in _MAY_BE_HISTORY:
        return "history", False
    close = get_close_matches(plain(column), _FIELD_NAMED, 1, 0.85)
    return _FIELD_NAMED[close[0]] if close else None, False


def _is_empty(value: JsonValue) -> bool:
    return is_absent(value) or value in ("", [], {}, "[]", "{}")


def _without_nulls(value: JsonValue) -> JsonValue:
    """A table gives every object all the members that any has, and null for those that it lacks."""
    return (
        {name: each for name, each in value.items() if each is not None} if isinstance(value, dict) else value
    )


def _with(item: Item, name: str, value: JsonValue) -> Item:
    """Returns the item with one more field. Raises ValueError, whose message quotes no content."""
    if _is_empty(value):
        return item
    if isinstance(value, str):
        parsed = collection_in(value)
        value = value.strip().lower() if name == "source_run_id" else value if parsed is None else parsed
    fields = dict(item)
    try:
        require_storable(value, "it")
        if name == "history":
            fields[name], calls = read_messages(value)
        else:
            fields[name] = (
                list(map(_without_nulls, value)) if isinstance(value, list) else _without_nulls(value)
            )
            calls = item.recorded_tool_calls if name == "recorded_tool_calls" else ()
        made = Item.model_validate(fields)
        if more := [call for call in calls if call not in made.recorded_tool_calls]:
            made = Item.model_validate(
                dict(made) | {"recorded_tool_calls": (*more, *made.recorded_tool_calls)}
            )
    except ValidationError as error:
        raise ValueError(first_problem(error).rstrip(".")) from None
    except ValueError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return made
