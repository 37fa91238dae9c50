"""Splits evidence that is too long for one call into parts.

The judge reads one part in each call and writes *notes* on it. A last call gives the verdict from all the
notes. Every call repeats the *context*: the agent's instructions, its task and its final answer. If those
are too long to repeat whole, the parts hold them in full, and the context a shortened copy. That counts as a
cut, since most calls then see only the copy.
"""

import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from engine.evaluations.outcomes import ErrorType, Failed, Halt
from engine.judge.entries import EvidenceEntry, as_text, chars_cut, escaped_json, fit
from engine.judge.evidence import EXAMPLES
from engine.judge.selectors import AGENT_TOOLS
from engine.traces.content import Role

_CONTEXT_SHARE = 0.5
_EARLIER_NOTES_SHARE = 0.1
_EXAMPLES_SHARE = 0.2
_MIN_NOTE_CHARS = 150
_MIN_PIECE_CHARS = 200
_LEAST_LAST_CALL_CHARS = 60_000
_TOO_SMALL = Failed(ErrorType.CONTEXT_WINDOW)


@dataclass(frozen=True)
class Room:
    """The space for evidence in one call. The config limits its characters, and the model its bytes."""

    chars: int
    size_bytes: int

    def holds(self, text: str) -> bool:
        return len(text) <= self.chars and len(text.encode()) <= self.size_bytes

    def without(self, text: str) -> "Room":
        return Room(self.chars - len(text), self.size_bytes - len(text.encode()))

    def share(self, fraction: float) -> "Room":
        return Room(int(self.chars * fraction), int(self.size_bytes * fraction))

    def chars_like(self, text: str) -> int:
        """How many characters fit, if they take as many bytes as this text's do."""
        return min(self.chars, self.size_bytes * len(text) // len(text.encode()))


@dataclass(frozen=True)
class Parts:
    context: list[EvidenceEntry]
    parts: list[list[EvidenceEntry]]
    examples: list[EvidenceEntry]
    """Only the last call is shown them."""
    earlier_notes_chars: int
    """The room, beside a part, for the notes on the parts before it."""
    all_notes_chars: int
    chars_cut: int
    """What the context and the examples lost."""


def unsplit(entries: Sequence[EvidenceEntry], room: Room) -> Parts:
    """All of the evidence as one part, for a judge that must see it at once. Raises Halt if too long."""
    if not room.holds(as_text(entries)):
        raise Halt(_TOO_SMALL)
    return Parts([], [list(entries)], [], 0, sys.maxsize, 0)


def split(entries: Sequence[EvidenceEntry], room: Room) -> Parts:
    """Raises Halt if the room is too small to read the evidence in, or to hold a note on each part."""
    if min(room.chars, room.size_bytes) < 2 * _MIN_PIECE_CHARS:
        raise Halt(_TOO_SMALL)
    whole_examples = [entry for entry in entries if entry.section == EXAMPLES]
    examples = _fit(whole_examples, room.share(_EXAMPLES_SHARE))
    own = [entry for entry in entries if entry.section != EXAMPLES]
    context, context_cut = _context(own, room.share(_CONTEXT_SHARE))
    repeated = {id(entry) for entry in context}
    body = [_pointer(e) if id(e) in repeated else e for e in own if id(e) not in repeated or _is_message(e)]
    left = room.without(as_text(context))
    for_notes = room.share(_EARLIER_NOTES_SHARE)
    parts = [*_pack(body, Room(left.chars - for_notes.chars, left.size_bytes - for_notes.size_bytes))]
    sample = as_text(own)
    # Notes are not evidence, so a small `max_evidence_chars` leaves them the room that the model has.
    last_call = Room(max(room.chars, _LEAST_LAST_CALL_CHARS), room.size_bytes)
    all_notes_chars = last_call.without(as_text([*context, *examples])).chars_like(sample)
    if all_notes_chars < len(parts) * _MIN_NOTE_CHARS:
        raise Halt(_TOO_SMALL)
    cut = chars_cut(whole_examples, examples) + context_cut
    return Parts(context, parts, examples, for_notes.chars_like(sample), all_notes_chars, cut)


def _context(entries: Sequence[EvidenceEntry], room: Room) -> tuple[list[EvidenceEntry], int]:
    """Returns what every call repeats, and how much of it was cut. The agent's tools come too if they fit."""
    needed = [
        e for e in entries if e.vital or (e.fields.get("role") == Role.SYSTEM and "aside" not in e.fields)
    ]
    with_tools = [*needed, *(entry for entry in entries if entry.section == AGENT_TOOLS)]
    if room.holds(as_text(with_tools)):
        return with_tools, 0
    fitted = _fit(needed, room)
    return fitted, chars_cut(needed, fitted)


def _fit(entries: list[EvidenceEntry], room: Room) -> list[EvidenceEntry]:
    text = as_text(entries)
    return entries if room.holds(text) else fit(entries, room.chars_like(text))


def _is_message(entry: EvidenceEntry) -> bool:
    return "span_id" in entry.fields


def _pointer(entry: EvidenceEntry) -> EvidenceEntry:
    """Keeps the place of a message whose text is in the context."""
    return EvidenceEntry(entry.section, {**entry.fields, "text_in_context": True})


def _pack(entries: Sequence[EvidenceEntry], room: Room) -> Iterator[list[EvidenceEntry]]:
    """Fills each part in order. Only an entry that takes over half a part is divided between two."""
    room = room.without(escaped_json({entry.section: [] for entry in entries}))
    part: list[EvidenceEntry] = []
    left = room
    for entry in entries:
        while not left.holds(text := f"{escaped_json(entry.as_json)},"):
            head, rest = (None, entry) if room.share(0.5).holds(text) else _divide(entry, left)
            if not (head or part):
                raise Halt(_TOO_SMALL)
            yield [*part, head] if head else part
            part, left, entry = [], room, rest
        part.append(entry)
        left = left.without(text)
    if part:
        yield part


def _divide(entry: EvidenceEntry, room: Room) -> tuple[EvidenceEntry | None, EvidenceEntry]:
    """Returns as much of the entry as fits, if that is worth showing, and the rest.

    The rest begins a little before the head ends, so that a sentence on the border is whole in one of them.
    """
    text = entry.text or ""

    def head(length: int) -> EvidenceEntry:
        return replace(entry, fields={**entry.fields, "continues": True}, text=text[:length])

    lengths = range(min(len(text), room.chars) + 1)
    length = bisect_left(lengths, True, key=lambda n: not room.holds(f"{escaped_json(head(n).as_json)},")) - 1
    if length < _MIN_PIECE_CHARS:
        return None, entry
    overlap = min(length // 4, 500)
    return head(length), replace(
        entry, fields={**entry.fields, "continued": True}, text=text[length - overlap :]
    )
