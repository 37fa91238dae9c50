"""The entries that make up a judge's evidence: how they are cut to a budget, and references to them.

The evidence is a JSON document of sections, each a list of entries. A *vital* entry, such as the task or the
final answer, is never left out and is the last to be shortened. Every cut leaves a mark.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from engine.evaluations.outcomes import ContentReference
from engine.policy import ContentKind
from engine.text import canonical_json, digest

NO_TEXT = "step"
"""The kind of a reference to a span that was shown without any text."""
_SHORTEST_TEXT = 160
_VITAL_SHARE = 0.6
_ESCAPES = str.maketrans({"<": "\\u003c", ">": "\\u003e"})


@dataclass(frozen=True, slots=True)
class EvidenceEntry:
    section: str
    fields: dict[str, JsonValue]
    text: str | None = None
    kinds: tuple[ContentKind, ...] = ()
    vital: bool = False
    run_id: str | None = None

    @property
    def as_json(self) -> dict[str, JsonValue]:
        return self.fields if self.text is None else {**self.fields, "text": self.text}

    @property
    def as_line(self) -> str:
        head = " ".join(f"{name}={value}" for name, value in self.fields.items())
        return f"[{head}]" if self.text is None else f"[{head}] {self.text}"

    def masked(self, allowed: frozenset[ContentKind]) -> "EvidenceEntry":
        """Replaces the text with a placeholder, unless every kind of content in it is allowed."""
        denied = sorted(set(self.kinds) - allowed)
        if not denied:
            return self
        fields = {name: value for name, value in self.fields.items() if name != "document_id"}
        return EvidenceEntry(self.section, {**fields, "withheld": denied[0]}, run_id=self.run_id)

    def shortened(self, max_chars: int) -> "EvidenceEntry":
        if self.text is None or len(self.text) <= max_chars:
            return self
        head = max_chars - max_chars // 3
        mark = f"[… {len(self.text) - max_chars:,} characters cut …]"
        text = self.text[:head] + mark + self.text[len(self.text) - (max_chars - head) :]
        shorter = len(text) < len(self.text) or len(escaped_json(text)) < len(escaped_json(self.text))
        return replace(self, text=text) if shorter else self


def escaped_json(value: object) -> str:
    """Canonical JSON with no angle bracket in it, so that it cannot close or imitate its envelope."""
    return canonical_json(value).translate(_ESCAPES)


def as_document(entries: Sequence[EvidenceEntry]) -> dict[str, list[dict[str, JsonValue]]]:
    return {name: [entry.as_json for entry in section] for name, section in _by_section(entries).items()}


def as_text(entries: Sequence[EvidenceEntry]) -> str:
    """The entries' document as a judge is shown it."""
    return escaped_json(as_document(entries))


def _by_section(entries: Sequence[EvidenceEntry]) -> dict[str, list[EvidenceEntry]]:
    sections: dict[str, list[EvidenceEntry]] = {}
    for entry in entries:
        sections.setdefault(entry.section, []).append(entry)
    return sections


def fit(entries: Sequence[EvidenceEntry], budget: int) -> list[EvidenceEntry]:
    """Cuts the entries so that their document, once escaped, takes at most `budget` characters.

    Long texts are shortened first, all to one length. If that is not enough, each section loses its middle.
    """
    sections = _by_section(entries)
    room = budget - 2 - sum(len(escaped_json(name)) + 3 for name in sections)

    def plan(vital_length: int, length: int, count: int) -> Iterator[EvidenceEntry]:
        for section in sections.values():
            for entry in _ends(section, count):
                yield entry.shortened(vital_length if entry.vital else length)

    def fits(vital_length: int, length: int, count: int, limit: float = room) -> bool:
        for entry in plan(vital_length, length, count):
            if (limit := limit - len(escaped_json(entry.as_json)) - 1) < 0:
                return False
        return True

    if fits(budget, budget, len(entries)):
        return list(entries)
    vital_sections = list(dict.fromkeys(entry.section for entry in entries if entry.vital))
    if len(vital_sections) > 1 and not fits(_SHORTEST_TEXT, 0, 0):
        # A dataset item's run repeats the item's task and answer, and a small budget has no room for both.
        return fit([replace(e, vital=e.vital and e.section == vital_sections[0]) for e in entries], budget)
    vital = max(
        _largest(budget, lambda length: fits(length, 0, 0, room * _VITAL_SHARE)),
        _largest(_SHORTEST_TEXT, lambda length: fits(length, 0, 0)),
    )
    count = _largest(len(entries), lambda count: fits(vital, _SHORTEST_TEXT, count))
    length = _largest(budget, lambda length: fits(vital, length, count))
    vital = _largest(budget, lambda vital_length: fits(vital_length, length, count))
    return list(plan(vital, length, count))


def chars_cut(whole: Sequence[EvidenceEntry], fitted: Sequence[EvidenceEntry]) -> int:
    """How much shorter `fit` made the entries' document. It is 0 only if nothing was cut."""
    if list(whole) == list(fitted):
        return 0
    return max(1, len(as_text(whole)) - len(as_text(fitted)))


def _ends(section: Sequence[EvidenceEntry], count: int) -> Iterator[EvidenceEntry]:
    """Keeps the vital entries and `count` others, from the two ends, with a mark for each gap."""
    others = sum(not entry.vital for entry in section)
    head, tail = count // 2, others - (count - count // 2)
    seen = omitted = 0
    for entry in section:
        if entry.vital or seen < head or seen >= tail:
            if omitted:
                yield EvidenceEntry(entry.section, {"entries_cut": omitted})
            omitted = 0
            yield entry
        else:
            omitted += 1
        seen += not entry.vital
    if omitted:
        yield EvidenceEntry(section[0].section, {"entries_cut": omitted})


def _largest(limit: int, holds: Callable[[int], bool]) -> int:
    """The largest number up to `limit` for which `holds`, or 0."""
    return max(0, bisect_left(range(limit + 1), True, key=lambda number: not holds(number)) - 1)


def references_to(entries: Iterable[EvidenceEntry]) -> tuple[ContentReference, ...]:
    """Makes a reference for each span: to its text of one kind, as shown, or to its entry if it has none."""
    by_span: dict[str, list[EvidenceEntry]] = {}
    for entry in entries:
        if isinstance(span_id := entry.fields.get("span_id"), str):
            by_span.setdefault(span_id, []).append(entry)
    return tuple(_reference(span_id, shown) for span_id, shown in by_span.items())


def _reference(span_id: str, entries: Sequence[EvidenceEntry]) -> ContentReference:
    first = next((entry for entry in entries if entry.kinds), entries[0])
    if first.kinds:
        kind, text = str(first.kinds[0]), "\n".join(e.text or "" for e in entries if e.kinds == first.kinds)
    else:
        kind, text = NO_TEXT, canonical_json(first.as_json)
    return ContentReference(kind, span_id, digest(text), len(text.encode()), first.run_id)
