"""The activities of an evaluation. Payloads enter Temporal's history, so none may hold content."""

from dataclasses import dataclass

from temporalio import activity

from engine.admission.tickets import Wait
from engine.evaluations.identity import Execution
from engine.evaluations.outcomes import State, Unscored
from engine.judge.tools import CallOutcome


@dataclass(frozen=True)
class StepInput:
    """The input of an activity that counts against the time budget. It stops itself after `seconds_left`."""

    execution: Execution
    seconds_left: float
    turn: int = 0
    place: int = 0


@dataclass(frozen=True)
class PlannedCall:
    place: int
    """The call's index among those of its turn."""
    tool_name: str | None
    """None for a tool that is off the allowlist, whose name is the model's own text."""
    gated: bool = False
    """It needs approval. Recorded histories hold these field names, so they cannot change."""
    approved_by_rule: bool = False
    """Its tool needs approval, and the operator's rule has given it. It is then not `gated`."""


@dataclass(frozen=True)
class StepResult:
    seconds_used: float = 0
    halt: Unscored | None = None
    pause_seconds: float = 0
    """Wait this long, then run the activity again."""
    calls: tuple[PlannedCall, ...] = ()
    concluded: bool = False
    recorded: State | None = None
    tool_outcome: CallOutcome | None = None
    part_read: tuple[int, int] | None = None
    """Which part of the evidence the judge has just read, and of how many."""
    prompt_shrunk: bool = False
    """The model found the prompt too long, so the next turn starts over with smaller parts."""
    needs_money: bool = False
    """No call was made. Reserve money, then take the same turn again."""
    in_batch: bool = False
    """The turn's request waits in a batch. Take the same turn again once woken."""
    waits_for: Wait | None = None
    """Nothing was charged or called. Charge again once woken, or after `pause_seconds`."""
    throttled: bool = False
    """The provider answered 429."""


@dataclass(frozen=True)
class GatedCalls:
    execution: Execution
    turn: int
    places: tuple[int, ...]


@dataclass(frozen=True)
class ApprovalStatus:
    pending: tuple[int, ...] = ()
    expires_in_seconds: float = 0
    halt: Unscored | None = None


@dataclass(frozen=True)
class OutcomeInput:
    execution: Execution
    unscored: Unscored | None
    """None if the stored conversation ends in a verdict."""


@activity.defn
async def load_and_score(params: StepInput) -> StepResult:
    """Runs the whole of a free evaluation."""
    raise NotImplementedError


@activity.defn
async def run_check(params: StepInput) -> StepResult:
    """Runs the whole of an evaluation by a user's function."""
    raise NotImplementedError


@activity.defn
async def end_delay(params: StepInput) -> StepResult:
    """Marks a scheduled evaluation as running."""
    raise NotImplementedError


@activity.defn
async def load_subject(params: StepInput) -> StepResult:
    raise NotImplementedError


@activity.defn
async def check_policy(params: StepInput) -> StepResult:
    raise NotImplementedError


@activity.defn
async def charge_budget(params: StepInput) -> StepResult:
    """Charges the budget and reserves money. Run again in the same execution, it only reserves.

    `params.turn` counts the tries from 1. An earlier release's workflow passes 0, and is never told to wait.
    """
    raise NotImplementedError


@activity.defn
async def judge_turn(params: StepInput) -> StepResult:
    raise NotImplementedError


@activity.defn
async def run_tool(params: StepInput) -> StepResult:
    raise NotImplementedError


@activity.defn
async def open_approvals(calls: GatedCalls) -> ApprovalStatus:
    raise NotImplementedError


@activity.defn
async def read_approvals(calls: GatedCalls) -> ApprovalStatus:
    raise NotImplementedError


@activity.defn
async def record_outcome(params: OutcomeInput) -> State:
    raise NotImplementedError
