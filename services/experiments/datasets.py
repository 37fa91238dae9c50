"""Writing and reading datasets.

An item's recorded tool calls are `tool_arguments` content, and its other text is `model_transcript`. A
version's facts are not content.
"""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from engine.access import Caller
from engine.datasets import additions
from engine.datasets.additions import Addition, Change
from engine.datasets.files import read_items
from engine.datasets.items import MAX_ITEMS, Item, digests_of
from engine.datasets.versions import DatasetVersion
from engine.files.problems import FileError
from engine.files.records import Format
from engine.masking.items import mask_items
from engine.policy import Boundary, ContentKind
from engine.validation import OMIT_IF_EMPTY, Invalid, Strict
from services import masking
from services.context import Context
from services.paging import Page, Paging, Serial
from services.problems import Problem, not_found
from services.tenancy import policy
from services.tenancy.audit import record_export
from store.database import Connection
from store.experiments import datasets, experiments

_READ_PAGE = 1000
_IDS_STAY = (
    "Some ids hold a value that is masked elsewhere. Ids are never masked, so give the items other ids."
)
_Position = Annotated[int, Field(ge=0, le=MAX_ITEMS)]


class DatasetVersionView(BaseModel):
    dataset_id: str
    version: int
    digest: str
    metadata_digest: str | None
    """Two versions that differ only in their items' metadata have the same `digest`."""
    conversation_digest: str | None
    """So have two that differ only in the items' history, recorded tool calls or later turns."""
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
    warnings: list[str] = []
    """The columns that look like a part of a conversation, and were not read as one."""


class ItemView(Item):
    withheld: Annotated[dict[str, str], OMIT_IF_EMPTY] = Field({})
    """Each field that the item has and that was left out, with the reason."""


class NewItems(Strict):
    items: tuple[Item, ...] = Field(min_length=1, max_length=1000)

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        if len({item.id for item in self.items}) < len(self.items):
            raise Invalid("items", "Two have the same id. Give each its own.")
        return self


class AddedItems(BaseModel):
    version: DatasetVersionView
    created: bool
    changes: dict[str, Change]
    """What became of each item, by its id."""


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
    # These are the file's own digests, so they are the same on any server, whatever it masks.
    digests = await asyncio.to_thread(digests_of, file.rows)
    masker = await masking.masker_for(ctx, caller.project_id)
    rows = await asyncio.to_thread(mask_items, masker, file.rows)
    has_values_in_ids = await asyncio.to_thread(lambda: any(masker.text(row.id) != row.id for row in rows))
    async with ctx.db.write() as conn:
        await datasets.lock(conn, caller.project_id, dataset_id)
        await _newest_to_build_on(conn, caller, dataset_id)
        known = await datasets.holding(conn, caller.project_id, dataset_id, digests)
        version = known or await datasets.add_version(conn, caller.project_id, dataset_id, digests, rows)
    return StoredDataset(
        version=view_of(version),
        created=not known,
        ignored=list(file.ignored),
        metadata=file.metadata_names,
        read_as=dict(file.read_as),
        suggested_map=list(file.suggested_map),
        warnings=[*file.warnings, *[_IDS_STAY] * has_values_in_ids],
    )


async def add_items(ctx: Context, caller: Caller, dataset_id: str, body: NewItems) -> AddedItems:
    version, created, done = await extend(ctx, caller, dataset_id, body.items)
    assert version is not None
    changes = {each.item.id: each.change for each in done}
    return AddedItems(version=version, created=created, changes=changes)


async def extend(
    ctx: Context,
    caller: Caller,
    dataset_id: str,
    new: Sequence[Item],
    once_each: bool = False,
    dry_run: bool = False,
) -> tuple[DatasetVersionView | None, bool, list[Addition]]:
    """Adds items to the newest version's. Returns the newest version, and whether it has just been made."""
    masker = await masking.masker_for(ctx, caller.project_id)
    new = await asyncio.to_thread(mask_items, masker, new)
    while True:
        async with ctx.db.read() as conn:
            base = await _newest_to_build_on(conn, caller, dataset_id)
        kept = await asyncio.to_thread(mask_items, masker, await all_items(ctx, base) if base else [])
        items, changes = await asyncio.to_thread(additions.add_items, kept, new, once_each)
        if len(items) > MAX_ITEMS:
            raise Invalid("dataset_id", f"A dataset holds at most {MAX_ITEMS:,} items. Start another.")
        if dry_run or not any(each.change.is_new for each in changes):
            return view_of(base) if base else None, False, changes
        digests = await asyncio.to_thread(digests_of, items)
        async with ctx.db.write() as conn:
            await datasets.lock(conn, caller.project_id, dataset_id)
            # Otherwise someone else has added a version, whose items must not be lost.
            if await datasets.newest(conn, caller.project_id, dataset_id) == base:
                version = await datasets.add_version(conn, caller.project_id, dataset_id, digests, items)
                return view_of(version), True, changes


async def _newest_to_build_on(conn: Connection, caller: Caller, dataset_id: str) -> DatasetVersion | None:
    newest = await datasets.newest(conn, caller.project_id, dataset_id)
    if newest and newest.scratch:
        raise Invalid("dataset_id", f"{dataset_id} is a scratch dataset. Choose another name.")
    return newest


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
    ctx: Context, caller: Caller, dataset_id: str, exact: int | str, paging: Paging, id_contains: str = ""
) -> Page[ItemView]:
    version = await find_version(ctx, caller, dataset_id, exact)
    await require_readable(ctx, caller)
    after = paging.after(_Position) or 0
    await record_export(ctx, caller, str(version))
    async with ctx.db.read() as conn:
        found = await datasets.search_items(conn, version, id_contains, after, paging.fetch)
    kept, cursor = paging.cut(found, lambda row: row[0])
    withheld = await why_calls_are_hidden(ctx, caller)
    return Page(items=[item_view(item, withheld) for _, item in kept], next_cursor=cursor)


async def items_named(
    ctx: Context, caller: Caller, dataset_id: str, exact: int | str, ids: Sequence[str]
) -> dict[str, ItemView]:
    """Returns those of these items that the version has."""
    version = await find_version(ctx, caller, dataset_id, exact)
    await require_readable(ctx, caller)
    await record_export(ctx, caller, str(version))
    async with ctx.db.read() as conn:
        found = await datasets.get_items(conn, version, ids)
    withheld = await why_calls_are_hidden(ctx, caller)
    return {item_id: item_view(item, withheld) for item_id, item in found.items()}


async def require_readable(ctx: Context, caller: Caller) -> None:
    """Refuses a caller who may not read a dataset's text or a target's outputs."""
    grid = await policy.get(ctx, caller)
    if why := policy.why_hidden(caller, grid, [ContentKind.MODEL_TRANSCRIPT]):
        raise Problem(403, "content_withheld", why, boundary=Boundary.READ, decided_by=grid.source)


async def why_calls_are_hidden(ctx: Context, caller: Caller) -> str | None:
    return policy.why_hidden(caller, await policy.get(ctx, caller), [ContentKind.TOOL_ARGUMENTS])


def item_view(item: Item, calls_withheld: str | None) -> ItemView:
    """The item as a caller may see it. `calls_withheld` is the answer of `why_calls_are_hidden`."""
    fields = dict(item)
    if calls_withheld and item.recorded_tool_calls:
        fields |= {"recorded_tool_calls": (), "withheld": {"recorded_tool_calls": calls_withheld}}
    return ItemView.model_construct(**fields)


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
