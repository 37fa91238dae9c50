"""Builds what the model that drafts is shown. A *case* is one subject of the working part."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from pydantic import JsonValue

from engine.calibration.memory import Example
from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import Subject, SubjectName
from engine.evaluators.judge import JudgeConfig
from engine.judge.entries import EvidenceEntry, as_text
from engine.judge.selectors import select, without_repeats
from engine.policy import ContentKind
from engine.text import canonical_json, digest

MAX_DISAGREEMENTS = 16
MIN_DISAGREEMENTS = 3
_MIN_AGREEMENTS = 4


@dataclass(frozen=True, slots=True)
class Judged:
    """Whether the reviewer and the version passed a subject of the working part."""

    subject: SubjectName
    label_id: str
    label: bool
    evaluation_id: str
    verdict: bool


@dataclass(frozen=True, slots=True)
class Case:
    number: int
    example: Example
    """The subject with its label, note and evidence, as it would enter the draft's memory."""
    verdict: bool
    explanation: str | None
    explanation_kinds: tuple[ContentKind, ...]
    """What the judge had seen when it wrote that."""
    wording: str | None = None
    """See `wording_of`."""

    def entry(self, allowed: frozenset[ContentKind]) -> EvidenceEntry:
        """Leaves a placeholder for evidence that is not allowed, and drops an explanation made from any."""
        example = self.example
        shown = [piece.masked(allowed) for piece in example.pieces or ()]
        kinds = {ContentKind.MODEL_TRANSCRIPT, *(kind for piece in shown for kind in piece.kinds)}
        fields: dict[str, JsonValue] = {
            "number": self.number,
            "reviewer_verdict": Label.PASS if example.passed else Label.FAIL,
            "judge_verdict": Label.PASS if self.verdict else Label.FAIL,
        }
        if example.note:
            fields["reviewer_note"] = example.note
        if self.explanation and allowed.issuperset(self.explanation_kinds):
            fields["judge_explanation"] = self.explanation
            kinds.update(self.explanation_kinds)
        return EvidenceEntry("cases", fields, "\n".join(e.as_line for e in shown), tuple(sorted(kinds)))

    @property
    def text(self) -> str:
        """The words of its run, its reviewer and the judge."""
        evidence = (piece.text for piece in self.example.pieces or () if piece.kinds)
        return "\n".join(filter(None, (*evidence, self.example.note, self.explanation)))


def wording_of(subject: Subject, judge: JudgeConfig) -> str | None:
    """A digest of the words that the judge reads, which two copies of a run share. None if it reads none."""
    entries = without_repeats(select(subject, judge.evidence))
    words = [entry.text.split() for entry in entries if entry.kinds and entry.text]
    return digest(canonical_json(words)) if words else None


def choose(judged: Sequence[Judged], seed: str) -> list[Judged]:
    """Picks the disagreements, and an agreement for every two, which show what must not change.

    Passes and fails alternate, so that the rarer kind is shown. Any first few of the list are such a mix too.
    """

    def alternating(agrees: bool) -> list[Judged]:
        pool = [each for each in judged if (each.label == each.verdict) == agrees]
        pool.sort(key=lambda each: digest(f"{seed} {each.subject.ref}"))
        pairs = zip_longest((e for e in pool if not e.label), (e for e in pool if e.label))
        return [each for pair in pairs for each in pair if each]

    wrong = alternating(agrees=False)[:MAX_DISAGREEMENTS]
    right = alternating(agrees=True)[: max(len(wrong) // 2, _MIN_AGREEMENTS)]
    return [each for triple in zip_longest(wrong[::2], right, wrong[1::2]) for each in triple if each]


def model_input(
    judge: JudgeConfig, cases: Sequence[Case], allowed: frozenset[ContentKind], max_bytes: int
) -> list[EvidenceEntry]:
    """Returns the rubric, and as many of the first cases as fit beside it. That may be none."""
    criteria: JsonValue = [each.model_dump(mode="json", exclude_none=True) for each in judge.criteria]
    rubric = {
        "instructions": judge.instructions,
        "criteria": criteria,
        "pass_threshold": judge.pass_threshold,
    }
    entries = [EvidenceEntry("rubric", rubric), *(case.entry(allowed) for case in cases)]
    while len(entries) > 1 and len(as_text(entries).encode()) > max_bytes:
        entries.pop()
    return entries
