"""Cuts the history that a session's prompts repeat out of their JSON, before it is parsed.

Each prompt of a long session may hold every earlier message, so parsing them all takes quadratic time, and a
session's reader then ignores the repeats. Only text that an earlier turn recorded, character for character,
is cut. The first message and the latest ones stay, since they show where the new turn begins.
`split_history` does the same for prompts that are not JSON.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from engine.traces import messages, split_history
from engine.traces.content import Role, RunContent
from engine.traces.conventions.convention import SpanKind
from engine.traces.quotes import Quotes
from engine.traces.spans import Span
from engine.traces.tree import Node

_KEPT_MESSAGES = 16
_MIN_CHARS = 10_000
"""A shorter prompt is quick to parse."""
_WITH_MESSAGES = (SpanKind.MODEL, SpanKind.AGENT, SpanKind.CHAIN)
_LIST_START = re.compile(r'^\s*\[[\s\[]*|"(?:messages|contents|input)"\s*:\s*\[[\s\[]*')
_SEPARATOR = re.compile(r"\s*,\s*")
_DECODER = json.JSONDecoder()


class _Message(NamedTuple):
    start: int
    end: int
    """The place after its comma."""
    roles: set[Role]


class RepeatedHistory:
    """Give it one session's turns in order."""

    def __init__(self) -> None:
        self._repeats: dict[str, tuple[str, str]] = {}
        """By attribute: the JSON of the messages that may be cut, and of the last of them."""
        self._split = split_history.for_each_form(_KEPT_MESSAGES)
        self._quotes = Quotes()

    def cut(self, nodes: Sequence[Node]) -> Quotes:
        """Shortens the spans. Returns earlier turns' tool content, if any may have been cut."""
        spans = [node.span for node in nodes if node.kind in _WITH_MESSAGES]
        long = {
            name
            for span in spans
            for name, value in span.attributes.items()
            if isinstance(value, str) and len(value) >= _MIN_CHARS
        }
        were_cut = [
            self._cut_attribute(name, [span for span in spans if isinstance(span.attributes.get(name), str)])
            for name in long
        ]
        prompting = [node.span for node in nodes if node.kind is not SpanKind.TOOL]
        were_cut += [history.cut(prompting) for history in self._split]
        return self._quotes.copy() if any(were_cut) else Quotes()

    def remember(self, content: RunContent) -> None:
        for passage in content.tool_passages:
            if passage.role is not Role.TOOL_CALL:
                self._quotes.remember(passage.text)

    def _cut_attribute(self, name: str, spans: list[Span]) -> bool:
        texts = [str(span.attributes[name]) for span in spans]
        longest = max(texts, key=len)
        repeats, last = self._repeats.get(name, ("", ""))
        # A span that lost attributes is read from this one only if it has more messages than they do.
        numbered = max(len(span.attributes) // 2 if span.dropped_attributes else 0 for span in spans)
        self._repeats[name] = _extended(longest, repeats, last, _KEPT_MESSAGES + numbered)
        # If a prompt holds only some of them, those would look new beside a prompt that was cut.
        if not repeats or repeats not in longest or any(repeats not in t and last in t for t in texts):
            return False
        for span, text in zip(spans, texts, strict=True):
            span.attributes[name] = text.replace(repeats, "", 1)
        return True


def _extended(text: str, repeats: str, last: str, kept: int) -> tuple[str, str]:
    """Returns what the next turn may lose, which is neither the first message nor one of the last `kept`."""
    start = text.find(repeats) if repeats else -1
    if start < 0:
        opening = _LIST_START.search(text)
        if not (opening and (first := next(_messages(text, opening.end()), None))):
            return "", ""
        start, repeats, last = first.end, "", ""
    later = list(_messages(text, start + len(repeats)))
    cut = later[: split_history.count_to_cut(len(later), lambda place: later[place].roles, kept)]
    return (text[start : cut[-1].end], text[cut[-1].start : cut[-1].end]) if cut else (repeats, last)


def _messages(text: str, start: int) -> Iterator[_Message]:
    """Yields each message of a list that another follows."""
    with suppress(ValueError, RecursionError):
        while True:
            fields, end = _DECODER.raw_decode(text, start)
            separator = _SEPARATOR.match(text, end)
            if not (separator and isinstance(fields, dict) and _is_message(fields)):
                return
            parts = messages.known_parts(fields, Role.ASSISTANT) or ()
            yield _Message(start, separator.end(), {part.role for part in parts})
            start = separator.end()


def _is_message(fields: dict[str, object]) -> bool:
    """Tells a message from a tool's definition, which prompts repeat as well."""
    return not fields.keys().isdisjoint(("role", "content", "parts", "call_id", "kwargs", "data"))
