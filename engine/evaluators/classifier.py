"""A *classifier* has a model pick from declared choices. It is a judge with choices in place of criteria."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from engine.evaluators.choices import MAX_CHOICES, ChoiceName, require_distinct
from engine.evaluators.judge import Criterion, JudgeConfig, ResolvedFields, ResolvedJudge
from engine.text import Text
from engine.validation import Invalid, Strict, Threshold

_ONLY_FOR_JUDGES = ("criteria", "pass_threshold", "memory")


class Choice(Strict):
    name: ChoiceName
    description: Annotated[Text, Field(max_length=2000)] = ""

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, written: object) -> object:
        return {"name": written} if isinstance(written, str) else written


class ClassifierConfig(JudgeConfig):
    choices: tuple[Choice, ...] = Field(min_length=2, max_length=MAX_CHOICES)
    multiple: StrictBool = False
    """The model picks every choice that applies, and not only the best one."""
    template_version: Literal[2] = 2
    """Classifiers began with template 2, and have their own wording of it."""
    criteria: tuple[Criterion, ...] = Field((), exclude=True)
    pass_threshold: Threshold = Field(1.0, exclude=True)

    @model_validator(mode="after")
    def _only_classifies(self) -> Self:
        for name in self.model_fields_set.intersection(_ONLY_FOR_JUDGES):
            raise Invalid(
                name, "A classifier picks from `choices`, and neither passes nor fails. Remove this."
            )
        require_distinct(self.categories)
        return self

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(choice.name for choice in self.choices)

    @property
    def picks_several(self) -> bool:
        return self.multiple

    @classmethod
    def from_stored(cls, fields: Mapping[str, object]) -> "ResolvedClassifier":
        return ResolvedClassifier.model_validate(fields)


class ResolvedClassifier(ResolvedFields, ClassifierConfig, ResolvedJudge):
    template_version: Literal[2]
