"""Writing and reading datasets. An item's text is `model_transcript` content; a version's facts are not."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, StrictBool, ValidationError

from engine.access import Caller
from engine.datasets.files import read_items
from engine.datasets.items import MAX_ITEMS, Item, digests_of
from engine.datasets.versions import DatasetVersion
from engine.files.problems import FileError, first_problem
from engine.files.records import Format
from engine.policy import Boundary, ContentKind
from engine.text import Text
from engine.traces.runs import Operation
from engine.validation import Invalid, Strict
from services.context import Context
from services.paging import Page, Paging, Serial, cursor_at
from services.problems import Problem, not_found
from services.tenancy import policy
from services.traces import runs
from store.experiments import datasets, experiments

_READ_PAGE = 1000
_Position = Annotated[int, Field(ge=0, le=MAX_ITEMS)]


class DatasetVersionView(BaseModel):
    dataset_id: str
    version: int
    digest: str
    metadata_digest: str | None
    """Two versions that differ only in their items' metadata have the same `digest`."""
    item_count: int
    created_at: datetime


class DatasetView(BaseModel):
    dataset_id: str
    newest: DatasetVersionView
    baseline: str | None
    """The experiment that was promoted for it."""


class StoredDataset(BaseModel):
    version: DatasetVersionView
    created: bool
    """False if a version already held these items."""
    ignored: list[str] = []
    """The file's further columns that had a value too large or too deeply nested to keep."""
    metadata: list[str] = []
    """The names in the metadata of the file's items."""
    read_as: dict[str, str] = {}
    """The column of each field that was read under another name."""
    suggested_map: list[str] = []
    """The `map` that would read the file as the tool that wrote it meant. It changes the digest."""


class FromRuns(Strict):
    run_ids: list[Annotated[str, Field(pattern=r"^[0-9a-fA-F]{32}$")]] = Field(min_length=1, max_length=1000)
    expect_recorded: StrictBool = False
    """Take each run's answer and tools as what is expected. Runs that went wrong should not."""
    tags: tuple[Annotated[Text, Field(min_length=1, max_length=200)], ...] = Field((), max_length=50)


async def import_file(
    ctx: Context,
    caller: Caller,
    dataset_id: str,
    data: bytes,
    file_format: Format,
    column_map: Sequence[str] = (),
) -> StoredDataset:
    """Stores a file's items as a version. The same items again, in any order or format, reuse it."""
    try:
        file = await asyncio.to_thread(read_items, data, file_format, column_map)
    except FileError as error:
        raise Problem(400, "unreadable_file", str(error)) from None
    digests = await asyncio.to_thread(digests_of, file.rows)
    async with ctx.db.write() as conn:
        await datasets.lock(conn, caller.project_id, dataset_id)
        known = await datasets.holding(conn, caller.project_id, dataset_id, digests)
        version = known or await datasets.add_version(conn, caller.project_id, dataset_id, digests, file.rows)
    return StoredDataset(
        version=view_of(version),
        created=not known,
        ignored=list(file.ignored),
        metadata=file.metadata_names,
        read_as=dict(file.read_as),
        suggested_map=list(file.suggested_map),
    )


async def add_runs(ctx: Context, caller: Caller, dataset_id: str, body: FromRuns) -> StoredDataset:
    """Adds a version with the newest one's items, plus an item for each run that it lacks."""
    await require_readable(ctx, caller)
    run_ids = dict.fromkeys(run_id.lower() for run_id in body.run_ids)
    new_items = [await _item_of_run(ctx, caller, run_id, body) for run_id in run_ids]
    while True:
        async with ctx.db.read() as conn:
            base = await datasets.newest(conn, caller.project_id, dataset_id)
        kept = await all_items(ctx, base) if base else []
        taken = {item.id for item in kept}
        items = kept + [item for item in new_items if item.id not in taken]
        if base and len(items) == len(kept):
            return StoredDataset(version=view_of(base), created=False)
        if len(items) > MAX_ITEMS:
            raise Invalid("run_ids", f"A dataset holds at most {MAX_ITEMS:,} items. Start another.")
        digests = await asyncio.to_thread(digests_of, items)
        async with ctx.db.write() as conn:
            await datasets.lock(conn, caller.project_id, dataset_id)
            # Otherwise someone else has added a version, whose items must not be lost.
            if await datasets.newest(conn, caller.project_id, dataset_id) == base:
                version = await datasets.add_version(conn, caller.project_id, dataset_id, digests, items)
                return StoredDataset(version=view_of(version), created=True)


