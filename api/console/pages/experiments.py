"""Pages that list, show, compare and promote experiments."""

import asyncio
from dataclasses import dataclass
from urllib.parse import quote

from fastapi import Request, Response

from api.auth import Configurer, Evaluating, Reader, ReaderOrEvaluating
from api.console.forms import catch_problem
from api.console.navigation import holds
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.experiments.comparison import Difference
from engine.experiments.experiment import ExperimentState
from engine.experiments.report import Report, Summary, summarise
from services.context import Context
from services.experiments import experiments, item_answers, lifecycle, reports
from services.paging import Paging
from services.problems import Problem

router = pages()

_WORST_FIRST = ("worse", "unclear", "better")


@dataclass(frozen=True)
class Side:
    """One evaluator's scores in the candidate, and beside them the baseline's."""

    candidate: Summary
    baseline: Summary | None
    difference: Difference | None

    @property
    def rank(self) -> tuple[int, int]:
        if self.difference is None:
            return len(_WORST_FIRST), 0
        return _WORST_FIRST.index(self.difference.change), -len(self.difference.worse_items)


@router.get("/experiments")
async def list_experiments(
    request: Request, ctx: AppContext, caller: ReaderOrEvaluating, paging: Paged
) -> Response:
    return await render(request, "experiments", page=await experiments.page(ctx, caller, paging))


@router.get("/comparison")
async def compare(caller: ReaderOrEvaluating, candidate: str, baseline: str) -> Response:
    return redirect(f"/experiments/{quote(candidate, safe='')}", baseline=baseline)


@router.get("/experiments/{experiment_id}")
async def show_experiment(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    experiment_id: str,
    baseline: str | None = None,
    force: bool = False,
) -> Response:
    return await _render(request, ctx, caller, experiment_id, baseline, force)


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    experiment_id: str,
    baseline: str | None = None,
    force: bool = False,
    not_promoted: Problem | None = None,
) -> Response:
    """Renders an experiment. A running one shows only progress, since a partial verdict would mislead."""
    experiment, report, sides = await experiments.get(ctx, caller, experiment_id), None, []
    stored = baseline or (None if experiment.baseline_is_file else experiment.baseline_name)
    with catch_problem() as caught:
        if experiment.state is not ExperimentState.RUNNING:
            report = await reports.report(ctx, caller, experiment_id, baseline, force)
            sides = await _sides(ctx, caller, report, stored)
    same_dataset = (await experiments.page(ctx, caller, Paging(), experiment.dataset.dataset_id)).items
    others = [each.experiment_id for each in same_dataset if each.experiment_id != experiment_id]
    values = {
        "experiment": experiment,
        "report": report,
        "sides": sides,
        "worse": {
            each.item_id: each for side in sides if side.difference for each in side.difference.worse_items
        },
        "others": others,
        "baseline": stored,
    }
    return await render(
        request, "experiment", not_promoted or caught.problem, promoting=bool(not_promoted), **values
    )


@router.get("/experiments/{experiment_id}/item")
async def show_item(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    experiment_id: str,
    id: str,
    baseline: str | None = None,
    baseline_item: str | None = None,
) -> Response:
    """Shows one item's answers. Its id is not in the path, because it may hold any character."""
    wanted = ((baseline, baseline_item or id), (experiment_id, id))
    sides = [await item_answers.get(ctx, caller, name, item_id) for name, item_id in wanted if name]
    return await render(request, "item", sides=sides)


@router.post("/experiments/{experiment_id}/cancel")
async def cancel(ctx: AppContext, caller: Evaluating, experiment_id: str) -> Response:
    await lifecycle.cancel(ctx, caller, experiment_id)
    return redirect(f"/experiments/{experiment_id}")


@router.post("/experiments/{experiment_id}/promote")
async def promote(
    request: Request, ctx: AppContext, caller: Configurer, experiment_id: str, force: bool = False
) -> Response:
    try:
        await reports.promote(ctx, caller, experiment_id, force)
    except Problem as problem:
        if problem.code != "baseline_incomplete" or not holds(caller, Scope.READ):
            raise
        return await _render(request, ctx, caller, experiment_id, not_promoted=problem)
    return redirect(f"/experiments/{experiment_id}", done="promoted")


async def _sides(ctx: Context, caller: Caller, report: Report, baseline_id: str | None) -> list[Side]:
    before = {}
    if baseline_id:
        card = await experiments.scorecard(ctx, caller, baseline_id)
        before = {each.digest: each for each in await asyncio.to_thread(summarise, card)}
    changes = {each.evaluator: each for each in report.comparison.differences} if report.comparison else {}
    sides = [Side(each, before.get(each.digest), changes.get(each.evaluator)) for each in report.summaries]
    return sorted(sides, key=lambda side: side.rank)
