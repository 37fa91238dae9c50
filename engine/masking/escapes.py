"""Reads through the escapes in text that is not itself JSON, such as a quoted log line, a `repr` or a URL."""

import re
from bisect import bisect_right
from collections.abc import Callable

_ESCAPE = re.compile(r"\\{1,16}+(?:u([0-9a-fA-F]{4})|x(a0)|([nrt/']))|%(20|2[Bb]|3[AaDd]|40)")
_CONTROL = {"n": "\n", "r": "\r", "t": "\t"}

HIDES_A_VALUE = r"\\u00[2-7]"
"""A hint for escaped ASCII characters. One could stand anywhere in a value, and defeat that value's hint."""


def unescaped(text: str) -> tuple[str, Callable[[int], int]]:
    """Returns the text with each escape as its character, and a function from its offsets to the text's."""
    offsets, shifts = [0], [0]

    def character(escape: re.Match[str]) -> str:
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        offsets.append(escape.end() - shifts[-1])
        return (
            _CONTROL.get(escape[3], escape[3])
            if escape[3]
            else chr(int(escape[1] or escape[2] or escape[4], 16))
        )

    plain = _ESCAPE.sub(character, text) if "\\" in text or "%" in text else text
    return plain, lambda offset: offset + shifts[bisect_right(offsets, offset) - 1]
