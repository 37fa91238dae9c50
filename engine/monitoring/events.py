"""Webhook events. An *event* holds ids, counts and fixed words, and never content.

A *delivery* is one event on its way to one webhook.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum

from pydantic_core import to_json

from engine.access import Project
from engine.approvals import Approval
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import BudgetLimit, BudgetOwner, Failed, Label, Outcome, OverBudget, Scored
from engine.text import canonical_json, digest

GIVE_UP_AFTER = timedelta(days=3)
KEEP_FOR = timedelta(days=7)
MAX_RETRY_DELAY = timedelta(hours=1)


class EventType(StrEnum):
    APPROVAL_REQUESTED = "approval.requested"
    APPROVAL_PARTLY_APPROVED = "approval.partly_approved"
    """Someone approved a call that needs a further approver."""
    APPROVAL_EXPIRING = "approval.expiring"
    RESULT_FAILED = "result.failed"
    """A subject was scored, and labelled `fail`."""
    EVALUATION_FAILED = "evaluation.failed"
    """An evaluation ended in an error, and has no score."""
    BUDGET_SPENT = "budget.spent"
    MONITOR_FIRING = "monitor.firing"
    MONITOR_RESOLVED = "monitor.resolved"
    MONITOR_NO_DATA = "monitor.no_data"
    TEST = "webhook.test"
    """Sent on request, whatever events the webhook takes."""


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    ABANDONED = "abandoned"


@dataclass(frozen=True)
class WebhookEvent:
    type: EventType
    occasion: str
    """The key that deduplicates events of one type into one message."""
    data: Mapping[str, object]
    page: str
    """Where the console shows it."""

    def message_id(self, project: Project) -> str:
        is_shared = self.data.get("budget_of") == BudgetOwner.ORGANISATION
        owner = project.organisation_id if is_shared else project.project_id
        return f"msg_{digest(canonical_json([owner, self.type, self.occasion]))[:32]}"

    def body(self, project: Project, public_url: str | None, at: datetime) -> str:
        url = public_url and f"{public_url.rstrip('/')}/console{self.page}"
        data = {"project": project.name, **self.data, "url": url}
        return to_json({"type": self.type, "timestamp": at, "data": data}).decode()


@dataclass(frozen=True)
class WebhookTest:
    """What came of a test message. It holds no URL."""

    webhook: str
    format: str
    delivered: bool
    status: int | None
    """The HTTP status of a refusal."""
    detail: str
    remedy: str | None


def approval_event(kind: EventType, evaluation: Evaluation, approval: Approval) -> WebhookEvent:
    """Returns an event about a pending approval. Each kind is sent once, or once for each approver."""
    names = ("approval_id", "tool_name", "expires_at", "approvers_required", "people_only")
    data = {name: getattr(approval, name) for name in names} | _evaluation_fields(evaluation)
    data["approved_by"] = [approver.actor.name for approver in approval.approvers]
    occasion = approval.approval_id
    if kind is EventType.APPROVAL_PARTLY_APPROVED:
        occasion += f" {len(approval.approvers)}"
    return WebhookEvent(kind, occasion, data, f"/approvals/{approval.approval_id}")


def outcome_event(evaluation: Evaluation, outcome: Outcome, now: datetime) -> WebhookEvent | None:
    """Returns an outcome's event, if any.

    Backfills and experiments send none per result, to avoid a flood.
    """
    if isinstance(outcome, OverBudget):
        return budget_spent(outcome, now.date())
    if evaluation.origin not in (Origin.ON_DEMAND, Origin.SAMPLING) or evaluation.narrowed:
        return None
    page = f"/evaluations/{evaluation.evaluation_id}"
    if isinstance(outcome, Scored) and outcome.label is Label.FAIL:
        data = {**_evaluation_fields(evaluation), "score": outcome.score, "label": outcome.label}
        return WebhookEvent(EventType.RESULT_FAILED, evaluation.evaluation_id, data, page)
    if isinstance(outcome, Failed):
        # An outage fails every evaluation alike, so each cause is reported once an hour.
        occasion = f"{evaluation.evaluator_id}@{evaluation.version} {outcome.error_type} {now:%F %H}"
        data = {**_evaluation_fields(evaluation), "error_type": outcome.error_type}
        return WebhookEvent(EventType.EVALUATION_FAILED, occasion, data, page)
    return None


def retry_delay(attempts: int, first_seconds: float) -> timedelta:
    return min(timedelta(seconds=first_seconds * 2 ** min(attempts - 1, 20)), MAX_RETRY_DELAY)


def budget_spent(over: OverBudget, day: date) -> WebhookEvent | None:
    if over.limit not in (BudgetLimit.COUNT, BudgetLimit.MONEY):
        return None
    data = {"day": day, "limit": over.limit, "budget_of": over.budget_of}
    # Programs rely on one message a day about the organisation. A project's two caps each get their own.
    occasion = f"{day} {over.limit}" if over.budget_of is BudgetOwner.PROJECT else day.isoformat()
    return WebhookEvent(EventType.BUDGET_SPENT, occasion, data, "")


def _evaluation_fields(evaluation: Evaluation) -> dict[str, object]:
    return {
        "evaluation_id": evaluation.evaluation_id,
        "evaluator": {"evaluator_id": evaluation.evaluator_id, "version": evaluation.version},
        "subject_kind": evaluation.subject_kind,
        "subject_ref": evaluation.subject.safe_ref,
        "run_id": evaluation.run_id,
        "origin": evaluation.origin,
    }
