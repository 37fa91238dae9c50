"""The audit log's entries. Each says who changed what, and holds no content and no secret."""

from dataclasses import dataclass
from enum import StrEnum

from pydantic import JsonValue


class Action(StrEnum):
    KEY_CREATED = "key.created"
    KEY_REVOKED = "key.revoked"

    PERSON_SIGNED_IN = "sign_in.started"
    PERSON_SIGNED_OUT = "sign_in.ended"

    POLICY_SET = "policy.set"

    BUDGET_SET = "budget.set"

    EVALUATOR_VERSION_CREATED = "evaluator.version_created"

    APPROVAL_APPROVED = "approval.approved"
    APPROVAL_REJECTED = "approval.rejected"

    RUN_ERASED = "run.erased"
    SESSION_ERASED = "session.erased"
    ITEMS_ERASED = "items.erased"
    USER_ERASURE_REQUESTED = "user.erasure_requested"
    USER_ERASED = "user.erased"
    DATASET_DELETED = "dataset.deleted"
    EXPERIMENT_DELETED = "experiment.deleted"
    RETENTION_SET = "retention.set"


@dataclass(frozen=True)
class Change:
    action: Action
    target: str
    """The id or name of what changed. Never a session key or a user id, which are customers' data."""
    before: JsonValue = None
    after: JsonValue = None
