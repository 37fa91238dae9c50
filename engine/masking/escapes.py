"""Reads through the escapes in text that is not itself JSON: a `repr`, a URL, HTML, Markdown or a log."""

import re
from bisect import bisect_right
from collections.abc import Callable
from html import unescape

_ESCAPE = re.compile(
    r"\\{1,16}+(?:x(?P<utf8>[cd][0-9a-f]\\{1,16}+x[89ab][0-9a-f])|(?:x1b|u001b)\[[0-9;]{0,20}m"
    r"|u(?P<unicode>[0-9a-fA-F]{4})|x(?P<latin>[0-9a-f]{2})|(?P<itself>[nrt/'_.@+()-]))"
    r"|%(?:25)?(?P<url>(?i:0[9ad]|2[0-9a-f]|3[a-f]|40|5[b-f]|7[b-e]))"
    r"|&(?P<html>nbsp|#[0-9]{2,3}|#x[0-9a-fA-F]{2});"
    r"|\x1b\[[0-9;]{0,20}m"
)
_CONTROL = {"n": "\n", "r": "\r", "t": "\t"}
_WORD_WITH_PLUS = re.compile(r"(?<!\S)[^\s+]*+\+\S*+")
_URL_ESCAPE = re.compile("%[0-9A-F]{2}")
_PLUS_FOR_A_SPACE = re.compile(r"(?<=[\w.)])\+(?![\w.+-]{0,64}@|(?<=%..\+)[0-9]{11})")
"""Not one in an address, or one that begins a phone number."""
_FULL_WIDTH = re.compile("[\uff01-\uff5e\u3000]")

HIDES_A_VALUE = (
    r"\\u00[2-7]|\\u(?i:ff[0-5]|3000)|\xef\xbc[\x90-\x99\xa0]|%[0-7][0-9A-Fa-f]|&#|&nbsp;|\\[_.(-]"
)
"""A hint for escaped ASCII characters. One could stand anywhere in a value, and defeat that value's hint."""


def unescaped(text: str) -> tuple[str, Callable[[int], int]]:
    """Returns the text with each escape as its character, and a function from its offsets to the text's."""
    offsets, shifts = [0], [0]

    def character(escape: re.Match[str]) -> str:
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        offsets.append(escape.end() - shifts[-1])
        return _character(escape)

    plain = _WORD_WITH_PLUS.sub(_as_a_form, text) if "%" in text and "+" in text else text
    if any(mark in plain for mark in "\\%&\x1b"):
        plain = _ESCAPE.sub(character, plain)
    if not plain.isascii():
        plain = _FULL_WIDTH.sub(lambda wide: chr(max(32, ord(wide[0]) - 0xFEE0)), plain)
    return plain, lambda offset: offset + shifts[bisect_right(offsets, offset) - 1]


def _as_a_form(word: re.Match[str]) -> str:
    return _PLUS_FOR_A_SPACE.sub(" ", word[0]) if _URL_ESCAPE.search(word[0]) else word[0]


def _character(escape: re.Match[str]) -> str:
    match escape.lastgroup:
        case None:  # A terminal's color.
            return " "
        case "itself":
            return _CONTROL.get(escape["itself"], escape["itself"])
        case "utf8":
            return bytes.fromhex(escape["utf8"][:2] + escape["utf8"][-2:]).decode(errors="replace")[0]
        case "html":
            return unescape(escape[0])[:1] or " "
        case group:
            return chr(int(escape[group], 16))
