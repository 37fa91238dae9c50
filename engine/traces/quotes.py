"""Finds tool results and retrieved text that a program pasted into a prompt or an error.

A pasted copy is still tool content. A whole copy is replaced by a mark, so that the rest of the message stays
readable where tool content is denied. A message with only a piece of one counts as both kinds.
"""

import json
from collections import deque
from itertools import chain

MARK = "[tool or retrieved content, recorded separately]"

_MIN_CHARS = 12
"""The shortest text to look for. Results such as `ok` or `42` turn up in ordinary text by chance."""
_PIECE_CHARS = 32
_PIECES_PER_TEXT = 16
_RECENT = 128


class Quotes:
    def __init__(self) -> None:
        self._variants: deque[set[str]] = deque(maxlen=_RECENT)
        self._pieces: deque[list[str]] = deque(maxlen=_RECENT)

    def copy(self) -> "Quotes":
        copied = Quotes()
        copied._variants, copied._pieces = self._variants.copy(), self._pieces.copy()
        return copied

    def remember(self, text: str) -> None:
        text = text.strip()
        if len(text) < _MIN_CHARS:
            return
        escaped = (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text))
        self._variants.append({text, *(quoted[1:-1] for quoted in escaped)})
        starts = range(0, len(text) - _PIECE_CHARS + 1, max(_PIECE_CHARS, len(text) // _PIECES_PER_TEXT))
        pieces = (text[start : start + _PIECE_CHARS] for start in starts)
        # A ruled line or a run of spaces is no sign of a copy.
        self._pieces.append([piece for piece in pieces if len(set(piece)) > 4])

    def remove(self, message: str) -> str:
        found = {variant for variant in chain.from_iterable(self._variants) if variant in message}
        for variant in sorted(found, key=lambda variant: (-len(variant), variant)):
            message = message.replace(variant, MARK)
        return message

    def has_piece(self, message: str) -> bool:
        return any(piece in message for piece in chain.from_iterable(self._pieces))