async def page(ctx: Context, caller: Caller, paging: Paging) -> Page[DatasetView]:
    async with ctx.db.read() as conn:
        rows = await datasets.newest_of_each(conn, caller.project_id, paging.after(str) or "", paging.fetch)
        promoted = await experiments.promoted(conn, caller.project_id)
    return paging.page([_dataset(row, promoted) for row in rows], lambda view: view.dataset_id)


async def get(ctx: Context, caller: Caller, dataset_id: str) -> DatasetView:
    async with ctx.db.read() as conn:
        newest = await datasets.newest(conn, caller.project_id, dataset_id)
        promoted = await experiments.promoted(conn, caller.project_id)
    if newest is None:
        raise not_found("dataset", dataset_id, "`jurat datasets list` shows them.")
    return _dataset(newest, promoted)


async def versions(ctx: Context, caller: Caller, dataset_id: str, paging: Paging) -> Page[DatasetVersionView]:
    await get(ctx, caller, dataset_id)
    async with ctx.db.read() as conn:
        after = paging.after(Serial) or 0
        rows = await datasets.list_versions(conn, caller.project_id, dataset_id, after, paging.fetch)
    kept, cursor = paging.cut(rows, lambda version: version.key)
    return Page(items=[view_of(version) for version in kept], next_cursor=cursor)


async def find_version(ctx: Context, caller: Caller, dataset_id: str, exact: int | str) -> DatasetVersion:
    async with ctx.db.read() as conn:
        version = await datasets.find(conn, caller.project_id, dataset_id, exact)
    if version is None:
        hint = "`jurat datasets list` and `jurat datasets show` name those that exist."
        raise not_found("dataset version", f"{dataset_id}@{exact}", hint)
    return version


async def items(
    ctx: Context, caller: Caller, dataset_id: str, exact: int | str, paging: Paging
) -> Page[Item]:
    version = await find_version(ctx, caller, dataset_id, exact)
    await require_readable(ctx, caller)
    after = paging.after(_Position) or 0
    async with ctx.db.read() as conn:
        found = await datasets.list_items(conn, version, after, paging.limit)
    last = after + len(found)
    return Page(items=found, next_cursor=cursor_at(last) if last < version.item_count else None)


async def require_readable(ctx: Context, caller: Caller) -> None:
    """Refuses a caller who may not read a dataset's text or a target's outputs."""
    grid = await policy.get(ctx, caller)
    if why := policy.why_hidden(caller, grid, [ContentKind.MODEL_TRANSCRIPT]):
        raise Problem(403, "content_withheld", why, boundary=Boundary.READ, decided_by=grid.source)


def view_of(version: DatasetVersion) -> DatasetVersionView:
    return DatasetVersionView.model_validate(version, from_attributes=True)


def _dataset(newest: DatasetVersion, promoted: dict[str, str]) -> DatasetView:
    name = newest.dataset_id
    return DatasetView(dataset_id=name, newest=view_of(newest), baseline=promoted.get(name))


async def all_items(ctx: Context, version: DatasetVersion) -> list[Item]:
    found: list[Item] = []
    for after in range(0, version.item_count, _READ_PAGE):
        async with ctx.db.read() as conn:
            found += await datasets.list_items(conn, version, after, _READ_PAGE)
    return found


async def _item_of_run(ctx: Context, caller: Caller, run_id: str, body: FromRuns) -> Item:
    content = await runs.content(ctx, caller, run_id)
    if content.question is None:
        raise Invalid("run_ids", f"The run {run_id} has no question that this key may read. Leave it out.")
    tools: Sequence[str | None] = [None]
    if body.expect_recorded:
        steps = (await runs.detail(ctx, caller, run_id)).steps
        tools = [step.tool_name for step in steps if step.canonical_operation is Operation.EXECUTE_TOOL]
    try:
        return Item(
            id=run_id,
            input=content.question,
            expected_output=content.answer if body.expect_recorded else None,
            expected_tools=tuple(map(str, tools)) if all(tools) else None,
            tags=body.tags,
        )
    except ValidationError as error:
        raise Invalid("run_ids", f"The run {run_id} cannot be an item: {first_problem(error)}") from None
