"""An *approval* is a person's leave for one tool call: this tool, with these arguments, once."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from pydantic import JsonValue

from engine.evaluations.subjects import SubjectKind
from engine.policy import ContentKind
from engine.text import digest


class ApprovalState(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    """Its evaluation ended first."""


@dataclass(frozen=True)
class Approval:
    serial: int
    approval_id: str
    project_id: str
    evaluation_id: str
    workflow_id: str
    evaluator_id: str
    version: int
    subject_kind: SubjectKind
    subject_ref: str
    turn: int
    place: int
    tool_name: str
    arguments: JsonValue
    """None once erased."""
    arguments_digest: str
    kinds: tuple[ContentKind, ...]
    """What the judge had seen when it wrote the arguments."""
    state: ApprovalState
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    decided_by_key_id: str | None
    reason: str | None

    def as_of(self, moment: datetime) -> "Approval":
        """One that is past its time has expired, even if no worker has yet run to write that."""
        overdue = self.state is ApprovalState.PENDING and self.expires_at <= moment
        return replace(self, state=ApprovalState.EXPIRED) if overdue else self


def approval_id_of(workflow_id: str, turn: int, place: int) -> str:
    return digest(f"{workflow_id}/{turn}/{place}")[:32]
