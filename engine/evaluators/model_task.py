"""A *model task* is one request that a job makes of a model. The reply is text for the job, and no score.

It is a kind so that its call gets a judge's policy, budget, caps and retries. No user can write one.
"""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from engine.evaluations.subjects import SubjectKind
from engine.evaluators.judge import Criterion, JudgeConfig, ResolvedFields, ResolvedJudge, Selector


class ModelTaskConfig(JudgeConfig):
    is_task = True

    task: str
    """Its name in `engine/judge/prompt_templates/tasks.py`."""
    template_version: Literal[1] = 1
    """New wording is a new task."""
    criteria: tuple[Criterion, ...] = Field((), exclude=True)
    evidence: tuple[Selector, ...] = Field((), exclude=True)

    def can_answer(self, kind: SubjectKind) -> bool:
        return False

    @property
    def reads_content(self) -> bool:
        return True

    def reserves_by_size(self, batched: bool) -> bool:
        return True

    @classmethod
    def from_stored(cls, fields: Mapping[str, object]) -> "ResolvedModelTask":
        return ResolvedModelTask.model_validate(fields)


class ResolvedModelTask(ResolvedFields, ModelTaskConfig, ResolvedJudge):
    template_version: Literal[1]
