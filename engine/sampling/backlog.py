"""A *backlog* holds the subjects that a rule, a backfill or an experiment is not yet done with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from engine.evaluations.evaluation import Evaluation, current_result
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import (
    CANNOT_JUDGE,
    Cancelled,
    ErrorType,
    Failed,
    Outcome,
    OverBudget,
    Scored,
    Unmeasured,
    Withheld,
)
from engine.policy import KEY_MAY_NOT_READ
from engine.sampling.flow import NEEDS_REPAIR, REJECTED, Hold, judge_fault
from engine.usage import Usage

MAX_ATTEMPTS = 3
"""As many executions as one charge covers."""
MAX_OUTAGES = 10
"""How often one subject may begin an outage, or meet one after the model has answered, and be tried again."""
OVER_BUDGET_EXPIRY = timedelta(days=7)
_FIRST_PAUSE_TICKS = 12
_FIRST_EXPERIMENT_PAUSE_TICKS = 1
"""Shorter, because someone is waiting for an experiment's report."""
_REPEATING = (
    ErrorType.SUBJECT_NOT_FOUND,
    ErrorType.TOOL_SCHEMA_INVALID,
    ErrorType.MODEL_REFUSAL,
    ErrorType.CONTEXT_WINDOW,
    ErrorType.INPUT_CAP,
    ErrorType.OUTPUT_CAP,
    ErrorType.CHECK_LIMIT,
    ErrorType.INVALID_VALUE,
    ErrorType.CODE_CHANGED,
)


class EntryState(StrEnum):
    WAITING = "waiting"
    STARTED = "started"
    OVER_BUDGET = "over_budget"


class Stage(StrEnum):
    """How far a subject in a backlog has got, as people are told. It splits the started ones in two."""

    WAITING = "waiting"
    OVER_BUDGET = "over_budget"
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"


@dataclass(frozen=True, slots=True)
class BacklogEntry:
    job_id: str
    subject_ref: str
    state: EntryState
    due_at: datetime
    """When it may start or, if it is over budget, when it was refused."""
    attempts: int = 0
    outages: int = 0
    evaluation_id: str | None = None


@dataclass(frozen=True)
class BacklogCounts:
    """How many entries a backlog has, by what each waits for."""

    waiting: int = 0
    running: int = 0
    awaiting_approval: int = 0
    over_budget: int = 0


def needs_evaluation(entry: BacklogEntry, generations: Sequence[Evaluation], origin: Origin) -> bool:
    """Whether to start a subject that has these evaluations, newest first, of which none is unfinished."""
    if not generations:
        return True
    newest = generations[0]
    if origin is Origin.EXPERIMENT:
        return may_succeed_later(newest)
    if current_result(generations) or _cannot_judge(newest.outcome):
        return False
    if origin is Origin.BACKFILL or newest.outcome == Withheld(KEY_MAY_NOT_READ):
        return True
    if isinstance(newest.outcome, Withheld | Cancelled):
        return False
    # A late span selects a subject again. That may mend what was missing, but not a failure given up on.
    given_up = newest.origin is Origin.SAMPLING and entry.evaluation_id is None
    return not (given_up and isinstance(newest.outcome, Failed))


def may_succeed_later(ended: Evaluation) -> bool:
    """Whether it was over budget, or failed in a way that another try need not repeat."""
    outcome = ended.outcome
    if not isinstance(outcome, Failed):
        return isinstance(outcome, OverBudget)
    if outcome.error_type is ErrorType.COST_CAP:
        return bool(ended.provenance and ended.provenance.lost_calls)
    return not (outcome.error_type in _REPEATING or outcome.cut_off_replies)


def plan_retry(
    entry: BacklogEntry, ended: Evaluation, origin: Origin, hold: Hold | None, grown: bool, tick: timedelta
) -> BacklogEntry | None:
    """Returns the entry as it waits for another try, or None if there is to be none."""
    assert ended.outcome is not None and ended.finished_at is not None
    again = replace(entry, state=EntryState.WAITING, due_at=ended.finished_at)
    if origin is Origin.EXPERIMENT and not isinstance(ended.outcome, Failed):
        return None
    if isinstance(ended.outcome, Scored):
        return again if ended.narrowed else None
    if isinstance(ended.outcome, Withheld | Cancelled) or _cannot_judge(ended.outcome):
        return None
    if isinstance(ended.outcome, Failed) and not may_succeed_later(ended):
        return None
    if isinstance(ended.outcome, OverBudget):
        return again if origin is Origin.BACKFILL else replace(again, state=EntryState.OVER_BUDGET)
    if isinstance(ended.outcome, Failed) and ended.outcome.throttled:
        return again
    if fault := judge_fault(ended.outcome, ended.provenance):
        was_paid_for = ended.provenance and ended.provenance.usage not in (None, Usage())
        if not was_paid_for and (fault in NEEDS_REPAIR or (hold and hold.since < ended.started_at)):
            return again
        return replace(again, outages=entry.outages + 1) if entry.outages + 1 < MAX_OUTAGES else None
    if ended.outcome == REJECTED and hold and hold.cause is ErrorType.PROVIDER_REJECTED:
        return again
    if isinstance(ended.outcome, Unmeasured) and (grown or origin is Origin.BACKFILL):
        return again if grown else None
    if entry.attempts + 1 >= MAX_ATTEMPTS:
        return None
    first_ticks = _FIRST_EXPERIMENT_PAUSE_TICKS if origin is Origin.EXPERIMENT else _FIRST_PAUSE_TICKS
    pause = tick * first_ticks * 4**entry.attempts
    return replace(again, attempts=entry.attempts + 1, due_at=ended.finished_at + pause)


def _cannot_judge(outcome: Outcome | None) -> bool:
    return isinstance(outcome, Unmeasured) and CANNOT_JUDGE in outcome.missing
