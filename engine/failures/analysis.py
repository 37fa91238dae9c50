"""An *analysis* is the job that finds kinds of failure.

It draws a version's failures at random, in two parts. A model *reads* one part and proposes kinds. A
classifier made from those kinds then *counts* the other part, which had no say in them.
"""

from datetime import datetime

from pydantic import BaseModel

from engine.evaluations.subjects import SubjectKind
from engine.evaluators.judge import Selector
from engine.evaluators.versions import Definition

MIN_READ, USUAL_READ, MAX_READ = 5, 40, 200
USUAL_COUNT, MAX_COUNT = 100, 1000


class Failure(BaseModel):
    evaluation_id: str
    subject_ref: str


class Analysis(BaseModel):
    """A job's data. It holds no content."""

    subject_kind: SubjectKind
    where: tuple[str, ...]
    since: datetime | None
    until: datetime | None
    total: int
    """The failures that the two parts were drawn from."""
    erased: int
    """The failures that were left out, since their content has been erased."""
    read: tuple[Failure, ...]
    """The model knows each by its place here, from 1."""
    counted: tuple[str, ...]
    """Subjects, in random order."""
    classifier: Definition
    """Its model and caps. The choices are filled in from the model's reply."""
    evidence: tuple[Selector, ...] = ()
    """What the classifier is shown. It is settled once the failures have been read."""


def how_many_to_read(total: int, asked: int | None, room: int) -> int:
    """Unless asked for more, it leaves half to be counted. `room` is how many the model's context holds."""
    return min(asked or max(MIN_READ, min(USUAL_READ, total // 2)), total, room)
