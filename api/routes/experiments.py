"""Routes that run experiments and report on them."""

from typing import Annotated

from fastapi import APIRouter, Query

from api.auth import Configurer, Evaluating, ReaderOrEvaluating
from api.dependencies import AppContext, Paged
from engine.access import Scope
from engine.experiments.item_scores import ItemFilter, Mark
from engine.experiments.report import Report
from engine.experiments.scorecard import Scorecard
from services.experiments import (
    deletion,
    experiments,
    item_scores,
    lifecycle,
    listing,
    reports,
    results,
    runner,
)
from services.experiments.create import NewExperiment, create
from services.experiments.experiments import AnswerView, ExperimentView
from services.experiments.listing import ListedExperiment
from services.experiments.runner import Answers, AnswersAccepted, TargetKey, TraceParents
from services.paging import Page
from services.problems import require

router = APIRouter(prefix="/api/v1/experiments", tags=["experiments"], max_body_size=64 << 20)


@router.post("")
async def create_experiment(ctx: AppContext, caller: Evaluating, body: NewExperiment) -> ExperimentView:
    return await create(ctx, caller, body)


@router.get("")
async def list_experiments(
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    paging: Paged,
    dataset_id: str | None = None,
    scratch: bool = True,
) -> Page[ListedExperiment]:
    """Lists experiments, newest first. `scratch=false` leaves out those that only verified cases."""
    return await listing.page(ctx, caller, paging, dataset_id, scratch)


@router.get("/{experiment_id}")
async def get_experiment(ctx: AppContext, caller: ReaderOrEvaluating, experiment_id: str) -> ExperimentView:
    return await experiments.get(ctx, caller, experiment_id)


@router.post("/{experiment_id}/traceparents")
async def announce_traces(
    ctx: AppContext, caller: Evaluating, experiment_id: str, count: Annotated[int, Query(ge=1, le=200)] = 1
) -> TraceParents:
    """Issues `traceparent` values for the agent's next calls, so that their runs are never sampled."""
    return await runner.issue_traceparents(ctx, caller, experiment_id, count)


@router.post("/{experiment_id}/target-key")
async def issue_target_key(ctx: AppContext, caller: Evaluating, experiment_id: str) -> TargetKey:
    """Issues a key that can only send traces, and ends with the experiment. Also needs `ingest`."""
    return await runner.issue_target_key(ctx, require(caller, Scope.INGEST), experiment_id)


@router.post("/{experiment_id}/answers")
async def add_answers(
    ctx: AppContext, caller: Evaluating, experiment_id: str, body: Answers
) -> AnswersAccepted:
    return await runner.add_answers(ctx, caller, experiment_id, body)


@router.get("/{experiment_id}/answers")
async def list_answers(
    ctx: AppContext, caller: ReaderOrEvaluating, experiment_id: str, paging: Paged, outputs: bool = False
) -> Page[AnswerView]:
    return await experiments.answer_page(ctx, caller, experiment_id, paging, outputs)


@router.post("/{experiment_id}/resume")
async def resume_experiment(ctx: AppContext, caller: Evaluating, experiment_id: str) -> ExperimentView:
    return await lifecycle.resume(ctx, caller, experiment_id)


@router.post("/{experiment_id}/cancel")
async def cancel_experiment(ctx: AppContext, caller: Evaluating, experiment_id: str) -> ExperimentView:
    return await lifecycle.cancel(ctx, caller, experiment_id)


@router.post("/{experiment_id}/promote")
async def promote_experiment(
    ctx: AppContext, caller: Configurer, experiment_id: str, force: bool = False
) -> ExperimentView:
    return await reports.promote(ctx, caller, experiment_id, force)


@router.get("/{experiment_id}/scorecard")
async def get_scorecard(ctx: AppContext, caller: ReaderOrEvaluating, experiment_id: str) -> Scorecard:
    return await experiments.scorecard(ctx, caller, experiment_id)


@router.get("/{experiment_id}/report")
async def get_report(
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    experiment_id: str,
    baseline: str | None = None,
    force: bool = False,
    group_by: str | None = None,
) -> Report:
    """Reports on an experiment. `group_by`, a name in the items' metadata, also needs `content:read`."""
    return await reports.report(ctx, caller, experiment_id, baseline, force, group_by)


@router.get("/{experiment_id}/items")
async def list_scored_items(
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    experiment_id: str,
    paging: Paged,
    mark: Mark | None = None,
    evaluator_id: str | None = None,
    tag: str | None = None,
    baseline: str | None = None,
    force: bool = False,
) -> item_scores.ScoredItems:
    """Lists the items with their scores and the baseline's, such as all that got worse."""
    wanted = ItemFilter(mark, evaluator_id, tag)
    return await item_scores.page(ctx, caller, experiment_id, wanted, paging, baseline, force)


@router.get("/{experiment_id}/result")
async def get_result(
    ctx: AppContext, caller: ReaderOrEvaluating, experiment_id: str
) -> results.RenderedResult:
    """Returns the report as data, text, Markdown and JUnit, and the scores as a baseline file."""
    return await results.rendered(ctx, caller, experiment_id)


@router.delete("/{experiment_id}")
async def delete_experiment(
    ctx: AppContext, caller: Configurer, experiment_id: str
) -> deletion.DeletedExperiment:
    """Deletes an experiment that has ended and is no baseline, and erases the traces of its target."""
    return await deletion.delete_experiment(ctx, caller, experiment_id)
