"""An *approval* is permission for one tool call: this tool, with these arguments, once.

People give it, or the operator's *rule* for the tool does.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import JsonValue

from engine.access import Actor, ActorKind, Caller
from engine.evaluations.subjects import SubjectKind
from engine.judge.tools import CallOutcome
from engine.policy import ContentKind
from engine.text import digest

_MAX_NOTICE = timedelta(days=1)
_MIN_NOTICE = timedelta(minutes=1)


class ApprovalState(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    """Its evaluation ended first."""


@dataclass(frozen=True)
class ApprovalRule:
    """What the operator asks for before a tool is called."""

    approvers: int = 1
    people_only: bool = False
    approve_if: str | None = None
    """A CEL expression. A call whose arguments meet it needs no approver."""


@dataclass(frozen=True)
class Approver:
    """Someone who approved a call."""

    identity: str
    """The caller's `accountable_id`, so that a person and their keys count as one approver."""
    actor: Actor
    at: datetime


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
    """The kinds of content that the judge had seen when it wrote the arguments."""
    state: ApprovalState
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    decided_by_key_id: str | None
    reason: str | None
    decided_by_kind: ActorKind | None
    decided_by_id: str | None
    approvers_required: int
    people_only: bool
    approvers: tuple[Approver, ...]
    """Those who have approved so far, in order. A rule is not one."""
    approver_reasons: dict[str, str] | None
    """By identity. A reason may quote content, so they are kept apart from `approvers`, to be erased."""
    judge_said: str | None = None
    """The text of the reply that asked for the call. It is content, of the same `kinds`."""
    call_outcome: CallOutcome | None = None

    def is_approved_by(self, caller: Caller) -> bool:
        return any(approver.identity == caller.accountable_id for approver in self.approvers)

    def admits(self, caller: Caller) -> bool:
        """Whether this kind of caller may approve. Any kind may reject."""
        return not self.people_only or caller.is_person

    def as_of(self, now: datetime) -> "Approval":
        """Returns the approval as expired if its time has passed, even before a worker records that."""
        overdue = self.state is ApprovalState.PENDING and self.expires_at <= now
        return replace(self, state=ApprovalState.EXPIRED) if overdue else self


def rule_actor(tool_name: str, expression: str) -> Actor:
    """Names a rule. Its id changes with its expression."""
    return Actor(ActorKind.RULE, f"the rule for {tool_name}", f"sha256:{digest(expression)}")


def reminder_time(opened_at: datetime, lifetime: timedelta) -> datetime | None:
    """Returns when a quarter of the wait is left, or a day if that is less. None for a very short wait."""
    notice = min(lifetime / 4, _MAX_NOTICE)
    return opened_at + lifetime - notice if notice >= _MIN_NOTICE else None


def approval_id_of(workflow_id: str, turn: int, place: int) -> str:
    return digest(f"{workflow_id}/{turn}/{place}")[:32]
