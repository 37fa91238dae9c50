"""The queue in front of models and users' functions.

An execution that calls one holds a *ticket* while it waits for its turn or has it. It gives the ticket up
when it ends, stops for approval or goes into a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum

from engine.evaluations.evaluation import Evaluation
from engine.evaluators.versions import Version

FUNCTIONS = "(functions)"
"""Stands for the profile of users' functions, which take model slots too. No profile can have this name."""


class Rank(IntEnum):
    """A lower one goes first."""

    RESUMED = 0
    CALLER = 1
    DETACHED = 2
    """On demand, but nobody holds a request open for it."""
    BULK = 3


class Stage(StrEnum):
    QUEUED = "queued"
    """It waits for a slot, or for its profile's pace."""
    STARTING = "starting"
    """It has a slot, and has yet to be charged. These steps take most of its processor time."""
    RUNNING = "running"
    NO_MONEY = "no_money"
    ON_HOLD = "on_hold"


HAS_SLOT = (Stage.STARTING, Stage.RUNNING)
SET_ASIDE = (Stage.NO_MONEY, Stage.ON_HOLD)
"""These hold no slot, and go back in the queue once their obstacle has gone."""


class Wait(StrEnum):
    """What a running evaluation waits for."""

    CAPACITY = "capacity"
    RATE_LIMIT = "rate_limit"
    MONEY = "money"
    HOLD = "hold"

    @property
    def reason(self) -> str:
        return {
            Wait.CAPACITY: "It is queued, behind other evaluations that call a model or a function.",
            Wait.RATE_LIMIT: "It is queued, because its model profile is paced to what the provider takes.",
            Wait.MONEY: "It waits for money that running evaluations have reserved.",
            Wait.HOLD: "It waits for the hold on its model or version to be lifted.",
        }[self]


def wait_of(stage: Stage, is_paced: bool) -> Wait | None:
    if stage is Stage.QUEUED:
        return Wait.RATE_LIMIT if is_paced else Wait.CAPACITY
    return {Stage.NO_MONEY: Wait.MONEY, Stage.ON_HOLD: Wait.HOLD}.get(stage)


@dataclass(frozen=True, slots=True)
class Ticket:
    workflow_id: str
    evaluation_id: str
    project_id: str
    evaluator_id: str
    version: int
    profile: str
    is_bulk: bool
    rank: int
    since: datetime
    """Its place among those of its rank."""
    has_workflow: bool
    """False until its workflow is started. A queue of such rows costs Temporal nothing."""
    stage: Stage = Stage.QUEUED
    admitted_at: datetime | None = None
    wanted_nanos: int = 0
    """What it was about to reserve when it was set aside, until it has reserved that."""


def ticket_for(evaluation: Evaluation, version: Version, rank: Rank, has_workflow: bool) -> Ticket:
    return Ticket(
        evaluation.workflow_id,
        evaluation.evaluation_id,
        evaluation.project_id,
        evaluation.evaluator_id,
        evaluation.version,
        version.judge.model_profile if version.config.uses_model else FUNCTIONS,
        evaluation.origin.is_bulk,
        rank,
        evaluation.started_at,
        has_workflow,
    )


def admitted_stage(profile: str) -> Stage:
    """A function is never charged, so it is running as soon as it has a slot."""
    return Stage.RUNNING if profile == FUNCTIONS else Stage.STARTING


def nanos_wanted(waiters: Sequence[Ticket], project_id: str) -> tuple[int, int]:
    """Adds up what these want of their organisation's money, and of one project's."""
    own = sum(each.wanted_nanos for each in waiters if each.project_id == project_id)
    return sum(each.wanted_nanos for each in waiters), own
