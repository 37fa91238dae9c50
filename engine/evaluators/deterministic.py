"""Assertions over a subject's facts, or one measurement of it."""

from typing import Annotated, Literal, Self, assert_never

from pydantic import Field, StrictFloat, ValidationInfo, field_validator, model_validator

from engine.evaluations.outcomes import Label, Scored, Unmeasured, label_for
from engine.evaluations.subjects import Subject, SubjectKind
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.fields import (
    FIELDS,
    MEASUREMENTS,
    NumberField,
    SetField,
    ValueField,
    is_session_field,
    why_not_a_value,
)
from engine.masking.masker import Masker
from engine.short_names import long_name
from engine.text import Text
from engine.validation import Invalid, OrDollars, Strict, Threshold, check_dollars

MAX_ASSERTIONS = 100


class Assertion(Strict):
    field: Text
    op: Text
    value: Annotated[Text, Field(min_length=1, max_length=500)] | None = None
    number: Annotated[StrictFloat, OrDollars] | None = None

    @field_validator("value")
    @classmethod
    def _with_long_name(cls, value: str | None, info: ValidationInfo) -> str | None:
        field = FIELDS.get(info.data.get("field", ""))
        return long_name(value, field.vocabulary) if value and field and field.vocabulary else value

    @model_validator(mode="after")
    def _fits_its_field(self) -> Self:
        field = FIELDS.get(self.field)
        if field is None:
            hint = f' Write {{"measurement": "{self.field}"}} instead.' if self.field in MEASUREMENTS else ""
            reason = f"Nothing fills {self.field!r} for an assertion. Use one of {', '.join(FIELDS)}."
            raise Invalid("field", reason + hint)
        if self.op not in field.operators:
            raise Invalid("op", f"{self.field} takes {' or '.join(field.operators)}, not {self.op!r}.")
        wanted, other = ("number", "value") if isinstance(field, NumberField) else ("value", "number")
        if getattr(self, other) is not None:
            raise Invalid(other, f"{self.field} is compared with `{wanted}`. Remove `{other}`.")
        if getattr(self, wanted) is None:
            raise Invalid(wanted, f"{self.field} needs a `{wanted}` to be compared with.")
        if isinstance(field, NumberField):
            check_dollars("number", self.number, field.unit)
        elif field.vocabulary and (refusal := why_not_a_value(str(self.value), field.vocabulary)):
            raise Invalid("value", refusal)
        return self

    def check(self, subject: Subject) -> tuple[bool, str] | None:
        """Returns whether the assertion held and the value found, or None if the field is unknown."""
        match field := FIELDS[self.field]:
            case NumberField():
                return self._compare(field, subject)
            case ValueField():
                if (value := field.read(subject)) is None:
                    return None
                return (value == self.value) == (self.op == "equals"), value
            case SetField():
                members = field.read(subject)
                if members is None or not ((present := self.value in members.values) or members.complete):
                    return None
                return present == (self.op == "contains"), "it present" if present else "it absent"
            case _:
                assert_never(field)

    def _compare(self, field: NumberField, subject: Subject) -> tuple[bool, str] | None:
        assert self.number is not None
        exact = field.read(subject)
        if (number := field.at_least(subject) if exact is None else exact) is None:
            return None
        held = number <= self.number if self.op == "lte" else number >= self.number
        if exact is not None:
            return held, _format_number(number)
        # More steps could break an `lte` that holds so far, or satisfy a `gte` that does not.
        return (held, f"at least {_format_number(number)}") if held == (self.op == "gte") else None

    def __str__(self) -> str:
        return f"{self.field} {self.op} {self.value if self.number is None else _format_number(self.number)}"


class DeterministicConfig(EvaluatorConfig):
    aggregation: Literal["all", "fraction"] | None = None
    assertions: tuple[Assertion, ...] | None = Field(None, max_length=MAX_ASSERTIONS)
    pass_threshold: Threshold | None = None
    measurement: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, written: object) -> object:
        if not isinstance(written, dict) or written.get("measurement") is not None:
            return written
        given = {name: value for name, value in written.items() if value is not None}
        return {"aggregation": "all", "pass_threshold": 1.0, **given}

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if self.measurement is not None:
            if self.measurement not in MEASUREMENTS:
                choices = ", ".join(MEASUREMENTS)
                raise Invalid("measurement", f"Nothing measures {self.measurement!r}. Use one of {choices}.")
            for name in ("assertions", "aggregation", "pass_threshold"):
                if getattr(self, name) is not None:
                    raise Invalid(
                        name, f"A measurement is one number, with no {name}. Remove one of the two."
                    )
        elif not self.assertions:
            raise Invalid("assertions", "Give at least one assertion, or a `measurement` instead.")
        elif len({is_session_field(assertion.field) for assertion in self.assertions}) > 1:
            reason = (
                "No subject answers both session.* fields and run.* or steps.* fields. Use two evaluators."
            )
            raise Invalid("assertions", reason)
        return self

    @property
    def measures_in(self) -> str | None:
        return MEASUREMENTS[self.measurement].unit if self.measurement else None

    def can_answer(self, kind: SubjectKind) -> bool:
        fields = [self.measurement] if self.measurement else [a.field for a in self.assertions or ()]
        return all(_is_answerable(field, kind) for field in fields)

    def score_masked(self, subject: Subject, masker: Masker) -> Scored | Unmeasured:
        """A tool's name is masked like any other text, so the name that is looked for must be too."""
        masked = [
            each.model_copy(update={"value": masker.text(each.value)}) for each in self.assertions or ()
        ]
        return self.model_copy(update={"assertions": tuple(masked)}).score(subject)

    def score(self, subject: Subject) -> Scored | Unmeasured:
        if self.measurement:
            return _measure(self.measurement, subject)
        checks = [(assertion, assertion.check(subject)) for assertion in self.assertions or ()]
        missing = tuple(dict.fromkeys(assertion.field for assertion, found in checks if found is None))
        broken = [f"expected {a}, found {found[1]}" for a, found in checks if found and not found[0]]
        decided = self.aggregation == "all" and broken and self.can_answer(subject.kind)
        if missing and not decided:
            return Unmeasured((*missing, *subject.losses(reads_content=False)))
        held = [f"{a} (found {found[1]})" for a, found in checks if found and found[0]]
        score = float(not broken) if self.aggregation == "all" else len(held) / len(checks)
        explanation = f"{len(held)} of {len(checks)} assertions held: {'; '.join(broken or held)}."
        if missing:
            explanation += f" Unmeasured: {', '.join(missing)}."
        threshold = 1 if self.pass_threshold is None else self.pass_threshold
        return Scored(score, label_for(score, threshold), explanation)


def _is_answerable(field: str, kind: SubjectKind) -> bool:
    if is_session_field(field) or kind is SubjectKind.SESSION:
        return is_session_field(field) and kind in (SubjectKind.SESSION, SubjectKind.DATASET_ITEM)
    return kind is not SubjectKind.STEP or not field.startswith("run.")


def _measure(name: str, subject: Subject) -> Scored | Unmeasured:
    field = MEASUREMENTS[name]
    if (value := field.read(subject)) is None:
        return Unmeasured((name, *subject.losses(reads_content=False)))
    return Scored(float(value), Label.MEASURED, f"{name} measured {_format_number(value)}.", field.unit)


def _format_number(number: float) -> str:
    return f"{number:.15g}"
