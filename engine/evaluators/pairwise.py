"""A *pairwise* judge is shown an experiment's answer and its baseline's, and picks the better one.

Models favour the first or the second place, so it is asked in both orders. A pick that changes with the order
is *order-dependent*, and is worth a tie.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, Self

from pydantic import Field, model_validator

from engine.evaluations.subjects import SubjectKind
from engine.evaluators.judge import Criterion, JudgeConfig, ResolvedFields, ResolvedJudge, Selector
from engine.validation import Invalid, Threshold

WIN_RATE = "win_rate"
"""The mean of the pairs' points."""
_NOT_FOR_PAIRS = ("criteria", "evidence", "pass_threshold", "memory", "needs_trace", "allowed_tools")


class PairResult(StrEnum):
    WIN = "win"
    LOSS = "loss"
    TIE = "tie"
    ORDER_DEPENDENT = "order_dependent"

    @property
    def points(self) -> float:
        return {PairResult.WIN: 1.0, PairResult.LOSS: 0.0}.get(self, 0.5)


class PairwiseConfig(JudgeConfig):
    compares_answers = True

    template_version: Literal[2] = 2
    criteria: tuple[Criterion, ...] = Field((), exclude=True)
    evidence: tuple[Selector, ...] = Field((), exclude=True)
    pass_threshold: Threshold = Field(1.0, exclude=True)

    @model_validator(mode="after")
    def _only_compares(self) -> Self:
        for name in _NOT_FOR_PAIRS:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise Invalid(
                    name,
                    "A pairwise judge reads an item and two answers, and picks one. Remove this, and say in "
                    "`instructions` what makes an answer better.",
                )
        return self

    def can_answer(self, kind: SubjectKind) -> bool:
        return kind is SubjectKind.DATASET_ITEM

    @property
    def reads_run(self) -> bool:
        return False

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(each.value for each in PairResult)

    @classmethod
    def from_stored(cls, fields: Mapping[str, object]) -> "ResolvedPairwise":
        return ResolvedPairwise.model_validate(fields)


class ResolvedPairwise(ResolvedFields, PairwiseConfig, ResolvedJudge):
    template_version: Literal[2]
