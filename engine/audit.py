"""The audit log's entries. Each says who changed what, and holds no content and no secret."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from engine.configuration import differences
from engine.money import dollars
from engine.traces.users import USER_ID


class Action(StrEnum):
    KEY_CREATED = "key.created"
    KEY_REVOKED = "key.revoked"

    PERSON_SIGNED_IN = "sign_in.started"
    PERSON_SIGNED_OUT = "sign_in.ended"

    POLICY_SET = "policy.set"

    BUDGET_SET = "budget.set"
    PROJECT_BUDGET_SET = "project_budget.set"
    PROJECT_BUDGET_REMOVED = "project_budget.removed"

    EVALUATOR_VERSION_CREATED = "evaluator.version_created"
    EVALUATOR_RENAMED = "evaluator.renamed"
    EVALUATOR_MEMORY_CHANGED = "evaluator.memory_changed"
    RULE_SET = "rule.set"
    RULE_DELETED = "rule.deleted"
    JUDGING_PAUSED = "judging.paused"
    JUDGING_RESUMED = "judging.resumed"
    MONITOR_SET = "monitor.set"
    MONITOR_DELETED = "monitor.deleted"
    BASELINE_SET = "baseline.set"
    EXPERIMENT_SETTINGS_SET = "experiment_settings.set"
    CONTENT_EXPORTED = "content.exported"

    APPROVAL_APPROVED = "approval.approved"
    APPROVAL_APPROVED_BY_RULE = "approval.approved_by_rule"
    APPROVAL_REJECTED = "approval.rejected"
    APPROVAL_EXPIRED = "approval.expired"
    APPROVAL_CANCELLED = "approval.cancelled"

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
    before: object = None
    after: object = None
    """Like `before`, a model, a dataclass or plain data. It is stored as JSON."""


def without_customers(where: Mapping[str, str]) -> dict[str, str]:
    """Hides the values of a filter that name a customer, since erasure never reaches the audit log."""
    return {name: "(hidden)" if name in (USER_ID, "session_key") else value for name, value in where.items()}


def describe(before: object, after: object) -> list[str]:
    """An entry's change for people to read, with one line for each field that differs.

    A field that only `after` has, such as an approval's tool, is shown as a fact.
    """
    before, after = _in_dollars(before), _in_dollars(after)
    if isinstance(before, dict) and isinstance(after, dict):
        facts = {name: value for name, value in after.items() if name not in before}
        return differences(before, {name: after.get(name) for name in before}) + _fields(facts)
    return _fields(after) if before is None else [f"was {each}" for each in _fields(before)] + _fields(after)


def side_by_side(before: object, after: object) -> list[tuple[str, str | None, str | None]]:
    """Each field that an entry changed, with its old and new value. A value that is no object has no name."""
    old, new = (dict(_leaves(_in_dollars(state))) for state in (before, after))
    return [(name, old.get(name), new.get(name)) for name in {**old, **new} if old.get(name) != new.get(name)]


def _in_dollars(state: object) -> object:
    if not isinstance(state, dict):
        return state
    return {
        name.removesuffix("_nanos"): dollars(value) if name.endswith("_nanos") else value
        for name, value in state.items()
    }


def _fields(value: object) -> list[str]:
    return [f"{name}: {text}" if name else text for name, text in _leaves(value)]


def _leaves(value: object, prefix: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(each, f"{prefix}{name}.")
    elif value is not None and value != []:
        yield prefix.removesuffix("."), ", ".join(map(str, value)) if isinstance(value, list) else str(value)
