"""A *case* is a subject of the working part, as the model that drafts is shown it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from engine.calibration.memory import Example
from engine.evaluations.subjects import SubjectName
from engine.policy import ContentKind
from engine.text import digest

MAX_DISAGREEMENTS = 16
MIN_DISAGREEMENTS = 3


@dataclass(frozen=True, slots=True)
class Judged:
    """Whether the reviewer and the version passed a subject of the working part."""

    subject: SubjectName
    label: bool
    verdict: bool


@dataclass(frozen=True, slots=True)
class Case:
    example: Example
    """The subject with its label, note and evidence, as it would enter the draft's memory."""
    verdict: bool
    explanation: str | None
    explanation_kinds: tuple[ContentKind, ...]
    """What the judge had seen when it wrote that."""

    def masked(self, allowed: frozenset[ContentKind]) -> "Case":
        pieces = tuple(entry.masked(allowed) for entry in self.example.pieces or ())
        case = replace(self, example=replace(self.example, pieces=pieces))
        shown = allowed.issuperset(self.explanation_kinds)
        return case if shown else replace(case, explanation=None, explanation_kinds=())

    @property
    def kinds(self) -> frozenset[ContentKind]:
        of_evidence = (kind for entry in self.example.pieces or () for kind in entry.kinds)
        return frozenset({ContentKind.MODEL_TRANSCRIPT, *self.explanation_kinds, *of_evidence})

    @property
    def text(self) -> str:
        """All of its words that are content."""
        evidence = (entry.text for entry in self.example.pieces or () if entry.kinds)
        return "\n".join(filter(None, (*evidence, self.example.note)))


def choose(judged: Sequence[Judged], seed: str) -> list[Judged]:
    """Picks the disagreements, and an agreement for every two, which show what must not change.

    Passes and fails alternate, so that the rarer kind is shown. Any first few of the list are such a mix too.
    """

    def alternating(agrees: bool) -> list[Judged]:
        pool = [each for each in judged if (each.label == each.verdict) == agrees]
        pool.sort(key=lambda each: digest(f"{seed} {each.subject.ref}"))
        pairs = zip_longest((e for e in pool if not e.label), (e for e in pool if e.label))
        return [each for pair in pairs for each in pair if each]

    wrong, right = alternating(False)[:MAX_DISAGREEMENTS], alternating(True)
    right = right[: max(len(wrong) // 2, 4)]
    return [each for triple in zip_longest(wrong[::2], right, wrong[1::2]) for each in triple if each]
