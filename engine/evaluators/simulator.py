"""A *simulator* has a model play an item's simulated user, one message at a time.

It scores nothing. It is a kind so that it is versioned, and its calls get a judge's policy, budget and caps.
"""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from engine.evaluations.subjects import SubjectKind
from engine.evaluators.judge import Criterion, JudgeConfig, ResolvedFields, ResolvedJudge, Selector
from engine.policy import ContentKind
from engine.validation import Invalid

FIELDS = (
    *("instructions", "model", "model_profile", "template_version", "max_attempts", "max_input_tokens"),
    *("max_output_tokens", "max_cost_nanos", "timeout_seconds"),
)
"""Those of a judge's fields that it has. The caps are for one message."""

EXAMPLE_FILE = "evaluator_id: customer\nkind: simulated_user\nconfig: {}"


class SimulatorConfig(JudgeConfig):
    plays_user = True

    template_version: Literal[1] = 1
    """Simulators number their own templates."""
    criteria: tuple[Criterion, ...] = Field(())
    evidence: tuple[Selector, ...] = Field(())

    @model_validator(mode="after")
    def _only_simulates(self) -> Self:
        for name in sorted(self.model_fields_set.difference(FIELDS)):
            raise Invalid(name, f"A simulated user judges nothing. Its fields are {', '.join(FIELDS)}.")
        return self

    @model_serializer(mode="wrap")
    def _own_fields(self, serialize: SerializerFunctionWrapHandler) -> dict[str, object]:
        return {name: value for name, value in serialize(self).items() if name in FIELDS}

    def can_answer(self, kind: SubjectKind) -> bool:
        return False

    @property
    def reads_content(self) -> bool:
        return True

    @property
    def content_kinds(self) -> frozenset[ContentKind]:
        return frozenset({ContentKind.MODEL_TRANSCRIPT})

    def reserves_by_size(self, batched: bool) -> bool:
        return True

    @classmethod
    def from_stored(cls, fields: Mapping[str, object]) -> "ResolvedSimulator":
        return ResolvedSimulator.model_validate(fields)


class ResolvedSimulator(ResolvedFields, SimulatorConfig, ResolvedJudge):
    template_version: Literal[1]
