"""A *scratch dataset* holds cases while an experiment tries them, before any joins a real dataset.

It is in no list and gains no version. Discarding it cancels its experiments, and removes the items' text
with every copy in the answers, the judges' explanations and the target's traces. The scores stay.
"""

import asyncio
import secrets
from datetime import timedelta

from engine.access import Caller
from engine.datasets.items import digests_of
from engine.datasets.versions import DatasetVersion
from engine.evaluations.outcomes import State
from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import Experiment, ExperimentState
from engine.masking.items import mask_items
from services import masking
from services.context import Context
from services.erasure.items import erase_verdicts
from services.experiments.datasets import DatasetVersionView, NewItems, view_of
from services.experiments.lifecycle import cancel_if_running, wake
from services.problems import Problem, not_found
from services.traces import erasure
from store.database import now
from store.erasure import item_answers
from store.experiments import answers, datasets, experiments, scratch
from store.tenancy import retention

_DAYS = 1
_WHILE_A_JUDGE_WAITS = timedelta(hours=1)


async def create(ctx: Context, caller: Caller, body: NewItems) -> DatasetVersionView:
    digests = await asyncio.to_thread(digests_of, body.items)
    items = await asyncio.to_thread(mask_items, await masking.masker_for(ctx, caller.project_id), body.items)
    name = f"verify-{secrets.token_hex(8)}"
    async with ctx.db.write() as conn:
        version = await datasets.add_version(conn, caller.project_id, name, digests, items, scratch=True)
        kept = await retention.in_force(conn, ctx.options, caller.project_id)
        await scratch.set_due(conn, version, now() + kept.within(_DAYS))
    return view_of(version)


async def discard(ctx: Context, caller: Caller, dataset_id: str) -> DatasetVersionView:
    """Removes the items' text now. The traces, which may be many, are left to `discard_scratch_datasets`."""
    async with ctx.db.read() as conn:
        version = await datasets.newest(conn, caller.project_id, dataset_id)
    if version is None:
        raise not_found("dataset", dataset_id)
    if not version.scratch:
        raise Problem(
            409, "not_scratch", f"Only a scratch dataset can be discarded, and {dataset_id} is none."
        )
    await _empty(ctx, version, await _experiments_on(ctx, caller.project_id, version))
    async with ctx.db.write() as conn:
        await scratch.set_due(conn, version, now())
    return view_of(version)


async def discard_scratch_datasets(ctx: Context) -> None:
    """A periodic task. It also discards those whose command was killed."""
    async with ctx.db.read() as conn:
        due = await scratch.due(conn, limit=20)
    for project_id, version in due:
        found = await _experiments_on(ctx, project_id, version)
        waiting = any([await _awaits_approval(ctx, experiment) for experiment in found])
        if not waiting:
            await _empty(ctx, version, found)
            for experiment in found:
                await erase_content(ctx, experiment)
        async with ctx.db.write() as conn:
            await scratch.set_due(conn, version, now() + _WHILE_A_JUDGE_WAITS if waiting else None)


async def _experiments_on(ctx: Context, project_id: str, version: DatasetVersion) -> list[Experiment]:
    async with ctx.db.read() as conn:
        return await experiments.on_dataset(conn, project_id, version.dataset_id)


async def _awaits_approval(ctx: Context, experiment: Experiment) -> bool:
    if experiment.state is not ExperimentState.RUNNING:
        return False
    async with ctx.db.read() as conn:
        return bool(await answers.count_evaluations(conn, experiment, State.AWAITING_APPROVAL))


async def _empty(ctx: Context, version: DatasetVersion, found: list[Experiment]) -> None:
    for experiment in found:
        async with ctx.db.write() as conn:
            await answers.end(conn, experiment, [AnswerStage.RESUMABLE])
            await experiments.reopen(conn, experiment.key, ExperimentState.FAILED)
        await cancel_if_running(ctx, experiment.key)
        if experiment.state is ExperimentState.RUNNING:
            await wake(ctx, experiment)
    async with ctx.db.write() as conn:
        await scratch.blank_items(conn, version)


async def erase_content(ctx: Context, experiment: Experiment) -> int:
    """Erases an ended experiment's outputs, explanations and traces. Returns how many its target sent."""
    calls = set[str]()
    async with ctx.db.write() as conn:
        await erase_verdicts(conn, experiment, await item_answers.answered_items(conn, experiment), calls)
        await item_answers.erase_outputs(conn, experiment)
    for call in sorted(calls):
        await erasure.erase_run(ctx.db, ctx.reader, experiment.project_id, call)
    async with ctx.db.read() as conn:
        run_ids = await scratch.unerased_runs(conn, experiment.project_id, experiment.serial)
    erased = [await erasure.erase_run(ctx.db, ctx.reader, experiment.project_id, each) for each in run_ids]
    return sum(map(bool, erased))
