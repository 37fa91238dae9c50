"""Queries for scratch datasets: marking one, and removing its text when it is due."""

from datetime import datetime

import sqlalchemy as sa

from engine.datasets.items import Item
from engine.datasets.versions import DatasetVersion
from store.database import Connection, now
from store.experiments.datasets import COLUMNS
from store.tables.datasets import dataset_items, dataset_versions
from store.tables.experiment_links import stray_runs
from store.tables.traces import expected_runs, runs

_col, _item = dataset_versions.c, dataset_items.c


async def set_due(conn: Connection, version: DatasetVersion, at: datetime | None) -> None:
    """Sets when the version is to be discarded. None says that it has been."""
    await conn.execute(dataset_versions.update().where(_col.key == version.key).values(discard_at=at))


async def due(conn: Connection, limit: int) -> list[tuple[str, DatasetVersion]]:
    """Returns each with the id of its project."""
    query = sa.select(_col.project_id, *COLUMNS).where(_col.discard_at <= now())
    rows = await conn.execute(query.order_by(_col.discard_at).limit(limit))
    return [(row[0], DatasetVersion(*row[1:])) for row in rows]


async def blank_items(conn: Connection, version: DatasetVersion) -> None:
    """Leaves only the items' ids, by which their experiment's answers and scores still refer to them."""
    own = (_item.dataset == version.key) & ~_item.erased
    ids = await conn.scalars(sa.select(_item.item_id).where(own))
    blanks = [{"named": each, "item": Item(id=each, input="[discarded]")} for each in ids]
    update = dataset_items.update().where(own, _item.item_id == sa.bindparam("named"))
    if blanks:
        await conn.execute(update.values(source_run_id=None), blanks)


async def unerased_runs(conn: Connection, project_id: str, experiment: int) -> list[str]:
    """The runs that an experiment started or that came with its key. Any other may be production's."""
    expected = expected_runs.c
    erased = sa.exists().where(
        runs.c.project_id == project_id, runs.c.run_id == expected.run_id, runs.c.content_erased
    )
    query = sa.select(expected.run_id).filter_by(project_id=project_id, experiment=experiment)
    strays = sa.select(runs.c.run_id).join(stray_runs).where(stray_runs.c.experiment == experiment)
    strays = strays.where(~runs.c.experiment_run, ~runs.c.content_erased)
    return [*await conn.scalars(query.where(~erased)), *await conn.scalars(strays)]
