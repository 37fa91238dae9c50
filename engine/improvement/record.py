"""What a job that improves a judge stores about itself. It holds no content, and outlives an erasure."""

from dataclasses import dataclass, replace

from pydantic import BaseModel

from engine.evaluations.subjects import SubjectName
from engine.evaluators.versions import Definition
from engine.improvement.cases import Judged
from engine.improvement.decision import DraftComparison
from engine.improvement.parts import Unused
from engine.improvement.tries import Try


class LabelCounts(BaseModel):
    """How the metric's labelled subjects were divided."""

    working: int
    disagreements: int
    """Of the working part."""
    tested: int
    imported: int
    """How many of those are imported labels, which the user has said make a fair test."""
    unused: dict[Unused, int]


@dataclass(frozen=True, slots=True)
class Question:
    """A held-out subject, with its label and any stored verdict of the version."""

    subject: SubjectName
    label: bool
    verdict: bool | None


class DraftFacts(BaseModel):
    """All that is known of a draft, but for its instructions."""

    digest: str
    memory: str | None
    new_examples: int
    kept_examples: int
    dropped_examples: int
    """The version's examples that are erased, or not in the working part."""
    quotes: tuple[str, ...]
    """The subjects whose text or note its instructions repeat."""


class Improvement(BaseModel):
    test_on_imported: bool
    labels: LabelCounts
    cases: tuple[Judged, ...]
    draft: DraftFacts | None = None
    this_try: Try | None = None
    """Set with `draft` and `questions` when the test begins. A job that ends sooner wears nothing out."""
    questions: tuple[Question, ...] = ()
    comparison: DraftComparison | None = None


def drafted(definition: Definition, instructions: str, memory: str | None) -> Definition:
    """The version's definition with a draft's instructions and examples, and nothing else changed."""
    fields = {name: value for name, value in definition.fields.items() if name != "memory"}
    fields["instructions"] = instructions
    return replace(definition, fields=fields | {"memory": memory} if memory else fields)
