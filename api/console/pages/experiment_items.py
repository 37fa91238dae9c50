"""Pages that list an experiment's items with their scores, and show the answers to one."""

from fastapi import Request, Response

from api.auth import Reader, ReaderOrEvaluating
from api.console.forms import catch_problem
from api.console.pages.experiments import other_baseline
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.experiments.item_scores import ItemFilter, Mark
from engine.validation import Invalid
from services.experiments import datasets, experiments, item_answers, item_scores, settings

router = pages("/experiments/{experiment_id}")

_MARKS = {
    Mark.WORSE: "Got worse",
    Mark.BETTER: "Got better",
    Mark.FAILING: "Failing",
    Mark.UNSCORED: "Not scored",
    Mark.CRASHED: "Crashed",
    Mark.GATE_FAILING: "Failing, behind the gate's verdict",
    Mark.FLAKY: "Flaky, by the gate",
    Mark.ADDED: "Added since the baseline",
    Mark.CHANGED: "Changed since the baseline",
}
_PAIRWISE_MARKS = {
    Mark.WIN: "Won a pair",
    Mark.LOSS: "Lost a pair",
    Mark.TIE: "Tied a pair",
    Mark.ORDER_DEPENDENT: "Had an order-dependent pick",
}


@router.get("/items")
async def list_items(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    experiment_id: str,
    paging: Paged,
    mark: str = "",
    evaluator_id: str = "",
    tag: str = "",
    baseline: str = "",
    force: bool = False,
) -> Response:
    experiment, page, shown = await experiments.get(ctx, caller, experiment_id), None, {}
    other, dataset = other_baseline(experiment, baseline), experiment.dataset
    marks = _MARKS | (_PAIRWISE_MARKS if any(each.pairwise for each in experiment.evaluators) else {})
    evaluator = evaluator_id.strip().partition("@")[0]
    with catch_problem() as caught:
        if mark and mark not in marks:
            raise Invalid("Show", "Choose one from the list.")
        wanted = ItemFilter(Mark(mark) if mark else None, evaluator or None, tag.strip() or None)
        page = await item_scores.page(ctx, caller, experiment_id, wanted, paging, other, force)
        with catch_problem():  # Whoever may not read the items still gets their scores.
            ids = [each.item_id for each in page.items]
            shown = await datasets.items_named(ctx, caller, dataset.dataset_id, dataset.version, ids)
    values = {"page": page, "shown": shown, "marks": marks, "evaluator": evaluator, "other": other}
    return await render(request, "experiment_items", caught.problem, experiment=experiment, **values)


@router.get("/item")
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
    sides = [await item_answers.get(ctx, caller, name, item.strip()) for name, item in wanted if name]
    project_keeps = (await settings.get(ctx, caller)).keep_outputs
    return await render(request, "item", sides=sides, project_keeps=project_keeps)
