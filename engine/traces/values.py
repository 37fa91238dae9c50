"""Reads attribute values, which may be of any type whatever their convention says."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TypeAlias

from pydantic_core import from_json

from engine.text import digest, storable
from engine.traces import limits

Value: TypeAlias = "str | int | float | bool | list[Value] | dict[str, Value] | None"
Attributes: TypeAlias = dict[str, Value]

_REDACTED = re.compile(r"__redacted__|<elided>|<redacted>|\[redacted\]|\[scrubbed due to [^\]]*\]", re.I)
_MAX_COUNT = 10**10
_MAX_DEPTH = 64


def first(attributes: Mapping[str, Value], names: Iterable[str]) -> Value:
    for name in names:
        if name in attributes and (value := attributes[name]) is not None and value != "":
            return value
    return None


def label(value: Value) -> str | None:
    """A scalar as a bounded name. A long one ends in a digest, so that distinct keys stay distinct."""
    if value is None or isinstance(value, (list, dict)):
        return None
    if (
        isinstance(value, str)
        and len(value) <= limits.LABEL_CHARS
        and value[:1].isalnum()
        and value.isprintable()
    ):
        return value  # Nearly every name is such, and the checks below would leave it as it is.
    text = value if isinstance(value, str) else json.dumps(value)
    if is_blank(text):
        return None
    text = storable(text)
    if len(text) <= limits.LABEL_CHARS:
        return text
    return f"{text[: limits.LABEL_CHARS - 17]}…{digest(text)[:16]}"


def amount(value: Value) -> float | None:
    """A plausible token count or price, from a number or its text."""
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            return None
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return None
    return value if 0 <= value <= _MAX_COUNT else None


def count(value: Value) -> int | None:
    number = None if value is None else amount(value)
    return None if number is None else int(number)


def is_true(value: Value) -> bool:
    return value is True or value in ("true", "True")


def is_blank(text: str) -> bool:
    """Whether the text is empty, or the mark that a library leaves where content capture is off."""
    stripped = text.strip()
    return not stripped or _REDACTED.fullmatch(stripped) is not None


def parsed(value: Value, *, salvage: bool = False) -> Value:
    """The structure in a JSON string, or else the value as it is.

    With `salvage`, JSON that an attribute length limit cut short gives what precedes the cut.
    """
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[", '"')):
        return value
    with suppress(ValueError, RecursionError):
        return _bounded(json.loads(value), value)
    if salvage and value.startswith(('[{"', '{"')):
        with suppress(ValueError):
            return _bounded(from_json(value, allow_partial="trailing-strings"), value)
    return value


def _bounded(structure: Value, text: str) -> Value:
    """Returns the structure, or `text` if it is too deep for the readers, which recurse."""
    if text.count("[") + text.count("{") > _MAX_DEPTH:
        level = [structure]
        for _ in range(_MAX_DEPTH):
            level = [
                child
                for item in level
                if isinstance(item, list | dict)
                for child in (item.values() if isinstance(item, dict) else item)
            ]
        if level:
            return text
    return structure


def mapping(value: Value) -> Attributes:
    structure = parsed(value)
    return structure if isinstance(structure, dict) else {}


def items(value: Value) -> list[Value]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def as_text(value: Value) -> str:
    """Returns a value as text or JSON, or an empty string if it is blank."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "" if is_blank(text) else text


def indexed(attributes: Attributes, prefix: str) -> list[Attributes]:
    """A list that was flattened to `<prefix>.<index>.<field>`, as one map of fields for each index."""
    found = numbered(attributes, prefix)
    return [found[index] for index in sorted(found)] if found else []


def numbered(attributes: Attributes, prefix: str) -> dict[int, Attributes]:
    """Like `indexed`, with each map under its index."""
    prefix += "."
    found: dict[int, Attributes] = {}
    if prefix not in "".join(attributes):  # Most conventions find nothing in most spans, and this is quicker.
        return found
    for name in [name for name in attributes if name.startswith(prefix)]:
        index, _, field = name[len(prefix) :].partition(".")
        if index.isdecimal() and len(index) < 10:
            found.setdefault(int(index), {})[field] = attributes[name]
    return found
