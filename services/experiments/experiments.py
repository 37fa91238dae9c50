"""Reading experiments: their progress, their scores and their answers."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, JsonValue

from engine.access import Caller
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.experiments.answers import AnswerStage, Crash
from engine.experiments.experiment import (
    FAILURE_REASON,
    Experiment,
    ExperimentKey,
    ExperimentState,
    PinnedEvaluator,
)
from engine.experiments.gate import Gate
from engine.experiments.scorecard import Scorecard
from engine.experiments.turns import ItemTurn
from engine.validation import OMIT_IF_EMPTY
from services.context import Context
from services.experiments import datasets
from services.experiments.datasets import DatasetVersionView
from services.paging import Page, Paging, Serial
from services.problems import Problem, not_found
from store.database import Connection
from store.evaluations import batches
from store.evaluators import evaluators
from store.experiments import answers, experiments, scorecards
from store.sampling import backlog, flow


class Progress(BaseModel):
    """The first seven count answers, and the last three judges' evaluations."""

    expected: int
    answered: int
    waiting: int
    ended: int
    resumable: int
    """Those among the ended that a resume would have a judge try again."""
    crashed: int
    untraced: int
    running: int
    awaiting_approval: int
    queued: int
    """They wait for their turn, for another try, or for a hold on the model to end."""


class ExperimentView(BaseModel):
    experiment_id: str
    state: ExperimentState
    dataset: DatasetVersionView
    evaluators: tuple[PinnedEvaluator, ...]
    simulator: PinnedEvaluator | None
    repetitions: int
    closed: bool
    """Its runner has said that no more answers will come."""
    keep_outputs: bool
    batch: bool
    shuffle_seed: str | None
    """Set if it may stop early. A runner then asks the items in the order of SHA-256 of `SEED/ITEM_ID`."""
    stopped_early: bool
    trace_wait_seconds: float
    gate: Gate | None
    baseline_name: str | None
    """What it was run against. Unless `baseline_is_file`, that is an experiment of this project."""
    baseline_is_file: bool
    is_baseline: bool
    """It is the one promoted for its dataset."""
    progress: Progress
    hold_reason: str | None
    """Why a judge cannot score the answers that are queued for it. Their outputs are kept meanwhile."""
    batch_status: str | None
    """With `batch`, what its running evaluations wait for at the provider."""
    failure_reason: str | None
    """Why its state is `failed`."""
    workflow_id: str
    created_at: datetime
    finished_at: datetime | None

    @property
    def stored_baseline(self) -> str | None:
        """Its baseline's name, if that is an experiment of this project."""
        return None if self.baseline_is_file else self.baseline_name


class AnswerView(BaseModel):
    item_id: str
    repetition: int
    subject_ref: str
    stage: AnswerStage
    crash: Crash | None
    run_id: str | None
    output: JsonValue
    turns: tuple[ItemTurn, ...] | None
    turn_run_ids: tuple[str | None, ...] | None
    erased: Annotated[bool, OMIT_IF_EMPTY] = False
    """Its item has been erased."""


async def find(ctx: Context, caller: Caller, experiment_id: str) -> Experiment:
    async with ctx.db.read() as conn:
        experiment = await experiments.get(conn, ExperimentKey(caller.project_id, experiment_id))
    if experiment is None:
        raise not_found("experiment", experiment_id, "`jurat experiments list` shows them.")
    return experiment


async def get(ctx: Context, caller: Caller, experiment_id: str) -> ExperimentView:
    return (await views_of(ctx, caller, [await find(ctx, caller, experiment_id)]))[0]


async def scorecard(ctx: Context, caller: Caller, experiment_id: str) -> Scorecard:
    return await scorecards.read(ctx.db, await find(ctx, caller, experiment_id))


async def answer_page(
    ctx: Context, caller: Caller, experiment_id: str, paging: Paging, outputs: bool = False
) -> Page[AnswerView]:
    """Lists an experiment's answers. `output` is null unless `outputs` is asked for."""
    experiment = await find(ctx, caller, experiment_id)
    if outputs:
        await datasets.require_readable(ctx, caller)
        require_outputs(experiment)
    async with ctx.db.read() as conn:
        rows = await answers.page(conn, experiment, paging.after(Serial) or 0, paging.fetch, outputs)
    kept, cursor = paging.cut(rows, lambda answer: answer.serial)
    return Page(items=[AnswerView.model_validate(a, from_attributes=True) for a in kept], next_cursor=cursor)


def require_outputs(experiment: Experiment) -> None:
    if not experiment.keep_outputs:
        detail = f"The outputs of {experiment.experiment_id} were not kept, or have expired."
        raise Problem(409, "outputs_not_kept", f"{detail} Run it again with --keep-outputs.")


async def views_of(ctx: Context, caller: Caller, found: Sequence[Experiment]) -> list[ExperimentView]:
    views = []
    async with ctx.db.read() as conn:
        stages = await answers.stages(conn, found)
        promoted = await experiments.promoted(conn, caller.project_id)
        for experiment in found:
            at = stages[experiment.serial]
            running, awaiting = [
                await answers.count_evaluations(conn, experiment, state) if at[AnswerStage.JUDGING] else 0
                for state in (State.RUNNING, State.AWAITING_APPROVAL)
            ]
            queued = await backlog.count_waiting(conn, experiment.backlogs) if at[AnswerStage.JUDGING] else {}
            progress = Progress(
                expected=experiment.expected_answers,
                answered=at.total(),
                waiting=at[AnswerStage.WAITING],
                ended=at[AnswerStage.ENDED] + at[AnswerStage.RESUMABLE] + at[AnswerStage.CRASHED],
                resumable=at[AnswerStage.RESUMABLE],
                crashed=at[AnswerStage.CRASHED],
                untraced=experiment.untraced,
                running=running,
                awaiting_approval=awaiting,
                queued=sum(queued.values()),
            )
            job = (experiment.project_id, Origin.EXPERIMENT, experiment.experiment_id)
            batch_status = await batches.describe_job(conn, *job) if experiment.batch and running else None
            own = {n: getattr(experiment, n) for n in ExperimentView.model_fields if hasattr(experiment, n)}
            views.append(
                ExperimentView(
                    **own | {"dataset": datasets.view_of(experiment.dataset)},
                    is_baseline=promoted.get(experiment.dataset.dataset_id) == experiment.experiment_id,
                    progress=progress,
                    batch_status=batch_status,
                    hold_reason=await _hold_reason(conn, experiment) if at[AnswerStage.JUDGING] else None,
                    failure_reason=FAILURE_REASON if experiment.state is ExperimentState.FAILED else None,
                    workflow_id=experiment.key.workflow_id,
                )
            )
    return views


async def _hold_reason(conn: Connection, experiment: Experiment) -> str | None:
    for each in experiment.evaluators:
        if await backlog.are_empty(conn, [experiment.backlog_of(each.evaluator_id)]):
            continue
        version = await evaluators.find_version(conn, experiment.project_id, each.evaluator_id, each.version)
        if version and (hold := (await flow.status_of(conn, version)).hold):
            return f"{version} is held. {hold.reason}"
    return None
