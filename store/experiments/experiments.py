"""Queries for experiments, and for each dataset's promoted baseline."""

from collections.abc import Collection
from dataclasses import asdict, fields
from datetime import datetime

import sqlalchemy as sa

from engine.datasets.versions import DatasetVersion
from engine.experiments.experiment import Experiment, ExperimentKey, ExperimentState
from store.database import Connection, Row, now, upsert
from store.experiments import datasets
from store.tables.datasets import dataset_versions
from store.tables.experiments import baseline_files, baselines, experiments
from store.tenancy import keys

_col = experiments.c
_FIELDS = [field.name for field in fields(Experiment) if field.name != "dataset"]
_ALL = sa.select(*datasets.COLUMNS, *(_col[name] for name in _FIELDS)).join_from(
    experiments, dataset_versions
)


async def create(conn: Connection, draft: Experiment, baseline_file: bytes | None) -> Experiment | None:
    """Stores a new experiment, ignoring the draft's `serial`. Returns None if the name is taken."""
    values = {name: getattr(draft, name) for name in _FIELDS if name != "serial"}
    insert = upsert(conn, experiments).values(**values, dataset=draft.dataset.key).on_conflict_do_nothing()
    if (serial := await conn.scalar(insert.returning(_col.serial))) is None:
        return None
    if baseline_file:
        await conn.execute(baseline_files.insert().values(experiment=serial, scorecard=baseline_file))
    return await get(conn, draft.key)


async def get(conn: Connection, key: ExperimentKey) -> Experiment | None:
    row = (await conn.execute(_ALL.where(*_with_key(key)))).first()
    return _from_row(row) if row else None


async def lock_running(conn: Connection, key: ExperimentKey) -> Experiment | None:
    """Locks an experiment, or returns None if it has ended. Call it before any write to it or its answers."""
    query = _ALL.where(*_with_key(key), _col.state == ExperimentState.RUNNING)
    row = (await conn.execute(query.with_for_update(of=experiments, key_share=True))).first()
    return _from_row(row) if row else None


async def lock_on_versions(conn: Connection, keys: Collection[int]) -> list[Experiment]:
    """Locks the experiments on these dataset versions, whatever their state."""
    query = _ALL.where(_col.dataset.in_(list(keys))).order_by(_col.serial)
    rows = await conn.execute(query.with_for_update(of=experiments, key_share=True)) if keys else ()
    return [_from_row(row) for row in rows]


async def on_dataset(conn: Connection, project_id: str, dataset_id: str) -> list[Experiment]:
    return await newest(conn, project_id, dataset_id, None, 2**31 - 1)


async def newest(
    conn: Connection,
    project_id: str,
    dataset_id: str | None,
    before: int | None,
    limit: int,
    scratch: bool = True,
) -> list[Experiment]:
    query = _ALL.where(_col.project_id == project_id).order_by(_col.serial.desc()).limit(limit)
    if dataset_id is not None:
        query = query.where(dataset_versions.c.dataset_id == dataset_id)
    if not scratch:
        query = query.where(~dataset_versions.c.scratch)
    rows = await conn.execute(query if before is None else query.where(_col.serial < before))
    return [_from_row(row) for row in rows]


async def baseline_file(conn: Connection, experiment: Experiment) -> bytes:
    query = sa.select(baseline_files.c.scorecard).where(baseline_files.c.experiment == experiment.serial)
    found: bytes = (await conn.execute(query)).scalar_one()
    return found


async def mark_due(conn: Connection, experiment: Experiment, closing: bool = False) -> None:
    """Records that the experiment's workflow has new work."""
    await _update(conn, experiment, due_at=now(), closed=experiment.closed or closing)


async def expect_more(conn: Connection, experiment: Experiment) -> None:
    await _update(conn, experiment, closed=False)


async def postpone(conn: Connection, seen: Experiment, until: datetime | None) -> None:
    """Sets when the workflow is next due, unless `mark_due` was called since `seen` was read."""
    update = experiments.update().where(_col.serial == seen.serial, _col.due_at == seen.due_at)
    await conn.execute(update.values(due_at=until))


async def overdue(conn: Connection, since: datetime, limit: int) -> list[Experiment]:
    return [_from_row(row) for row in await conn.execute(_ALL.where(_col.due_at < since).limit(limit))]


async def count_untraced(conn: Connection, experiment: Experiment, more: int) -> None:
    await _update(conn, experiment, untraced=_col.untraced + more)


async def mark_stopped_early(conn: Connection, experiment: Experiment) -> None:
    await _update(conn, experiment, stopped_early=True, closed=True)


async def replace_target_key(conn: Connection, experiment: Experiment, key_id: str | None) -> None:
    if experiment.target_key_id:
        await keys.revoke(conn, experiment.project_id, experiment.target_key_id)
    await _update(conn, experiment, target_key_id=key_id)


async def end(
    conn: Connection, experiment: Experiment, state: ExperimentState, due_at: datetime | None = None
) -> None:
    """Ends an experiment. `due_at` is when to delete the outputs that it keeps for a resume."""
    await replace_target_key(conn, experiment, None)
    await _update(conn, experiment, state=state, finished_at=now(), due_at=due_at)


async def fail(conn: Connection, key: ExperimentKey) -> None:
    """Stops a running experiment and keeps its answers. It works even if the row cannot be parsed."""
    running = experiments.update().where(*_with_key(key), _col.state == ExperimentState.RUNNING)
    stopped = running.values(state=ExperimentState.FAILED, finished_at=now(), due_at=None)
    if target_key_id := await conn.scalar(stopped.returning(_col.target_key_id)):
        await keys.revoke(conn, key.project_id, target_key_id)


async def reopen(conn: Connection, key: ExperimentKey, state: ExperimentState) -> None:
    """Sets an experiment running again, if it is in this state."""
    ended = experiments.update().where(*_with_key(key), _col.state == state)
    await conn.execute(ended.values(state=ExperimentState.RUNNING, finished_at=None, due_at=now()))


async def promote(conn: Connection, experiment: Experiment, by: str, forced: bool) -> None:
    values = {
        "experiment_id": experiment.experiment_id,
        "promoted_at": now(),
        "promoted_by": by,
        "forced": forced,
    }
    insert = upsert(conn, baselines).values(
        project_id=experiment.project_id, dataset_id=experiment.dataset.dataset_id, **values
    )
    await conn.execute(insert.on_conflict_do_update(index_elements=list(baselines.primary_key), set_=values))


async def is_forced_baseline(conn: Connection, experiment: Experiment) -> bool:
    query = sa.select(baselines.c.forced).filter_by(**asdict(experiment.key))
    return bool(await conn.scalar(query))


async def promoted(conn: Connection, project_id: str) -> dict[str, str]:
    """Returns each dataset's baseline experiment id, keyed by dataset id."""
    query = sa.select(baselines.c.dataset_id, baselines.c.experiment_id).filter_by(project_id=project_id)
    return dict((await conn.execute(query)).all())


async def _update(conn: Connection, experiment: Experiment, **values: object) -> None:
    await conn.execute(experiments.update().where(_col.serial == experiment.serial).values(values))


def _with_key(key: ExperimentKey) -> list[sa.ColumnElement[bool]]:
    return [_col[name] == value for name, value in asdict(key).items()]


def _from_row(row: Row) -> Experiment:
    width = len(datasets.COLUMNS)
    return Experiment(DatasetVersion(*row[:width]), *row[width:])
