"""A *job* asks a model for something that it writes from several runs, and tries a draft made from the reply.

Its *sources* are the subjects whose text the model is given. The model's input, its reply and the drafts are
content, and are erased with any source. The job's `data` holds none, and stays.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from pydantic import BaseModel

from engine.evaluators.drafts import draft_of
from engine.evaluators.versions import Definition, Version
from engine.policy import ContentKind

WORKFLOW_TYPE = "Job"
ID_PREFIX = "job-"
ERASED = "A run that it read has been erased, and with it all that the model wrote."
FAILURE_REASON = "Jurat failed on this job. The worker's log says where."

Data = TypeVar("Data", bound=BaseModel)


class JobType(StrEnum):
    FAILURE_KINDS = "failure_kinds"
    IMPROVE = "improve"


class JobState(StrEnum):
    RUNNING = "running"
    COMPLETED = "completed"
    STOPPED = "stopped"
    """The budget, the policy, the provider or an erasure ended it early. Its `reason` says which."""
    FAILED = "failed"
    CANCELLED = "cancelled"


class JobStopped(Exception):
    """Ends a job as `stopped`. Any reader sees the reason, so it must hold no content."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def is_draft_of_a_job(evaluator_id: str) -> bool:
    return evaluator_id.partition(":")[2].startswith(ID_PREFIX)


@dataclass(frozen=True)
class Job:
    job_id: str
    project_id: str
    evaluator_id: str
    version: int
    """With `evaluator_id`, the version that the job is about."""
    job_type: JobType
    task: Definition
    """The model task, with the model and caps that were resolved at the start."""
    data: str
    """The terms and findings of its type, as JSON."""
    created_at: datetime
    state: JobState = JobState.RUNNING
    reason: str | None = None
    kinds: tuple[ContentKind, ...] = (ContentKind.MODEL_TRANSCRIPT,)
    """The kinds of content in the model's input, and so in all that it wrote."""
    erased: bool = False
    finished_at: datetime | None = None
    serial: int = 0

    def data_as(self, shape: type[Data]) -> Data:
        return shape.model_validate_json(self.data)

    @property
    def draft_prefix(self) -> str:
        return f"{self.evaluator_id}:{self.job_id}-"

    def draft(self, definition: Definition) -> Version:
        """Makes a draft that is this job's alone, so that erasing it touches no other job or trial."""
        draft = draft_of(self.project_id, self.evaluator_id, definition, self.created_at)
        return replace(draft, evaluator_id=self.draft_prefix + draft.evaluator_id[-12:])
