"""Splits many values among queries, since a database limits how many parameters one may have."""

from collections.abc import Collection, Iterator
from typing import TypeVar

Value = TypeVar("Value", str, int)

_VALUES_PER_QUERY = 500


def chunks(values: Collection[Value]) -> Iterator[list[Value]]:
    ordered = sorted(values)
    return (ordered[start : start + _VALUES_PER_QUERY] for start in range(0, len(ordered), _VALUES_PER_QUERY))
