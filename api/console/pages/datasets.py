"""Pages that list datasets, show their versions and items, and delete one."""

from fastapi import Request, Response

from api.auth import Configurer, ContentReader, ReaderOrEvaluating
from api.console.forms import Field, catch_problem
from api.console.navigation import holds
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.validation import Invalid
from services.context import Context
from services.experiments import datasets, deletion, listing
from services.experiments.datasets import DatasetVersionView, DatasetView
from services.paging import Paging
from services.problems import Problem, not_found

router = pages("/datasets")

_EXPERIMENTS_SHOWN = 20


@router.get("")
async def list_datasets(
    request: Request, ctx: AppContext, caller: ReaderOrEvaluating, paging: Paged
) -> Response:
    return await render(request, "datasets", page=await datasets.page(ctx, caller, paging))


@router.get("/{name}")
async def show_dataset(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrEvaluating,
    name: str,
    paging: Paged,
    version: str = "",
    id: str = "",
) -> Response:
    """Lists a version's items. `name` may be written `orders@2`."""
    name, _, pinned = name.strip().partition("@")
    dataset, page = await datasets.get(ctx, caller, name), None
    shown = dataset.newest
    with catch_problem() as caught:
        shown = await _version(ctx, caller, dataset, version or pinned)
        page = await datasets.items(ctx, caller, name, shown.version, paging, id.strip())
    problem, withheld = caught.problem, None
    if problem and problem.code == "content_withheld":
        withheld, problem = problem.detail, None
    values = {"dataset": dataset, "version": shown, "page": page, "withheld": withheld}
    return await render(request, "dataset", problem, **values)


@router.get("/{name}/versions")
async def list_versions(
    request: Request, ctx: AppContext, caller: ReaderOrEvaluating, name: str, paging: Paged
) -> Response:
    dataset, page = await datasets.get(ctx, caller, name), await datasets.versions(ctx, caller, name, paging)
    return await render(request, "dataset_versions", dataset=dataset, page=page)


@router.get("/{name}/item")
async def show_item(
    request: Request, ctx: AppContext, caller: ContentReader, name: str, id: str, version: str = ""
) -> Response:
    """Shows one item. Its id is not in the path, because it may hold any character."""
    shown = await _version(ctx, caller, await datasets.get(ctx, caller, name), version)
    item_id, item, ran = id.strip(), None, []
    with catch_problem() as caught:
        item = (await datasets.items_named(ctx, caller, name, shown.version, [item_id])).get(item_id)
    if not (item or caught.problem):
        raise not_found("item", f"{item_id} in {name}@{shown.version}")
    if holds(caller, Scope.READ):
        newest = (await listing.page(ctx, caller, Paging(_EXPERIMENTS_SHOWN), name)).items
        ran = [each for each in newest if each.dataset.version == shown.version]
    withheld = caught.problem and caught.problem.detail
    values = {"version": shown, "item_id": item_id, "item": item, "withheld": withheld, "ran": ran}
    return await render(request, "dataset_item", None, **values)


@router.get("/{name}/delete")
async def confirm_deletion(request: Request, ctx: AppContext, caller: Configurer, name: str) -> Response:
    return await _render_deletion(request, ctx, caller, name)


@router.post("/{name}/delete")
async def delete(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    name: str,
    typed: Field = "",
    with_experiments: Field = "",
) -> Response:
    with catch_problem() as caught:
        if typed.strip() != name:
            raise Invalid("Name", f"Type {name} to delete it.")
        await deletion.delete_dataset(ctx, caller, name, bool(with_experiments))
        return redirect("/datasets", done="deleted")
    return await _render_deletion(request, ctx, caller, name, caught.problem, typed)


async def _render_deletion(
    request: Request, ctx: Context, caller: Caller, name: str, problem: Problem | None = None, typed: str = ""
) -> Response:
    dataset = await datasets.get(ctx, caller, name)
    ran = await listing.names_on(ctx, caller, name)
    return await render(request, "delete_dataset", problem, dataset=dataset, ran=ran, typed=typed)


async def _version(ctx: Context, caller: Caller, dataset: DatasetView, typed: str) -> DatasetVersionView:
    if not (typed := typed.strip()):
        return dataset.newest
    last = dataset.newest.version
    if not (typed.isdecimal() and len(typed) < 10 and 1 <= int(typed) <= last):
        raise Invalid("Version", f"Write a number from 1 to {last}.")
    return datasets.view_of(await datasets.find_version(ctx, caller, dataset.dataset_id, int(typed)))
