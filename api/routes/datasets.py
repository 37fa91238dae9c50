"""Routes for datasets, their versions and their items."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from api.auth import Configurer, ContentReader, ReaderOrEvaluating
from api.dependencies import FILE_BODY, AppContext, Paged
from engine.access import Name, Scope
from engine.evaluators.versions import Exact
from engine.files.records import MAX_FILE_BYTES, Format
from services.experiments import datasets, deletion, run_items, scratch
from services.experiments.datasets import (
    AddedItems,
    DatasetVersionView,
    DatasetView,
    ItemView,
    NewItems,
    StoredDataset,
)
from services.experiments.run_items import AddedRuns, FromRuns, PreviewedRuns
from services.paging import Page
from services.problems import require

router = APIRouter(prefix="/api/v1/datasets", tags=["datasets"], max_body_size=MAX_FILE_BYTES)


@router.get("")
async def list_datasets(ctx: AppContext, caller: ReaderOrEvaluating, paging: Paged) -> Page[DatasetView]:
    return await datasets.page(ctx, caller, paging)


@router.get("/{dataset_id}")
async def get_dataset(ctx: AppContext, caller: ReaderOrEvaluating, dataset_id: str) -> DatasetView:
    return await datasets.get(ctx, caller, dataset_id)


@router.post("/{dataset_id}/versions", openapi_extra=FILE_BODY)
async def import_dataset(
    ctx: AppContext,
    caller: Configurer,
    request: Request,
    dataset_id: Name,
    format: Format = Format.JSONL,
    map: Annotated[list[str] | None, Query(max_length=200)] = None,
) -> StoredDataset:
    """Stores the file in the body as a version of the dataset. Each `map` is FIELD=COLUMN."""
    return await datasets.import_file(ctx, caller, dataset_id, await request.body(), format, map or ())


@router.post("/{dataset_id}/runs")
async def add_runs(ctx: AppContext, caller: Configurer, dataset_id: Name, body: FromRuns) -> AddedRuns:
    """Makes a version of the dataset with items taken from runs. Also needs `content:read`."""
    return await run_items.add_runs(ctx, require(caller, Scope.CONTENT_READ), dataset_id, body)


@router.post("/{dataset_id}/runs/preview")
async def preview_runs(
    ctx: AppContext, caller: Configurer, dataset_id: Name, body: FromRuns
) -> PreviewedRuns:
    """Gives the items that these runs would make, and stores nothing. Also needs `content:read`."""
    return await run_items.preview(ctx, require(caller, Scope.CONTENT_READ), dataset_id, body)


@router.post("/{dataset_id}/items")
async def add_items(ctx: AppContext, caller: Configurer, dataset_id: Name, body: NewItems) -> AddedItems:
    """Makes a version of the dataset with these items after those of its newest one."""
    return await datasets.add_items(ctx, caller, dataset_id, body)


@router.post("/scratch")
async def create_scratch_dataset(ctx: AppContext, caller: Configurer, body: NewItems) -> DatasetVersionView:
    """Stores items for up to a day, in a dataset that no list shows, so that an experiment can try them."""
    return await scratch.create(ctx, caller, body)


@router.post("/{dataset_id}/discard")
async def discard_scratch_dataset(ctx: AppContext, caller: Configurer, dataset_id: str) -> DatasetVersionView:
    """Cancels a scratch dataset's experiments, and erases the text of its items and of their runs."""
    return await scratch.discard(ctx, caller, dataset_id)


@router.get("/{dataset_id}/versions")
async def list_dataset_versions(
    ctx: AppContext, caller: ReaderOrEvaluating, dataset_id: str, paging: Paged
) -> Page[DatasetVersionView]:
    return await datasets.versions(ctx, caller, dataset_id, paging)


@router.get("/{dataset_id}/versions/{version}")
async def get_dataset_version(
    ctx: AppContext, caller: ReaderOrEvaluating, dataset_id: str, version: Exact
) -> DatasetVersionView:
    return datasets.view_of(await datasets.find_version(ctx, caller, dataset_id, version))


@router.get("/{dataset_id}/versions/{version}/items")
async def list_items(
    ctx: AppContext,
    caller: ContentReader,
    dataset_id: str,
    version: Exact,
    paging: Paged,
    id_contains: str = "",
) -> Page[ItemView]:
    return await datasets.items(ctx, caller, dataset_id, version, paging, id_contains)


@router.delete("/{dataset_id}")
async def delete_dataset(
    ctx: AppContext, caller: Configurer, dataset_id: str, with_experiments: bool = False
) -> deletion.DeletedDataset:
    """Deletes every version for good. If experiments ran on it, `with_experiments` must delete those too."""
    return await deletion.delete_dataset(ctx, caller, dataset_id, with_experiments)
