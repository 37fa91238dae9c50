"""Deleting experiments and datasets.

An experiment's traces repeat its items, and nothing would lead an erasure to them afterwards. So they are
erased first, and a request that was interrupted can be repeated.
"""

from collections.abc import Sequence

from pydantic import BaseModel

from engine.access import Caller
from engine.audit import Action, Change
from engine.experiments.experiment import Experiment, ExperimentState
from services.context import Context
from services.erasure.items import erase_verdicts
from services.experiments import scratch
from services.experiments.datasets import get as get_dataset
from services.experiments.experiments import find
from services.problems import Problem
from store.database import Connection
from store.erasure import item_answers, items
from store.experiments import datasets, deletion, experiments
from store.tenancy import audit

_NAMED = 5


class DeletedExperiment(BaseModel):
    experiment_id: str
    runs_erased: int


class DeletedDataset(BaseModel):
    dataset_id: str
    versions: int
    experiments: list[str]
    runs_erased: int


async def delete_experiment(ctx: Context, caller: Caller, experiment_id: str) -> DeletedExperiment:
    experiment = await find(ctx, caller, experiment_id)
    async with ctx.db.read() as conn:
        await _require_deletable(conn, [experiment], with_dataset=False)
    erased = await scratch.erase_content(ctx, experiment)
    async with ctx.db.write() as conn:
        await items.lock(conn, caller.project_id)
        on_version = await experiments.lock_on_versions(conn, [experiment.dataset.key])
        await _delete(conn, caller, [each for each in on_version if each.key == experiment.key], False)
    return DeletedExperiment(experiment_id=experiment_id, runs_erased=erased)


async def delete_dataset(
    ctx: Context, caller: Caller, dataset_id: str, with_experiments: bool
) -> DeletedDataset:
    await get_dataset(ctx, caller, dataset_id)
    async with ctx.db.read() as conn:
        found = await experiments.on_dataset(conn, caller.project_id, dataset_id)
        if not with_experiments:
            _require_unused(dataset_id, found)
        await _require_deletable(conn, found, with_dataset=True)
    erased = sum([await scratch.erase_content(ctx, each) for each in found])
    async with ctx.db.write() as conn:
        await datasets.lock(conn, caller.project_id, dataset_id)
        await items.lock(conn, caller.project_id)
        locked = await experiments.lock_on_versions(conn, {each.dataset.key for each in found})
        await _delete(conn, caller, [each for each in locked if each.key in {f.key for f in found}], True)
        _require_unused(dataset_id, await experiments.on_dataset(conn, caller.project_id, dataset_id))
        if versions := await deletion.delete_dataset(conn, caller.project_id, dataset_id):
            change = Change(Action.DATASET_DELETED, dataset_id, before={"versions": versions})
            await audit.record(conn, caller.project_id, caller.actor, change)
    names = [each.experiment_id for each in found]
    return DeletedDataset(dataset_id=dataset_id, versions=versions, experiments=names, runs_erased=erased)


async def _delete(conn: Connection, caller: Caller, locked: Sequence[Experiment], with_dataset: bool) -> None:
    await _require_deletable(conn, locked, with_dataset)
    # The newest go first, since an experiment refers to its baseline.
    for experiment in sorted(locked, key=lambda each: -each.serial):
        # Once more, for a verdict that came while the traces were erased.
        await erase_verdicts(conn, experiment, await item_answers.answered_items(conn, experiment), set())
        await deletion.delete_experiment(conn, experiment)
        before = {"dataset": str(experiment.dataset), "state": experiment.state.value}
        change = Change(Action.EXPERIMENT_DELETED, experiment.experiment_id, {**before})
        await audit.record(conn, caller.project_id, caller.actor, change)


async def _require_deletable(conn: Connection, found: Sequence[Experiment], with_dataset: bool) -> None:
    names = {each.experiment_id for each in found}
    for experiment in found:
        name, dataset_id = experiment.experiment_id, experiment.dataset.dataset_id
        if experiment.state is ExperimentState.RUNNING:
            detail = (
                f"The experiment {name} is running. End it first, with `jurat experiments cancel {name}`."
            )
            raise Problem(409, "experiment_running", detail)
        if (
            not with_dataset
            and (await experiments.promoted(conn, experiment.project_id)).get(dataset_id) == name
        ):
            detail = (
                f"The experiment {name} is the baseline of {dataset_id}. Promote another, or delete both "
                f"with `jurat datasets delete {dataset_id} --with-experiments`."
            )
            raise Problem(409, "experiment_is_baseline", detail)
        if others := await deletion.compared_with(conn, experiment) - names:
            detail = f"The reports of other experiments have {name} as their baseline. Delete those first: "
            raise Problem(409, "experiment_is_baseline", f"{detail}{_listed(sorted(others))}.")


def _require_unused(dataset_id: str, found: Sequence[Experiment]) -> None:
    if found:
        detail = (
            f"Experiments ran on {dataset_id}: {_listed([each.experiment_id for each in found])}. "
            "To delete them too, add --with-experiments (`with_experiments=true` in the API)."
        )
        raise Problem(409, "dataset_in_use", detail)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else "")
