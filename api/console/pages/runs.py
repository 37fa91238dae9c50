"""Pages that list and show runs, and start an evaluation of one."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Request, Response

from api.auth import Evaluating, Reader
from api.console import waterfall
from api.console.forms import Field, validate, version_ref
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from api.filters import FilteredRuns
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.kinds import EvaluatorKind
from services.evaluations import results, start
from services.evaluations.start import Evaluate
from services.evaluators import evaluators
from services.paging import Paging
from services.sampling import explain
from services.traces import runs

router = pages("/runs")

_ONLY_IN_EXPERIMENTS = (EvaluatorKind.OUTPUT_CHECK, EvaluatorKind.SIMULATED_USER)


@router.get("")
async def list_runs(
    request: Request, ctx: AppContext, caller: Reader, filters: FilteredRuns, paging: Paged, id: str = ""
) -> Response:
    if id.strip():
        return redirect(f"/runs/{quote(id.strip(), safe='')}")
    page = await runs.page(ctx, caller, filters, paging)
    scores = await results.scores_of_runs(ctx, caller, [run.run_id for run in page.items])
    return await render(request, "runs", page=page, scores=scores)


@router.get("/{run_id}")
async def show_run(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    run_id: str,
    step: str | None = None,
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    reading = await waterfall.read(ctx, caller, run_id)
    known = (await evaluators.page(ctx, caller, Paging(1000))).items
    return await render(
        request,
        "run",
        reading=reading,
        waterfall=reading.waterfall(page, step),
        chosen=step,
        step_names={each.span_id: each.tool_name or each.name for each in reading.steps},
        explained=await explain.explain(ctx, caller, run_id),
        evaluators=[each for each in known if each.kind not in _ONLY_IN_EXPERIMENTS],
    )


@router.post("/{run_id}/evaluate")
async def evaluate(ctx: AppContext, caller: Evaluating, run_id: str, evaluator: Field) -> Response:
    body = validate(
        Evaluate,
        evaluator=version_ref(evaluator),
        subject_kind=SubjectKind.RUN,
        subject_ref=run_id,
        refresh=True,
    )
    started = await start.evaluate(ctx, caller, body, waiting=False)
    page = f"/evaluations/{started.evaluation.evaluation_id}"
    return redirect(page, done=None if started.is_new else "reused")
