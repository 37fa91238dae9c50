"""An *expression* is a check written in CEL, over the variables of `variables.py`."""

from typing import Annotated, Self

from pydantic import Field, ValidationInfo, model_validator

from engine.evaluations.outcomes import NOT_COMPUTED, Halt, Outcome, Unmeasured
from engine.evaluations.subjects import Subject, SubjectKind
from engine.evaluators import variables
from engine.evaluators.base import BEING_WRITTEN
from engine.evaluators.value_check import ValueCheckConfig
from engine.evaluators.variables import Fields
from engine.masking import checks
from engine.masking.masker import NO_MASKING, Masker
from engine.text import Text
from engine.validation import Invalid

_EVERYWHERE = frozenset({"question", "answer", "messages", "tool_calls", "documents"})
_AVAILABLE = {
    SubjectKind.RUN: _EVERYWHERE | {"run"},
    SubjectKind.STEP: _EVERYWHERE | {"run", "step", "call"},
    SubjectKind.SESSION: _EVERYWHERE | {"session"},
    SubjectKind.DATASET_ITEM: _EVERYWHERE | {"run", "session", "item", "output"},
}
_OF_A_STEP = frozenset({"step", "call"})
_NOT_OF_A_STEP = "It uses neither `step` nor `call`, so it scores a whole run and not one step."


class ExpressionConfig(ValueCheckConfig):
    is_slow_to_validate = True
    derived_fields = ("variables",)

    expression: Annotated[Text, Field(min_length=1, max_length=10_000)]
    variables: tuple[str, ...] = ()
    """The variables that it uses. Validation fills this in."""

    @model_validator(mode="after")
    def _compiles(self, info: ValidationInfo) -> Self:
        if info.context != BEING_WRITTEN:
            return self
        from engine.evaluators.cel import checking  # Only the processes that run checks load CEL.

        used, gives = checking.check(self.expression)
        checked = self.model_copy(update={"variables": used})
        if not any(map(checked.can_answer, _AVAILABLE)):
            reason = (
                "`step` and `call` belong to a step, `session` to a session, `item` and `output` to an item."
            )
            raise Invalid("expression", f"No one subject has {' and '.join(used)}. {reason}")
        self._require_usable(gives)
        return checked

    def _require_usable(self, gives: str) -> None:
        if self.choices:
            usable, wanted = (
                {"STRING", *["LIST"] * self.multiple},
                "With `choices`, it must give one of them.",
            )
        elif self.unit:
            usable, wanted = {"INT", "UINT", "DOUBLE"}, "With a `unit`, it must give a number."
        else:
            usable = {"BOOL", "INT", "UINT", "DOUBLE"}
            wanted = "It must give a boolean or a number. To give a category, declare `choices`."
        if gives not in (*usable, "DYN"):
            raise Invalid("expression", f"It gives a value of the type {gives.lower()}. {wanted}")

    @property
    def variable_names(self) -> frozenset[str]:
        return frozenset(self.variables)

    @property
    def reads_run(self) -> bool:
        return not self.variable_names <= variables.FROM_THE_ITEM

    @property
    def reads_session(self) -> bool:
        return "session" in self.variable_names

    @property
    def is_slow_to_score(self) -> bool:
        return True

    def can_answer(self, kind: SubjectKind) -> bool:
        """One that names no part of a step would only give each step the verdict on its whole run."""
        if kind is SubjectKind.STEP and self.variable_names.isdisjoint(_OF_A_STEP):
            return False
        return self.variable_names <= _AVAILABLE.get(kind, frozenset())

    def score(self, subject: Subject) -> Outcome:
        return self.score_masked(subject, NO_MASKING)

    def score_masked(self, subject: Subject, masker: Masker) -> Outcome:
        if not self.can_answer(subject.kind):
            foreign = self.variable_names - _AVAILABLE.get(subject.kind, frozenset())
            return Unmeasured(tuple(sorted(foreign)) or (NOT_COMPUTED, _NOT_OF_A_STEP))
        values = variables.variables_of(subject, self.variables)
        if not masker.is_on:
            return self._evaluate(values)
        sought = checks.sought_by_expression(self.expression)
        if "item" in values and subject.case:  # What it looks for may be written in the item.
            item = subject.case.item
            written = checks.texts_in([item.expected_output, item.metadata])
            sought = sought._replace(literals=[*sought.literals, *written])
        return checks.score_masked(masker, values, self._evaluate, sought)

    def _evaluate(self, values: Fields) -> Outcome:
        from engine.evaluators.cel import running

        try:
            value = running.evaluate(self.expression, values)
        except Halt as halt:
            return halt.outcome
        return self.outcome_of(value, "The expression")
