"""Flow control for bulk judging: what a pause, a hold, pending approvals and the budget allow to start.

A *hold* is put on a model when an evaluation cannot reach it, or on one version when only that version cannot
work. While it lasts, each rule or backfill runs one evaluation at a time, ever more rarely, as a *probe*. A
reply from the model lifts the model's hold, and that of the version which got the reply. A probe that has
failed before first sends its request without the subject, which tells a bad subject from an outage.
"""

import sys
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from engine.admission.tickets import Wait
from engine.budget import Allowance
from engine.evaluations.outcomes import BudgetLimit, ErrorType, Failed, Outcome, OverBudget
from engine.evaluations.provenance import Provenance
from engine.evaluations.reasons import RESTORE_TOOLS, reason_for
from engine.money import dollars
from engine.usage import Usage

NEEDS_REPAIR = (
    ErrorType.CREDENTIALS_REFUSED,
    ErrorType.JUDGE_NOT_CONFIGURED,
    ErrorType.PROVIDER_CHANGED,
    ErrorType.SPEND_LIMIT,
    ErrorType.NO_CREDIT,
)
REJECTED = Failed(ErrorType.PROVIDER_REJECTED)
REJECTED_SUBJECTS_TO_HOLD = 2
"""A version is held when the provider has rejected this many subjects since it last answered the version."""
UNLIMITED = sys.maxsize
_MAX_PROBE_INTERVAL = timedelta(minutes=5)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Pause:
    paused_at: datetime
    paused_by: str


@dataclass(frozen=True)
class Hold:
    cause: ErrorType
    since: datetime
    probe_at: datetime
    version_only: bool = False
    """Other versions on the same model carry on."""

    @property
    def may_be_a_subjects_fault(self) -> bool:
        """Whether one subject could bring it about. A firewall, for one, may answer some text with a 403."""
        return self.cause is ErrorType.CREDENTIALS_REFUSED or self.cause not in NEEDS_REPAIR

    @property
    def reason(self) -> str:
        reason = reason_for(Failed(self.cause)).removesuffix(" Retry.")
        if self.cause is ErrorType.JUDGE_NOT_CONFIGURED and self.version_only:
            return f"This version has tools that are not configured. {RESTORE_TOOLS}"
        if self.cause is ErrorType.PROVIDER_REJECTED:
            return f"This version failed on several subjects in a row. {reason}"
        return reason


def judge_fault(outcome: Outcome, provenance: Provenance | None) -> ErrorType | None:
    """Returns the cause of a failure that would have happened on any other subject too, or else None."""
    if not isinstance(outcome, Failed):
        return None
    if outcome.error_type in (*NEEDS_REPAIR, ErrorType.PROVIDER_UNAVAILABLE):
        return outcome.error_type
    used_up = outcome.error_type in (ErrorType.TIMEOUT, ErrorType.TIME_CAP, ErrorType.COST_CAP)
    never_answered = provenance and provenance.lost_calls and provenance.usage == Usage()
    return ErrorType.PROVIDER_UNAVAILABLE if used_up and never_answered else None


def renewed_hold(earlier: Hold | None, cause: ErrorType, at: datetime, retry_after_seconds: float) -> Hold:
    """Makes or extends a hold. It is next probed after a quarter of its age, or when the provider asks."""
    since = earlier.since if earlier else at
    retry_after = timedelta(seconds=min(retry_after_seconds, _DAY.total_seconds()))
    probe_at = at + max(min((at - since) / 4, _MAX_PROBE_INTERVAL), retry_after)
    return Hold(cause, since, max(probe_at, earlier.probe_at) if earlier else probe_at)


class Blocker(StrEnum):
    NO_WORKER = "no_worker"
    PAUSED = "paused"
    JUDGE_UNAVAILABLE = "judge_unavailable"
    APPROVAL_LIMIT = "approval_limit"
    OVER_BUDGET = "over_budget"
    WAITING_FOR_MONEY = "waiting_for_money"
    RATE_LIMITED = "rate_limited"


@dataclass(frozen=True)
class Obstacle:
    blocker: Blocker
    reason: str


NO_WORKER = Obstacle(
    Blocker.NO_WORKER, "No worker is ticking. Start one with `jurat worker`, or check with `jurat doctor`."
)


@dataclass(frozen=True)
class FlowStatus:
    """The limits on one version's bulk work at one moment. A free evaluator has none."""

    at: datetime
    is_paid: bool = False
    reservation_nanos: int = 0
    """What one evaluation is expected to reserve."""
    pause: Pause | None = None
    hold: Hold | None = None
    allowance: Allowance = field(default_factory=Allowance)
    waits: frozenset[Wait] = frozenset()
    """What its evaluations that have been claimed wait for."""

    def obstacle(self, awaiting_approval: int, max_awaiting_approval: int) -> Obstacle | None:
        if self.pause:
            reason = f"Bulk judging was paused at {format_time(self.pause.paused_at)}. Run `jurat resume`."
            return Obstacle(Blocker.PAUSED, reason)
        if awaiting_approval >= max_awaiting_approval:
            reason = (
                f"Nothing new starts while {awaiting_approval} evaluations await approval "
                f"(max_awaiting_approval is {max_awaiting_approval}). See `jurat approvals list`."
            )
            return Obstacle(Blocker.APPROVAL_LIMIT, reason)
        if self.hold:
            reason = (
                f"Held since {format_time(self.hold.since)}. {self.hold.reason} "
                "Jurat tries one evaluation at a time, and carries on by itself once the model answers."
            )
            return Obstacle(Blocker.JUDGE_UNAVAILABLE, reason)
        if over := self.refusal():
            reason = reason_for(over)
            if over.limit is BudgetLimit.MONEY:
                reason += f" The next one needs {dollars(self.reservation_nanos)}."
            return Obstacle(Blocker.OVER_BUDGET, reason)
        if Wait.MONEY in self.waits:
            reason = (
                "Evaluations wait for money that others have reserved, since bulk work may reserve only half "
                "of what is unspent today. A higher money cap lets more run at once."
            )
            return Obstacle(Blocker.WAITING_FOR_MONEY, reason)
        if Wait.RATE_LIMIT in self.waits:
            reason = (
                "Evaluations wait their turn, since the model profile is paced: by its requests_per_minute, "
                "or because the provider has answered 429 or is just back from an outage."
            )
            return Obstacle(Blocker.RATE_LIMITED, reason)
        return None

    def room(self, running: int, awaiting_approval: int, max_awaiting_approval: int) -> int:
        """Returns how many more evaluations may start, leaving the budget aside."""
        if self.pause or awaiting_approval >= max_awaiting_approval:
            return 0
        if self.hold:
            return int(not running and self.hold.probe_at <= self.at)
        return UNLIMITED

    def affordable(self, share: float = 1) -> int:
        """Returns how many more evaluations fit in this share of today's caps, by what each reserves."""
        return self.allowance.affordable(self.reservation_nanos, share) if self.is_paid else UNLIMITED

    def refusal(self) -> OverBudget | None:
        """Returns the limit that leaves no room today for one more evaluation, if any does."""
        return None if self.affordable() else self.allowance.refusal(1, self.reservation_nanos)

    @property
    def midnight(self) -> datetime:
        return self.at.replace(hour=0, minute=0, second=0, microsecond=0)

    def spare(self) -> int:
        """Returns how many fit in the part of today's caps that has accrued so far, hour by hour."""
        return self.affordable((self.at - self.midnight) / _DAY)


def format_time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"
