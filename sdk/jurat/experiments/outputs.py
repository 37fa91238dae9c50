"""Turning what a target returned into an output that Jurat can store."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from jurat.client import Json

_MAX_DEPTH = 64
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
"""The server refuses an output that is nested more deeply, or has these characters."""


def storable(output: Json) -> Json:
    """Returns a function's output as it is if the server can store it, and otherwise as text."""
    if isinstance(output, str):
        return storable_text(output)
    if output is not None and can_be_stored(output):
        return output
    return storable_text(json.dumps(output, ensure_ascii=False))


def storable_text(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def can_be_stored(value: Json, depth: int = 0) -> bool:
    if depth > _MAX_DEPTH:
        return False
    if isinstance(value, list | dict):
        members = [*value, *value.values()] if isinstance(value, dict) else value
        return all(can_be_stored(member, depth + 1) for member in members)
    if isinstance(value, str):
        return not _UNSTORABLE.search(value)
    return not isinstance(value, float) or math.isfinite(value)


def as_plain_json(value: object) -> Json:
    """Raises TypeError or ValueError for a value that has no JSON form."""
    return json.loads(json.dumps(value, default=_plainer))


def _plainer(value: Any) -> object:
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        # A framework's result object may hold the whole conversation in a private field.
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.name[0] != "_"}
    match value:
        case Enum():
            return value.value
        case date() | time():
            return value.isoformat()
        case Decimal() | UUID() | PurePath():
            return str(value)
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return sorted(value, key=repr)
    raise TypeError(f"a {type(value).__name__} is not text, JSON, a dataclass or a pydantic model")
