"""Queries that delete experiments and datasets."""

import sqlalchemy as sa

from engine.experiments.experiment import Experiment, ExperimentKey
from store.chunks import chunks
from store.database import Connection
from store.erasure import run_users
from store.experiments import simulated_turns
from store.sampling import backlog
from store.tables.datasets import dataset_items, dataset_versions
from store.tables.erasures import deleted_experiments
from store.tables.experiment_links import paired_items, stray_runs
from store.tables.experiments import answers, baseline_files, baselines, experiments, turn_runs
from store.tables.traces import expected_runs

NO_EXPERIMENT = -1


async def compared_with(conn: Connection, baseline: Experiment) -> set[str]:
    """The experiments whose reports read this one's scores."""
    query = sa.select(experiments.c.experiment_id).filter_by(
        project_id=baseline.project_id, baseline_name=baseline.experiment_id, baseline_is_file=False
    )
    return set(await conn.scalars(query))


async def was_deleted(conn: Connection, key: ExperimentKey) -> bool:
    return (await conn.execute(deleted_experiments.select().filter_by(**vars(key)))).first() is not None


async def delete_experiment(conn: Connection, locked: Experiment) -> None:
    """Its evaluations stay, since the budget and the export of results count them."""
    key = vars(locked.key)
    await simulated_turns.discard(conn, simulated_turns.of_experiment(locked))
    for job_id in locked.backlogs:
        await backlog.clear(conn, job_id)
    prefix = f"{locked.experiment_id}/"
    its_turns = sa.func.substr(turn_runs.c.answer_ref, 1, len(prefix)) == prefix
    await conn.execute(turn_runs.delete().filter_by(project_id=locked.project_id).where(its_turns))
    for table in (answers, baseline_files, paired_items, stray_runs):
        await conn.execute(table.delete().filter_by(experiment=locked.serial))
    # Its runs must remain experiment runs, and SQLite may give its serial to the next experiment.
    announced = expected_runs.update().filter_by(project_id=locked.project_id, experiment=locked.serial)
    await conn.execute(announced.values(experiment=NO_EXPERIMENT))
    await conn.execute(baselines.delete().filter_by(**key))
    await conn.execute(experiments.delete().filter_by(**key))
    await conn.execute(deleted_experiments.insert().values(key))


async def delete_dataset(conn: Connection, project_id: str, dataset_id: str) -> int:
    """Deletes every version, and returns how many there were. No experiment may be left on them."""
    named = {"project_id": project_id, "dataset_id": dataset_id}
    own = dataset_items.c.dataset.in_(sa.select(dataset_versions.c.key).filter_by(**named))
    sources = set(await conn.scalars(sa.select(dataset_items.c.source_run_id).where(own).distinct()))
    await conn.execute(dataset_items.delete().where(own))
    for some in chunks(sources - {None}):
        await run_users.prune(conn, project_id, some)
    return (await conn.execute(dataset_versions.delete().filter_by(**named))).rowcount
