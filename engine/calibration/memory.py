"""An evaluator's *memory* holds *examples*: labelled subjects, with the evidence frozen as it was.

A *snapshot* is the examples that a memory held at one time. A version pins one by its digest.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from engine.calibration.labels import ReviewerLabel
from engine.evaluations.subjects import Subject, SubjectKind, SubjectName
from engine.evaluators.judge import JudgeConfig
from engine.judge.entries import EvidenceEntry, fit
from engine.judge.selectors import select, without_repeats
from engine.text import canonical_json, digest

MAX_EXAMPLES = 20
EXAMPLE_CHARS = 3000
NOTE_CHARS = 500


@dataclass(frozen=True, slots=True)
class Example:
    example_id: str
    subject_kind: SubjectKind
    subject_ref: str
    label_id: str
    passed: bool
    note: str | None
    pieces: tuple[EvidenceEntry, ...] | None
    """The subject's evidence. It and the note are None once the subject has been erased."""
    created_at: datetime

    @property
    def subject(self) -> SubjectName:
        return SubjectName(self.subject_kind, self.subject_ref)


def new_example(label: ReviewerLabel, pieces: tuple[EvidenceEntry, ...], at: datetime) -> Example:
    name, note = label.subject, short_note(label.note)
    return Example(uuid.uuid4().hex, name.kind, name.ref, label.label_id, label.passed, note, pieces, at)


def snapshot_digest(example_ids: Sequence[str]) -> str:
    """Names a snapshot by its examples' random ids, so that it reveals nothing about content erased later."""
    return f"sha256:{digest(canonical_json(list(example_ids)))}"


def freeze(subject: Subject, judge: JudgeConfig) -> tuple[EvidenceEntry, ...]:
    """Copies a subject's evidence for an example. Span ids are left out, so that a judge cannot cite them."""
    entries = [
        replace(entry, fields={k: v for k, v in entry.fields.items() if k != "span_id"}, run_id=None)
        for entry in without_repeats(select(subject, judge.evidence))
    ]
    return tuple(fit(entries, EXAMPLE_CHARS)) if entries else ()


def short_note(note: str | None) -> str | None:
    return EvidenceEntry("", {}, note).shortened(NOTE_CHARS).text
