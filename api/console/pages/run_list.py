"""The page that lists runs: filtered, sorted by a score, or found by their id."""

from dataclasses import replace
from typing import Literal

from fastapi import Request, Response

from api.auth import Reader
from api.console import run_ids
from api.console.filtering import filtered_pages
from api.console.forms import catch_problem
from api.console.navigation import holds
from api.console.rendering import redirect, render
from api.console.routing import Paged
from api.dependencies import AppContext
from api.filters import FilteredRuns
from engine.access import Scope
from engine.evaluations.subjects import SubjectKind
from engine.scores.conditions import show_condition
from engine.validation import Invalid
from services.evaluations import results
from services.problems import Problem
from services.scores import names, outside
from services.traces import questions, runs


async def _show(request: Request, problem: Problem | None, **values: object) -> Response:
    score_names = await names.of_runs(request.app.state.context, request.state.caller)
    return await render(request, "runs", problem, score_names=score_names, **{"page": None} | values)


router = filtered_pages("/runs", _show)


@router.get("")
async def list_runs(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    filters: FilteredRuns,
    paging: Paged,
    id: str = "",
    score: str = "",
    value: str = "",
    order: Literal["lowest", "highest"] | None = None,
) -> Response:
    if id:
        filters = replace(filters, id_prefix=run_ids.prefix_of(id, "id"))
        if len(found := await run_ids.first_two(ctx, caller, filters.id_prefix or "")) == 1:
            return redirect(f"/runs/{found[0]}")
    if (value or order) and not score:
        raise Invalid("score", "Choose the score to filter or sort by.")
    if value:
        pairs = [*request.query_params.getlist("where"), show_condition(score, value.removeprefix("="))]
        try:
            filters = replace(filters, where=await runs.parse_where(ctx, caller, pairs))
        except Invalid as error:  # The other pairs have passed already.
            raise Invalid("value", error.reason) from None
    # A score that is chosen with no value and no order would otherwise change nothing.
    order = order or (None if value or not score else "lowest")
    sort = order and ("-" if order == "highest" else "") + score
    page = await runs.page(ctx, caller, filters, paging, sort)
    listed, asked = [run.run_id for run in page.items], None
    with catch_problem() as refused:
        if listed and holds(caller, Scope.CONTENT_READ):
            asked = await questions.of_runs(ctx, caller, listed)
    return await _show(
        request,
        None,
        page=page,
        order=order,
        asked=asked,
        withheld=refused.problem.detail if refused.problem else asked and asked.withheld,
        evaluations=await results.current_of(ctx, caller, SubjectKind.RUN, listed),
        scores=await outside.current_of(ctx, caller, SubjectKind.RUN, listed),
    )
