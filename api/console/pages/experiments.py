"""Pages that list, show, compare and promote experiments."""

import asyncio
from dataclasses import dataclass
from urllib.parse import quote

from fastapi import Request, Response

from api.auth import Configurer, Evaluating, ReaderOrEvaluating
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
from services.experiments import experiments, lifecycle, listing, reports
from services.experiments.experiments import ExperimentView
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


def other_baseline(experiment: ExperimentView, named: str) -> str | None:
    """The baseline that an address names, unless that is the experiment's own, or the experiment."""
    named = named.strip()
    return None if named in ("", experiment.stored_baseline, experiment.experiment_id) else named


@router.get("/experiments")
async def list_experiments(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    paging: Paged,
    dataset_id: str = "",
    scratch: bool = False,
) -> Response:
    dataset = dataset_id.strip() or None
    page = await listing.page(ctx, caller, paging, dataset, scratch)
    return await render(request, "experiments", page=page, dataset=dataset, scratch=scratch)


@router.get("/comparison")
async def compare(caller: ReaderOrEvaluating, candidate: str, baseline: str) -> Response:
    return redirect(f"/experiments/{quote(candidate.strip(), safe='')}", baseline=baseline)


@router.get("/experiments/{experiment_id}")
async def show_experiment(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    experiment_id: str,
    baseline: str = "",
    force: bool = False,
    group_by: str = "",
) -> Response:
    return await _render(request, ctx, caller, experiment_id, baseline, force, group_by.strip())


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    experiment_id: str,
    baseline: str = "",
    force: bool = False,
    group_by: str = "",
    not_promoted: Problem | None = None,
) -> Response:
    """Renders an experiment. A running one shows only progress, since a partial verdict would mislead."""
    experiment, report, against = await experiments.get(ctx, caller, experiment_id), None, None
    other = other_baseline(experiment, baseline)
    named = experiment_id if baseline.strip() == experiment_id else other  # The report has a note on that.
    with catch_problem() as caught:
        if name := other or experiment.stored_baseline:
            against = await experiments.get(ctx, caller, name)
        if experiment.state is not ExperimentState.RUNNING:
            report = await reports.report(ctx, caller, experiment_id, named, force, group_by)
    if caught.problem and group_by:
        with catch_problem():  # A grouping that is refused still leaves the report.
            report = await reports.report(ctx, caller, experiment_id, named, force)
    sides = await _sides(ctx, caller, report, against) if report else []
    usable = await listing.possible_baselines(ctx, caller, experiment.dataset.dataset_id)
    values = {
        "experiment": experiment,
        "report": report,
        "sides": sides,
        "worse": {
            each.item_id: each for side in sides if side.difference for each in side.difference.worse_items
        },
        "others": [each for each in usable if each != experiment_id],
        "against": against,
        "other": other,
        "force": force,
    }
    return await render(
        request, "experiment", not_promoted or caught.problem, promoting=bool(not_promoted), **values
    )


@router.post("/experiments/{experiment_id}/cancel")
async def cancel(ctx: AppContext, caller: Evaluating, experiment_id: str) -> Response:
    await lifecycle.cancel(ctx, caller, experiment_id)
    return redirect(f"/experiments/{experiment_id}")


@router.post("/experiments/{experiment_id}/resume")
async def resume(ctx: AppContext, caller: Evaluating, experiment_id: str) -> Response:
    await lifecycle.resume(ctx, caller, experiment_id)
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


async def _sides(ctx: Context, caller: Caller, report: Report, baseline: ExperimentView | None) -> list[Side]:
    before = {}
    if baseline:
        card = await experiments.scorecard(ctx, caller, baseline.experiment_id)
        before = {each.digest: each for each in await asyncio.to_thread(summarise, card)}
    changes = {each.evaluator: each for each in report.comparison.differences} if report.comparison else {}
    sides = [Side(each, before.get(each.digest), changes.get(each.evaluator)) for each in report.summaries]
    return sorted(sides, key=lambda side: side.rank)
