"""The notes that a judge writes on each part of long evidence, and what it is shown of them later.

If they do not all fit, the lines with the lowest scores are kept, since a lost fault could become a pass.
The scores themselves are never cut.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.evaluators.judge import JudgeConfig
from engine.judge.entries import EvidenceEntry, as_text, chars_cut
from engine.judge.verdict import ReasonedVerdict
from engine.text import storable

_LONGEST_LINE_SHARE = 0.25


@dataclass(frozen=True)
class PartNotes:
    scores: Mapping[str, float]
    """By criterion, or 1 for each choice picked. Empty if the part gave the judge nothing to score."""
    lines: tuple[tuple[float, str], ...]
    """Each with the score that it explains."""

    @classmethod
    def of(cls, verdict: ReasonedVerdict, judge: JudgeConfig) -> "PartNotes":
        is_scored = verdict.status == "scored"
        scores = verdict.scored(judge, ()).parts if is_scored else {}
        lines = [
            (each.score if is_scored else 1, " ".join([f"{each.name}: {each.reason}", *each.evidence]))
            for each in verdict.criteria
            if each.reason
        ]
        if verdict.explanation:
            lines.append(
                (min(scores.values(), default=1), " ".join([verdict.explanation, *verdict.evidence]))
            )
        return cls(scores, tuple((score, storable(text)) for score, text in lines))


def all_notes(notes: Sequence[PartNotes], judge: JudgeConfig, chars: int) -> tuple[list[EvidenceEntry], int]:
    """Returns the notes to show in the call for the verdict, and how many characters they leave out."""
    scores = [
        EvidenceEntry("scores", {"criterion": c.name, "by_part": [part.scores.get(c.name) for part in notes]})
        for c in judge.criteria
    ]
    scores += [
        EvidenceEntry("choices", {"choice": name, "picked_in_parts": [*picked]})
        for name in judge.categories
        if (picked := [number for number, part in enumerate(notes, 1) if name in part.scores])
    ]
    whole, shown = _entries(notes), fitted_notes(notes, chars - len(as_text(scores)))
    return [*scores, *shown], chars_cut(whole, shown)


def fitted_notes(notes: Sequence[PartNotes], chars: int) -> list[EvidenceEntry]:
    """Returns the lines that fit, by part. Among lines with one score, those of later parts are kept."""
    if len(as_text(whole := _entries(notes))) <= chars:
        return whole
    places = [(part, line) for part, each in enumerate(notes) for line in range(len(each.lines))]
    places.sort(key=lambda place: (notes[place[0]].lines[place[1]][0], -place[0]))

    def keeping(count: int) -> list[EvidenceEntry]:
        return _entries(notes, set(places[:count]), max(0, int(chars * _LONGEST_LINE_SHARE)))

    too_many = bisect_left(range(len(places) + 1), True, key=lambda n: len(as_text(keeping(n))) > chars)
    return keeping(max(0, too_many - 1))


def _entries(
    notes: Sequence[PartNotes], kept: set[tuple[int, int]] | None = None, longest: int | None = None
) -> list[EvidenceEntry]:
    entries, omitted = [], 0
    for part, each in enumerate(notes):
        texts = [text for line, (_, text) in enumerate(each.lines) if kept is None or (part, line) in kept]
        omitted += len(each.lines) - len(texts)
        if longest is not None:
            texts = [EvidenceEntry("", {}, text).shortened(longest).text or "" for text in texts]
        if texts:
            entries.append(EvidenceEntry("notes", {"part": part + 1}, "\n".join(texts)))
    return [*entries, EvidenceEntry("notes", {"entries_cut": omitted})] if omitted else entries
