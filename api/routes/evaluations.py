"""Routes that start, cancel and read evaluations, and list and export their results."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Header, Response
from pydantic import BaseModel

from api.auth import Evaluating, Reader, ReaderOrEvaluating
from api.dependencies import AppContext, Paged
from api.filters import FilteredEvaluations, version_number
from api.unscored import problem_for
from engine.evaluations.outcomes import Scored, State
from engine.evaluators.versions import Exact
from engine.validation import OMIT_IF_EMPTY
from services.evaluations import cancel, history, results, start
from services.evaluations.results import EvaluationView, ResultView
from services.monitoring import exports
from services.paging import Page, TimeParameter
from services.problems import Problem
from store.monitoring.exports import ExportFilter

router = APIRouter(prefix="/api/v1/evaluation", tags=["evaluations"])


class Evaluated(BaseModel):
    already_evaluated: bool
    result: ResultView | None


class EvaluationAccepted(BaseModel):
    evaluation_id: str
    state: State
    due_at: Annotated[datetime | None, OMIT_IF_EMPTY] = None


@router.post("/evaluate", responses={202: {"model": EvaluationAccepted}})
async def evaluate(
    ctx: AppContext,
    caller: Evaluating,
    body: start.Evaluate,
    response: Response,
    prefer: Annotated[str, Header()] = "",
) -> Evaluated | EvaluationAccepted:
    """Scores a subject. It waits, unless there is a `delay`, `Prefer: respond-async` or an approval."""
    started = await start.evaluate(ctx, caller, body, waiting="respond-async" not in prefer.lower())
    evaluation = started.evaluation
    if isinstance(evaluation.outcome, Scored):
        result = (await results.view(ctx, caller, evaluation)).result
        return Evaluated(already_evaluated=not started.is_new, result=result)
    if evaluation.outcome is not None:
        raise problem_for(evaluation.outcome, evaluation.evaluation_id)
    location = {"Location": f"{router.prefix}/evaluations/{evaluation.evaluation_id}"}
    if evaluation.state is State.RUNNING and not started.is_new:
        wait = "It is in a batch, which may take hours." if evaluation.batched else "Retry shortly."
        detail = f"This version is already evaluating this subject. {wait}"
        headers = {**location, "Retry-After": "1"}
        raise Problem(409, "already_running", detail, headers, evaluation_id=evaluation.evaluation_id)
    response.status_code = 202
    response.headers.update(location)
    return EvaluationAccepted(
        evaluation_id=evaluation.evaluation_id, state=evaluation.state, due_at=evaluation.due_at
    )


@router.get("/evaluations")
async def list_evaluations(
    ctx: AppContext, caller: Reader, filters: FilteredEvaluations, paging: Paged, state: State | None = None
) -> Page[EvaluationView]:
    return await results.page(ctx, caller, replace(filters, state=state), paging)


@router.get("/evaluations/{evaluation_id}")
async def get_evaluation(ctx: AppContext, caller: ReaderOrEvaluating, evaluation_id: str) -> EvaluationView:
    return await results.get(ctx, caller, evaluation_id)


@router.post("/evaluations/{evaluation_id}/cancel", responses={202: {"model": EvaluationView}})
async def cancel_evaluation(
    ctx: AppContext, caller: Evaluating, evaluation_id: str, response: Response
) -> EvaluationView:
    """Cancels it. A 202 means that it will call no model or tool again, but has not ended yet."""
    evaluation = await cancel.cancel_one(ctx, caller, evaluation_id)
    response.status_code = 202 if evaluation.unfinished else 200
    return await results.view(ctx, caller, evaluation)


@router.get("/results")
async def list_results(
    ctx: AppContext, caller: Reader, filters: FilteredEvaluations, paging: Paged
) -> Page[ResultView]:
    found = await results.page(ctx, caller, replace(filters, state=State.SCORED), paging)
    return Page(items=[item.result for item in found.items if item.result], next_cursor=found.next_cursor)


@router.get("/evaluations/{evaluation_id}/history")
async def get_history(ctx: AppContext, caller: Reader, evaluation_id: str) -> history.History:
    """Lists each execution's activities, attempts and waits, from Temporal. It holds no content."""
    return await history.get(ctx, caller, evaluation_id)


@router.get("/results/export")
async def export_results(
    ctx: AppContext,
    caller: Reader,
    paging: Paged,
    evaluator_id: str | None = None,
    version: Exact | None = None,
    since: TimeParameter | None = None,
    explanations: bool = False,
) -> exports.ExportPage:
    """Returns every outcome after `cursor`. Passing the last `cursor` back skips and repeats nothing."""
    filters = ExportFilter(evaluator_id, await version_number(ctx, caller, evaluator_id, version), since)
    return await exports.page(ctx, caller, filters, paging, explanations)
