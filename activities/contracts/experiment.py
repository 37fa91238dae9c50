"""The steps of an experiment. Every payload here enters Temporal's history, so none may name an item."""

from dataclasses import dataclass

from temporalio import activity

from engine.evaluations.identity import Ticket
from engine.experiments.experiment import ExperimentKey, ExperimentState


@dataclass(frozen=True)
class Visit:
    key: ExperimentKey
    quiet_visits: int
    """How many in a row have found nothing to do."""


@dataclass(frozen=True)
class Advance:
    state: ExperimentState
    scored: int = 0
    """How many answers this step took up."""
    judges: tuple[Ticket, ...] = ()
    pause_seconds: float = 0


@activity.defn
async def advance_experiment(visit: Visit) -> Advance:
    """Score a page of answers with the free evaluators, and claim an evaluation of each for every judge."""
    raise NotImplementedError


@activity.defn
async def cancel_experiment(key: ExperimentKey) -> None:
    raise NotImplementedError
