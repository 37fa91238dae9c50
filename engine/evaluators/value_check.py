"""What expressions and users' functions share: they read a subject's variables, and give one *value*.

A value is a boolean, a number or declared choices. Any other is refused, so that none can carry text out.
"""

from typing import Annotated, Self

from pydantic import Field, StrictBool, model_validator

from engine.evaluations.outcomes import (
    CANNOT_TELL,
    ErrorType,
    Failed,
    Label,
    Outcome,
    Scored,
    Unmeasured,
    label_for,
)
from engine.evaluations.subjects import Subject
from engine.evaluators import variables
from engine.evaluators.base import EvaluatorConfig
from engine.evaluators.choices import MAX_CHOICES, ChoiceName, classified, match_choices, require_distinct
from engine.policy import ContentKind
from engine.validation import Invalid, Threshold

MAX_MEASUREMENT = 1e18
INVALID_VALUE = Failed(ErrorType.INVALID_VALUE)


class ValueCheckConfig(EvaluatorConfig):
    pass_threshold: Threshold = 1.0
    unit: Annotated[str, Field(pattern=r"^[A-Za-z0-9_ ]{1,40}$")] | None = None
    """Makes its number a measurement, which neither passes nor fails."""
    choices: tuple[ChoiceName, ...] = Field((), max_length=MAX_CHOICES)
    multiple: StrictBool = False
    """It gives a list of choices, and not just one."""

    @model_validator(mode="after")
    def _gives_one_kind_of_value(self) -> Self:
        require_distinct(self.choices)
        if self.unit and self.choices:
            raise Invalid("unit", "A check gives a measurement or choices, not both. Remove one.")
        if self.multiple and not self.choices:
            raise Invalid("multiple", "It needs `choices`. List them, or remove this.")
        if self.pass_threshold != 1 and (self.unit or self.choices):
            raise Invalid("pass_threshold", "Measurements and choices neither pass nor fail. Remove this.")
        if self.pass_threshold == 0:
            raise Invalid("pass_threshold", "At 0 even false would pass. Give a threshold above 0.")
        return self

    @property
    def variable_names(self) -> frozenset[str]:
        """The variables that it is given."""
        raise NotImplementedError

    @property
    def reads_content(self) -> bool:
        return bool(self.content_kinds)

    @property
    def reads_only_tool_calls(self) -> bool:
        return self.variable_names & variables.CONTENT_KINDS.keys() <= {"tool_calls", "call"}

    @property
    def content_kinds(self) -> frozenset[ContentKind]:
        return variables.kinds_of(self.variable_names)

    def content_kinds_in(self, subject: Subject) -> frozenset[ContentKind]:
        return variables.kinds_in(subject, self.variable_names)

    def losses(self, subject: Subject) -> tuple[str, ...]:
        return variables.losses(subject, self.variable_names)

    @property
    def measures_in(self) -> str | None:
        return self.unit

    @property
    def categories(self) -> tuple[str, ...]:
        return self.choices

    @property
    def picks_several(self) -> bool:
        return self.multiple

    def outcome_of(self, value: object, giver: str) -> Outcome:
        """Turns a value into a result. `giver` begins the explanation, as in "The expression"."""
        if value is None:
            return Unmeasured((CANNOT_TELL,))
        if self.choices:
            return self._picked(value, giver)
        if isinstance(value, bool):
            scored = Scored(
                float(value), Label.PASS if value else Label.FAIL, f"{giver} gave {str(value).lower()}."
            )
            return INVALID_VALUE if self.unit else scored
        if not isinstance(value, int | float) or not 0 <= value <= (MAX_MEASUREMENT if self.unit else 1):
            return INVALID_VALUE
        if self.unit:
            return Scored(float(value), Label.MEASURED, f"{giver} gave {value:g} {self.unit}.", self.unit)
        explanation = f"{giver} gave {value:.6g}, and a pass takes {self.pass_threshold:g}."
        return Scored(float(value), label_for(value, self.pass_threshold), explanation)

    def _picked(self, value: object, giver: str) -> Outcome:
        names = value if self.multiple and isinstance(value, list) else [value]
        if not all(isinstance(name, str) for name in names):
            return INVALID_VALUE
        if (choices := match_choices(map(str, names), self.choices)) is None:
            return INVALID_VALUE
        return classified(choices, f"{giver} gave {', '.join(choices) or 'no choice'}.")
