"""The difference between two configs, as lines of YAML in which the words that changed are marked."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from pydantic import JsonValue

from api.console import configs
from clients.check_pool import CheckPool, LimitExceeded

_RUBRIC = ("instructions", "criteria", "choices", "evidence", "pass_threshold")
_WORD = re.compile(r"\n *|\S+ ?|\s")
_LEAST_ALIKE = 0.4
"""Lines that share less of their words than this are shown whole, the old above the new."""

Change = Literal["same", "removed", "added"]


class Line(NamedTuple):
    change: Change | Literal["edited"]
    parts: list[tuple[Change, str]]
    """Only an edited line has parts that are not `same`."""


async def diff_or_notice(
    checks: CheckPool, old: Mapping[str, JsonValue], new: Mapping[str, JsonValue]
) -> list[Line]:
    try:
        return await checks.run(diff, old, new)
    except LimitExceeded:
        return _whole("same", ["# Too large to show here. `jurat evaluators show` prints it."])


def diff(old: Mapping[str, JsonValue], new: Mapping[str, JsonValue]) -> list[Line]:
    """Field by field, so that neither their order nor 300 against 300.0 shows as a change."""
    lines: list[Line] = []
    for name in sorted({**new, **old}, key=lambda name: name not in _RUBRIC):
        before, after = (
            configs.write({name: each[name]}).splitlines() if name in each else [] for each in (old, new)
        )
        lines += _compared(after if before and after and old[name] == new[name] else before, after)
    return lines


def _compared(before: list[str], after: list[str]) -> Iterator[Line]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        old, new = before[start:end], after[new_start:new_end]
        if tag == "equal":
            yield from _whole("same", old)
        elif old and new and (parts := _by_word("\n".join(old), "\n".join(new))):
            yield Line("edited", parts)
        else:
            yield from _whole("removed", old) + _whole("added", new)


def _by_word(before: str, after: str) -> list[tuple[Change, str]]:
    """Gives nothing if marks would not help: the texts share too little, or differ only in spaces."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    old_words, new_words = ([word.rstrip(" ") or word for word in each] for each in (old, new))
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    if not _LEAST_ALIKE <= matcher.ratio() < 1:
        return []
    parts: list[tuple[Change, str]] = []
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        was, now = "".join(old[start:end]), "".join(new[new_start:new_end])
        parts += [("same", now)] if tag == "equal" else [("removed", was), ("added", now)]
    return [(change, text) for change, text in parts if text]


def _whole(change: Change, lines: list[str]) -> list[Line]:
    return [Line(change, [("same", line)]) for line in lines]
