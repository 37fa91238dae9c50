"""Routes for datasets, their versions and their items."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from api.auth import Configurer, ContentReader, ReaderOrEvaluating
from api.dependencies import FILE_BODY, AppContext, Paged
from engine.access import Name, Scope
from engine.datasets.items import Item
from engine.evaluators.versions import Exact
from engine.files.records import MAX_FILE_BYTES, Format
from services.experiments import datasets
from services.experiments.datasets import DatasetVersionView, DatasetView, FromRuns, StoredDataset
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
async def add_runs(ctx: AppContext, caller: Configurer, dataset_id: Name, body: FromRuns) -> StoredDataset:
    """Makes a version of the dataset with items taken from runs. Also needs `content:read`."""
    return await datasets.add_runs(ctx, require(caller, Scope.CONTENT_READ), dataset_id, body)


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
    ctx: AppContext, caller: ContentReader, dataset_id: str, version: Exact, paging: Paged
) -> Page[Item]:
    return await datasets.items(ctx, caller, dataset_id, version, paging)
