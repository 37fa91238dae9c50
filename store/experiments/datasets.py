"""Queries for dataset versions and their items."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from engine.datasets.items import Digests, Item
from engine.datasets.versions import DatasetVersion
from store.database import Connection, now, take_lock
from store.erasure.items import as_erased_before
from store.tables.datasets import dataset_items, dataset_versions

COLUMNS = [dataset_versions.c[name] for name in DatasetVersion.__dataclass_fields__]

_col, _item = dataset_versions.c, dataset_items.c
_ITEMS_PER_INSERT = 1000
_IS_KEPT = ~_col.scratch | _col.discard_at.is_not(None)


async def lock(conn: Connection, project_id: str, dataset_id: str) -> None:
    await take_lock(conn, f"dataset {project_id} {dataset_id}")


async def add_version(
    conn: Connection,
    project_id: str,
    dataset_id: str,
    digests: Digests,
    items: Sequence[Item],
    scratch: bool = False,
) -> DatasetVersion:
    """Stores the items as the dataset's next version. Take the dataset's `lock` first."""
    last = await newest(conn, project_id, dataset_id)
    insert = dataset_versions.insert().values(
        project_id=project_id,
        dataset_id=dataset_id,
        version=last.version + 1 if last else 1,
        digest=digests.items,
        metadata_digest=digests.metadata,
        conversation_digest=digests.conversations,
        item_count=len(items),
        created_at=now(),
        scratch=scratch,
    )
    version = DatasetVersion(*(await conn.execute(insert.returning(*COLUMNS))).one())
    items = await as_erased_before(conn, project_id, items)
    for start in range(0, len(items), _ITEMS_PER_INSERT):
        rows = [
            {"dataset": version.key, "position": position, "item_id": item.id, "item": item}
            | {"source_run_id": item.made_from, "erased": item.erased}
            for position, item in enumerate(items[start : start + _ITEMS_PER_INSERT], start + 1)
        ]
        await conn.execute(dataset_items.insert(), rows)
    return version


async def find(conn: Connection, project_id: str, dataset_id: str, exact: int | str) -> DatasetVersion | None:
    """Finds a version by number or digest. If two share a digest, it always names the earlier."""
    column = _col.version if isinstance(exact, int) else _col.digest
    query = _select_versions(project_id, dataset_id).where(column == exact, _IS_KEPT).order_by(_col.version)
    row = (await conn.execute(query.limit(1))).first()
    return DatasetVersion(*row) if row else None


async def holding(
    conn: Connection, project_id: str, dataset_id: str, digests: Digests
) -> DatasetVersion | None:
    """Finds the version that has the same items, in every field."""
    query = _select_versions(project_id, dataset_id).filter_by(
        digest=digests.items, metadata_digest=digests.metadata, conversation_digest=digests.conversations
    )
    row = (await conn.execute(query.order_by(_col.version).limit(1))).first()
    return DatasetVersion(*row) if row else None


async def newest(conn: Connection, project_id: str, dataset_id: str) -> DatasetVersion | None:
    row = (
        await conn.execute(_select_versions(project_id, dataset_id).order_by(_col.version.desc()).limit(1))
    ).first()
    return DatasetVersion(*row) if row else None


async def list_versions(
    conn: Connection, project_id: str, dataset_id: str, after: int, limit: int
) -> list[DatasetVersion]:
    query = _select_versions(project_id, dataset_id).where(_col.key > after).order_by(_col.key).limit(limit)
    return [DatasetVersion(*row) for row in await conn.execute(query)]


async def newest_of_each(conn: Connection, project_id: str, after: str, limit: int) -> list[DatasetVersion]:
    last = sa.select(sa.func.max(_col.key)).where(
        _col.project_id == project_id, _col.dataset_id > after, ~_col.scratch
    )
    query = sa.select(*COLUMNS).where(_col.key.in_(last.group_by(_col.dataset_id).correlate(None)))
    return [DatasetVersion(*row) for row in await conn.execute(query.order_by(_col.dataset_id).limit(limit))]


async def list_items(conn: Connection, version: DatasetVersion, after: int, limit: int) -> list[Item]:
    """Returns a page of items after a position. Positions count from 1, with no gaps."""
    query = sa.select(_item.item).where(_item.dataset == version.key, _item.position > after)
    return list(await conn.scalars(query.order_by(_item.position).limit(limit)))


async def search_items(
    conn: Connection, version: DatasetVersion, id_contains: str, after: int, limit: int
) -> list[tuple[int, Item]]:
    """Returns the items after a position whose ids hold the text, in any case, each with its position."""
    query = sa.select(_item.position, _item.item).where(_item.dataset == version.key, _item.position > after)
    if id_contains:
        query = query.where(_item.item_id.icontains(id_contains, autoescape=True))
    return [(place, item) for place, item in await conn.execute(query.order_by(_item.position).limit(limit))]


async def get_items(conn: Connection, version: DatasetVersion, ids: Collection[str]) -> dict[str, Item]:
    query = sa.select(_item.item).where(_item.dataset == version.key, _item.item_id.in_(ids))
    return {item.id: item for item in await conn.scalars(query)}


async def existing_ids(conn: Connection, version: DatasetVersion, ids: Collection[str]) -> set[str]:
    query = sa.select(_item.item_id).where(_item.dataset == version.key, _item.item_id.in_(ids))
    return set(await conn.scalars(query))


def _select_versions(project_id: str, dataset_id: str) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*COLUMNS).where(_col.project_id == project_id, _col.dataset_id == dataset_id)
