"""Makes an item's metadata from a record's further values. No such value is a reason to refuse a file."""

import math
import re
from collections.abc import Mapping

from pydantic import JsonValue

from engine.datasets.items import MAX_ITEM_BYTES
from engine.files.layout import INDEX
from engine.files.literals import collection_in
from engine.text import MAX_DEPTH, canonical_json, storable

_OBJECTS = re.compile(r"(?:additional_?)?metadata(?:_json)?|custom_?column_?key_?values", re.IGNORECASE)
"""The columns that hold an object of metadata. The longer names are DeepEval's."""
_FLATTENED = re.compile(r"^metadata[._](?=.)")
_INDEX = re.compile(INDEX.format(r"[0-9.]+"))


def metadata_of(others: Mapping[str, JsonValue], from_cells: bool) -> tuple[dict[str, JsonValue], list[str]]:
    """Returns the metadata, and the names of the values that are too large or too deeply nested for it."""
    metadata: dict[str, JsonValue] = {}
    left_out: list[str] = []
    for name, value in _named_values(others, from_cells).items():
        try:
            # Two levels deep is where an evaluator meets it: in the item, in its metadata.
            metadata[storable(name)] = _repaired(value, 2)
        except RecursionError:
            left_out.append(storable(name))
    if metadata and _size(metadata) > MAX_ITEM_BYTES:
        room = MAX_ITEM_BYTES
        for size, name in sorted((_size({name: value}), name) for name, value in metadata.items()):
            if (room := room - size) < 0:
                del metadata[name]
                left_out.append(name)
    return metadata, left_out


def is_absent(value: JsonValue) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _named_values(others: Mapping[str, JsonValue], from_cells: bool) -> dict[str, JsonValue]:
    """A member of a metadata object takes its own name, unless a column has that name."""
    found: dict[str, JsonValue] = {}
    members: list[tuple[str, str, JsonValue]] = []
    for column, value in others.items():
        if is_absent(value) or (_INDEX.fullmatch(column) and str(value).removesuffix(".0").isdecimal()):
            continue
        holds_object = _OBJECTS.fullmatch(column)
        if isinstance(value, str) and (from_cells or holds_object):
            value = value if (parsed := collection_in(value)) is None else parsed
        if holds_object and isinstance(value, dict):
            members += [(name, f"{column}.{name}", each) for name, each in value.items()]
        elif _FLATTENED.match(column):
            members.append((_FLATTENED.sub("", column), column, value))
        else:
            found[column] = value
    for name, long_name, value in members:
        found[long_name if name in found else name] = value
    return found


def _repaired(value: JsonValue, depth: int) -> JsonValue:
    if depth > MAX_DEPTH:
        raise RecursionError
    match value:
        case str():
            return storable(value)
        case float() if not math.isfinite(value):
            return None
        case list():
            return [_repaired(each, depth + 1) for each in value]
        case dict():
            return {storable(name): _repaired(each, depth + 1) for name, each in value.items()}
    return value


def _size(value: JsonValue) -> int:
    return len(canonical_json(value).encode())
