"""The page of one run, and starting an evaluation of it."""

import re
from typing import Annotated

from fastapi import Query, Request, Response

from api.auth import Evaluating, Reader
from api.console import waterfall
from api.console.forms import Field, validate, version_ref
from api.console.rendering import redirect, render
from api.console.routing import pages
from api.dependencies import AppContext
from engine.evaluations.subjects import SubjectKind
from services.evaluations import start
from services.evaluations.start import Evaluate
from services.evaluators import evaluators
from services.paging import Paging
from services.sampling import explain
from services.scores.names import ONLY_IN_EXPERIMENTS

router = pages("/runs")


@router.get("/{run_id}")
async def show_run(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    run_id: str,
    step: str | None = None,
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    if re.fullmatch("[0-9a-fA-F]{4,31}", run_id):
        return redirect("/runs", id=run_id)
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
        evaluators=[each for each in known if each.kind not in ONLY_IN_EXPERIMENTS],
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
