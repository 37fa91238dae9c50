"""A *label* is a reviewer's pass or fail, or choices, for one subject and one metric. It never changes a
result.

Labels are only added. A subject's newest for a metric is *current*, and the earlier ones are *replaced*.
A *draw* is a subject that the server picked for review. Only the label that answers one is random.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from engine.evaluations.subjects import SubjectKind, SubjectName


class Chosen(StrEnum):
    """How a label's subject was chosen."""

    RANDOM = "random"
    HAND_PICKED = "hand_picked"
    IMPORTED = "imported"


@dataclass(frozen=True, slots=True)
class ReviewerLabel:
    label_id: str
    project_id: str
    metric_name: str
    subject_kind: SubjectKind
    subject_ref: str
    passed: bool
    note: str | None
    reviewer: str
    key_id: str
    chosen: Chosen
    created_at: datetime
    note_erased: bool = False
    choices: tuple[str, ...] | None = None
    """Set for a metric with categories. `passed` then means nothing."""

    @property
    def subject(self) -> SubjectName:
        return SubjectName(self.subject_kind, self.subject_ref)


@dataclass(frozen=True, slots=True)
class Draw:
    draw_id: str
    project_id: str
    evaluator_id: str
    version: int
    subject_kind: SubjectKind
    subject_ref: str
    drawn_at: datetime
    label_id: str | None = None
    skipped: bool = False
    note: str | None = None
    """What the reviewer who skipped it wrote. It is content, as a label's note is."""

    @property
    def subject(self) -> SubjectName:
        return SubjectName(self.subject_kind, self.subject_ref)
