"""Pages that list, show and cancel evaluations."""

from dataclasses import replace

from fastapi import Request, Response
from starlette.datastructures import QueryParams

from api.auth import Evaluating, Reader, ReaderOrEvaluating
from api.console import run_ids
from api.console.filtering import filtered_pages
from api.console.forms import catch_problem
from api.console.navigation import holds
from api.console.rendering import redirect, render
from api.console.routing import Paged
from api.dependencies import AppContext
from api.filters import FilteredEvaluations
from api.problems import as_problem
from clients.temporal import TemporalUnavailable
from engine.access import Scope
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Label, State
from engine.evaluations.subjects import SubjectKind
from services.evaluations import approvals, history, results
from services.evaluations.cancel import cancel_one
from services.experiments.run_selection import MAX_RUNS
from services.paging import Paging
from services.problems import Problem
from services.traces import runs

_KINDS = [kind for kind in SubjectKind if kind is not SubjectKind.TURN]
_CHOICES = {"states": list(State), "origins": list(Origin), "kinds": _KINDS}
_DATASET_FILTERS = {
    **{name: name for name in ("evaluator_id", "version", "label", "where", "since", "until")},
    "arrived_since": "since",
    "arrived_until": "until",
}
"""This list's filters, and their names in the form that adds to a dataset."""


async def _show_form(request: Request, problem: Problem) -> Response:
    return await render(request, "evaluations", problem, page=None, **_CHOICES)


router = filtered_pages("/evaluations", _show_form)


@router.get("")
async def list_evaluations(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    filters: FilteredEvaluations,
    paging: Paged,
    state: State | None = None,
) -> Response:
    if filters.run_id:
        filters = replace(filters, run_id=await run_ids.only_one(ctx, caller, filters.run_id, "run_id"))
    page = await results.page(ctx, caller, replace(filters, state=state), paging)
    failures = _as_dataset_filter(request.query_params)
    return await render(request, "evaluations", None, page=page, failures=failures, **_CHOICES)


@router.get("/{evaluation_id}")
async def show_evaluation(
    request: Request, ctx: AppContext, caller: ReaderOrEvaluating, evaluation_id: str
) -> Response:
    evaluation = await results.get(ctx, caller, evaluation_id)
    calls, steps, timeline, no_timeline = [], {}, None, "The history takes the `read` scope."
    if holds(caller, Scope.READ, Scope.APPROVE):
        calls = (await approvals.page(ctx, caller, None, evaluation_id, Paging())).items
    if holds(caller, Scope.READ):
        try:
            timeline = await history.get(ctx, caller, evaluation_id)
        except TemporalUnavailable as error:
            no_timeline = as_problem(error).detail
        if evaluation.run_id and evaluation.result and evaluation.result.evidence:
            # A result outlives its run.
            with catch_problem():
                steps = {s.span_id: s for s in (await runs.detail(ctx, caller, evaluation.run_id)).steps}
    values = {"calls": calls, "steps": steps, "history": timeline, "no_history": no_timeline}
    return await render(request, "evaluation", None, evaluation=evaluation, **values)


@router.post("/{evaluation_id}/cancel")
async def cancel(ctx: AppContext, caller: Evaluating, evaluation_id: str) -> Response:
    evaluation = await cancel_one(ctx, caller, evaluation_id)
    return redirect(f"/evaluations/{evaluation.evaluation_id}")


def _as_dataset_filter(query: QueryParams) -> list[tuple[str, object]] | None:
    """For a list of an evaluator's failures, the query that adds them to a dataset, if its filters allow."""
    narrower = query.keys() - _DATASET_FILTERS.keys() - {"cursor", "counted", "state", "subject_kind"}
    if narrower or "evaluator_id" not in query or query.get("label") != Label.FAIL:
        return None
    given = [
        (_DATASET_FILTERS[name], value) for name, value in query.multi_items() if name in _DATASET_FILTERS
    ]
    return [*given, ("limit", MAX_RUNS)]
