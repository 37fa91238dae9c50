"""Reads the name of a dataset from a form."""

import re
from pathlib import PurePath

from pydantic import TypeAdapter, ValidationError

from engine.access import Name
from engine.validation import Invalid

_NAME = TypeAdapter(Name)


def dataset_name(typed: str) -> str:
    """Drops the version from `orders@2`, since a change always builds on the newest."""
    name, _, version = typed.strip().partition("@")
    try:
        return _NAME.validate_python(name if version.isdecimal() else typed.strip())
    except ValidationError:
        reason = "Write up to 100 letters, digits, _, . and -, starting with a letter or a digit."
        raise Invalid("Dataset", reason) from None


def named_after(file_name: str) -> str:
    """The name that `jurat datasets import` would give."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", PurePath(file_name).stem).strip("_.-")[:100] or "dataset"
