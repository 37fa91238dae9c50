"""The activities of experiments, backfills, batches and jobs. Payloads enter history, so hold no content."""

from dataclasses import dataclass

from temporalio import activity

from engine.evaluations.identity import EvaluationInput
from engine.experiments.experiment import ExperimentKey, ExperimentState
from engine.jobs.job import JobState
from engine.sampling.backfills import BackfillState


@dataclass(frozen=True)
class AdvanceInput:
    key: ExperimentKey
    quiet_visits: int
    """How many calls in a row have found nothing to do."""


@dataclass(frozen=True)
class AdvanceResult:
    state: ExperimentState
    scored: int = 0
    """How many answers this call took up."""
    judges: tuple[EvaluationInput, ...] = ()
    pause_seconds: float = 0


@activity.defn
async def advance_experiment(params: AdvanceInput) -> AdvanceResult:
    """Scores a page of answers with the free evaluators, and claims evaluations for the judges."""
    raise NotImplementedError


@activity.defn
async def cancel_experiment(key: ExperimentKey) -> None:
    raise NotImplementedError


@activity.defn
async def advance_backfill(backfill_id: str) -> BackfillState:
    """Scores a few pages of runs, or starts a judge's evaluations for a few minutes."""
    raise NotImplementedError


@activity.defn
async def cancel_backfill(backfill_id: str) -> None:
    raise NotImplementedError


@activity.defn
async def advance_job(job_id: str) -> JobState:
    """Asks the job's model and tries its draft, for a few minutes."""
    raise NotImplementedError


@activity.defn
async def cancel_job(job_id: str) -> None:
    raise NotImplementedError


@activity.defn
async def advance_batch(batch_id: str) -> float | None:
    """Takes a batch's next step. Returns the seconds to wait before the one after, or None at the end."""
    raise NotImplementedError
