"""Finds where drafted instructions repeat the text that they were drafted from.

Instructions are config, which any reader sees and no erasure reaches. This finds copying, not paraphrase.
"""

import re
from collections.abc import Mapping

QUOTED_WORDS = 7

_WORD = re.compile(r"\w+(?:[@.\-]\w+)*")
_IDENTIFIER = re.compile(r"@|\d.*\d.*\d.*\d")


def quoted_subjects(instructions: str, earlier: str, texts: Mapping[str, str]) -> tuple[str, ...]:
    """Names the texts that share with `instructions` seven words in a row, an address or a long number.

    What the `earlier` rubric already said is no quote.
    """
    new = _passages(instructions) - _passages(earlier)
    return tuple(name for name, text in texts.items() if not new.isdisjoint(_passages(text)))


def _passages(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.casefold())
    in_a_row = zip(*(words[start:] for start in range(QUOTED_WORDS)), strict=False)
    return {*in_a_row, *((word,) for word in words if _IDENTIFIER.search(word))}
