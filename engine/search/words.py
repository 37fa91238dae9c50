"""Splits text into words. Both databases index what this gives, so they find the same things.

A *word* is a run of letters and digits, without case or accents. Anything else only separates words. In a
script that is written without spaces, each character is a word.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
    "\u3005-\u3007\u3040-\u30ff\uff66-\uff9d"  # Japanese
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese
    "\uac00-\ud7af"  # Korean has spaces, but joins its particles to the word.
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]")
_STROKED = str.maketrans("øłđ\u0131", "oldi")
_ASCII_WORD = re.compile("[A-Za-z0-9]+")
_END_OF_MARKS = 0x20000


def words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return [_fold(word) for word in _word_pattern().findall(composed(text))]


def word_spans(composed_text: str) -> Iterator[tuple[int, int]]:
    """Yields where each of its `words` starts and ends."""
    return (match.span() for match in _word_pattern().finditer(composed_text))


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", word).casefold()).translate(_STROKED)


@cache
def _word_pattern() -> re.Pattern[str]:
    """Python's `\\w` leaves out combining marks, and would split a Hindi word at each vowel."""
    marks = "".join(each for each in map(chr, range(_END_OF_MARKS)) if unicodedata.category(each)[0] == "M")
    mark, letter = f"[{marks}\uff9e\uff9f]", rf"[^\W_{_UNSPACED}]"
    # The lookahead spares the space after each word a slow comparison with every mark.
    return re.compile(rf"{letter}+(?:(?![\0-\x7f]){mark}{letter}*)*|[^\W_]{mark}*")
