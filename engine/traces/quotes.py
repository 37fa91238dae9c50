"""Tool results and retrieved text that a program pasted into a prompt or an error.

A pasted copy is still tool content. A whole copy is replaced by a mark, so that the rest of the message stays
readable where tool content is denied. A message with only a piece of one counts as both kinds.
"""

import json
from collections import deque

MARK = "[tool or retrieved content, recorded separately]"

_SHORTEST = 12
"""Shorter results, such as `ok` or `42`, turn up in ordinary text by chance."""
_PIECE = 32
_PIECES = 16
_RECENT = 128


class Quotes:
    def __init__(self) -> None:
        self._texts: deque[tuple[str, list[str]]] = deque(maxlen=_RECENT)

    def remember(self, text: str) -> None:
        text = text.strip()
        if len(text) >= _SHORTEST:
            starts = range(0, len(text) - _PIECE + 1, max(_PIECE, len(text) // _PIECES))
            self._texts.append((text, [text[start : start + _PIECE] for start in starts]))

    def remove(self, message: str) -> str:
        for text, _ in sorted(self._texts, key=lambda known: -len(known[0])):
            if len(text) <= len(message):
                escaped = (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text))
                for spelling in {text, *(quoted[1:-1] for quoted in escaped)}:
                    message = message.replace(spelling, MARK)
        return message

    def found_in(self, message: str) -> bool:
        return any(
            text in message or any(piece in message for piece in pieces if len(set(piece)) > 4)
            for text, pieces in self._texts
        )
