"""Whether a subject's steps follow a reference sequence."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, ValidationInfo, field_validator, model_validator

from engine.evaluations.outcomes import Scored, Unmeasured, label_for
from engine.evaluations.subjects import Subject, SubjectKind
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.fields import why_not_a_value
from engine.masking.masker import NO_MASKING, Masker
from engine.short_names import long_name
from engine.text import Text
from engine.traces.runs import Operation
from engine.validation import Invalid, Threshold

MAX_REFERENCE_STEPS = 1000


class TrajectoryConfig(EvaluatorConfig):
    step_key: Literal["canonical_operation", "tool_name"] = "canonical_operation"
    match: Literal["ordered_subsequence", "exact", "any_order"] = "ordered_subsequence"
    reference: tuple[Annotated[Text, Field(min_length=1, max_length=500)], ...] = Field(
        (), max_length=MAX_REFERENCE_STEPS
    )
    reference_from: Literal["expected_tools"] | None = None
    """Take the reference from each dataset item."""
    max_extra_steps: Annotated[StrictInt, Field(ge=0)] | None = None
    """Each unmatched step past this many counts as one more step that the reference lacks."""
    pass_threshold: Threshold = 1.0

    @field_validator("reference")
    @classmethod
    def _with_long_names(cls, steps: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        by_operation = info.data.get("step_key") == "canonical_operation"
        return tuple(long_name(step, Operation) for step in steps) if by_operation else steps

    @model_validator(mode="after")
    def _can_be_matched(self) -> Self:
        if bool(self.reference) == bool(self.reference_from):
            raise Invalid("reference", "Give either at least one step here, or `reference_from`.")
        if self.reference_from and self.step_key != "tool_name":
            raise Invalid("step_key", "An item's expected tools are names. Use tool_name.")
        if self.match == "exact" and self.max_extra_steps is not None:
            raise Invalid("max_extra_steps", "An exact match allows no extra step. Remove this.")
        for index, step in enumerate(self.reference):
            if self.step_key == "canonical_operation" and (reason := why_not_a_value(step, tuple(Operation))):
                hint = "" if step.isupper() else " To name tools, set step_key to tool_name."
                raise Invalid(f"reference[{index}]", reason + hint)
        return self

    def can_answer(self, kind: SubjectKind) -> bool:
        return kind is SubjectKind.DATASET_ITEM if self.reference_from else kind is not SubjectKind.SESSION

    def score(self, subject: Subject) -> Scored | Unmeasured:
        return self.score_masked(subject, NO_MASKING)

    def score_masked(self, subject: Subject, masker: Masker) -> Scored | Unmeasured:
        reference = self._reference(subject)
        if reference is None:
            return Unmeasured(("item.expected_tools",))
        found = self._sequence(subject)
        if found is None:
            return Unmeasured((f"steps.{self.step_key}s", *subject.losses(reads_content=False)))
        # A tool's name is masked like any other text, unless it came before masking was turned on.
        reference, found = ([masker.text(step) for step in steps] for steps in (reference, found))
        matched = (
            _matched_in_any_order(reference, found)
            if self.match == "any_order"
            else _matched_in_order(reference, found)
        )
        extra = len(found) - matched
        excess = 0 if self.max_extra_steps is None else max(0, extra - self.max_extra_steps)
        if self.match == "exact" or not reference:
            score = float(found == list(reference))
        else:
            score = matched / (len(reference) + excess)
        explanation = (
            f"Expected {len(reference)} steps ({self.match}); found {len(found)}, of which {matched} matched."
        )
        if excess:
            explanation += f" {extra} were extra, {excess} more than max_extra_steps."
        return Scored(score, label_for(score, self.pass_threshold), explanation)

    def _reference(self, subject: Subject) -> Sequence[str] | None:
        if self.reference_from:
            return subject.case.item.expected_tools if subject.case else None
        return self.reference

    def _sequence(self, subject: Subject) -> list[str] | None:
        """The subject's operations or tool names, in order. None if a name or a span is missing."""
        if not subject.steps or subject.has_lost_spans:
            return None
        if self.step_key == "canonical_operation":
            return [step.canonical_operation for step in subject.steps]
        names = [s.tool_name or "" for s in subject.steps if s.canonical_operation is Operation.EXECUTE_TOOL]
        return names if all(names) else None


def _matched_in_any_order(reference: Sequence[str], found: Sequence[str]) -> int:
    return (Counter(reference) & Counter(found)).total()


def _matched_in_order(reference: Sequence[str], found: Sequence[str]) -> int:
    """The length of the longest common subsequence, with one row of its table held as the bits of an int."""
    # The row is the shorter of the two: an item may expect 100,000 tools, and `places` grows as its square.
    shorter, longer = sorted((reference, found), key=len)
    places: Counter[str] = Counter()
    for index, step in enumerate(shorter):
        places[step] |= 1 << index
    row = mask = (1 << len(shorter)) - 1
    for step in longer:
        hits = row & places[step]
        row = ((row + hits) | (row - hits)) & mask
    return len(shorter) - row.bit_count()
