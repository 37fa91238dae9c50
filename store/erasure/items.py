"""Queries that find the dataset items made from runs, and erase them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from engine.datasets.items import Item
from engine.datasets.versions import DatasetVersion
from store.chunks import chunks
from store.database import Connection, take_lock
from store.tables.datasets import IS_ERASED, dataset_items, dataset_versions
from store.tables.erasures import erasure_runs, erasures

_item, _version = dataset_items.c, dataset_versions.c


async def lock(conn: Connection, project_id: str) -> None:
    """Keeps a new version or experiment from missing an erasure. Take it before any experiment's lock."""
    await take_lock(conn, f"items {project_id}")


async def made_from(
    conn: Connection, project_id: str, run_ids: Collection[str]
) -> dict[tuple[str, str], list[int]]:
    """For each dataset id and item id, the versions in which that item still has its content."""
    found: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for some in chunks(run_ids):
        query = _of_runs(project_id, some, _version.dataset_id, _item.item_id, _version.version)
        for dataset_id, item_id, version in await conn.execute(query.where(~_item.erased)):
            found[dataset_id, item_id].append(version)
    return {key: sorted(versions) for key, versions in sorted(found.items())}


async def erase(conn: Connection, project_id: str, run_ids: Collection[str]) -> dict[int, list[str]]:
    """Erases the items made from these runs. Returns their ids by version's key, with those erased before."""
    found: defaultdict[int, list[str]] = defaultdict(list)
    for key, item in (await conn.execute(_of_runs(project_id, run_ids, _item.dataset, _item.item))).all():
        found[key].append(item.id)
        if not item.erased:
            update = dataset_items.update().filter_by(dataset=key, item_id=item.id)
            await conn.execute(update.values(item=item.without_content(), erased=True))
    return found


async def erased_ids(conn: Connection, version: DatasetVersion) -> list[str]:
    return list(await conn.scalars(sa.select(_item.item_id).where(IS_ERASED, _item.dataset == version.key)))


async def as_erased_before(conn: Connection, project_id: str, items: Sequence[Item]) -> list[Item]:
    """The items to store. One whose run's items were erased does not come back by way of an old file."""
    if not (sources := {item.made_from for item in items if item.made_from}):
        return list(items)
    await lock(conn, project_id)
    gone = set[str | None]()
    of_users = sa.select(erasure_runs.c.run_id).join(erasures).where(erasures.c.project_id == project_id)
    for some in chunks(sources):
        gone.update(await conn.scalars(_of_runs(project_id, some, _item.source_run_id).where(_item.erased)))
        gone.update(await conn.scalars(of_users.where(erasure_runs.c.run_id.in_(some))))
    return [item.without_content() if item.made_from in gone else item for item in items]


def _of_runs(
    project_id: str, run_ids: Collection[str], *columns: sa.Column[Any]
) -> sa.Select[*tuple[Any, ...]]:
    query: sa.Select[*tuple[Any, ...]] = sa.select(*columns).select_from(dataset_items.join(dataset_versions))
    return query.where(_version.project_id == project_id, _item.source_run_id.in_(run_ids))
