"""Reporting on an experiment, and promoting one to be the baseline that others are reported against."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from engine.access import Caller
from engine.audit import Action, Change
from engine.experiments.baselines import (
    IncompleteBaseline,
    UnfinishedBaseline,
    not_its_own_baseline,
    require_usable,
)
from engine.experiments.comparison import compare
from engine.experiments.experiment import (
    Experiment,
    ExperimentState,
)
from engine.experiments.groups import group_items
from engine.experiments.matching import NotComparable
from engine.experiments.report import Report, build_report
from engine.experiments.scorecard import Scorecard
from services.context import Context
from services.experiments import datasets
from services.experiments.experiments import ExperimentView, find, get, scorecard
from services.experiments.notes import notes_on
from services.problems import Problem
from store.experiments import experiments, scorecards
from store.tenancy import audit, projects

_UNFINISHED = "The baseline {} was resumed since, and has not finished again, so its scores are incomplete."


async def report(
    ctx: Context,
    caller: Caller,
    experiment_id: str,
    baseline_id: str | None = None,
    force: bool = False,
    group_by: str | None = None,
) -> Report:
    """Builds the report, under the experiment's gate and against `baseline_id` or else its own baseline."""
    experiment, grouping = await find(ctx, caller, experiment_id), None
    if group_by:
        await datasets.require_readable(ctx, caller)
        items = await datasets.all_items(ctx, experiment.dataset)
        grouping = await asyncio.to_thread(group_items, items, group_by)
    baseline = await baseline_of(ctx, caller, experiment, baseline_id, force)
    candidate = await scorecards.read(ctx.db, experiment)
    with refusing_the_incomparable():
        built = await asyncio.to_thread(build_report, candidate, baseline, experiment.gate, grouping)
    if baseline is None:
        notes = await _why_no_baseline(ctx, caller, experiment, candidate)
    else:
        notes = [_UNFINISHED.format(baseline.name)] if baseline.unfinished else []
    if baseline_id == experiment_id:
        notes.insert(0, not_its_own_baseline(experiment_id, baseline.name if baseline else None))
    return replace(built, notes=(*notes, *await notes_on(ctx, caller, experiment, built.summaries)))


async def baseline_of(
    ctx: Context, caller: Caller, experiment: Experiment, baseline_id: str | None, force: bool
) -> Scorecard | None:
    """Only `baseline_id` can be refused: the experiment's own baseline was accepted when it began.

    That one also stands in for the experiment itself.
    """
    if not baseline_id or baseline_id == experiment.experiment_id:
        return await scorecards.read_baseline(ctx.db, experiment)
    await require_baseline(baseline := await scorecard(ctx, caller, baseline_id), force)
    return baseline


@contextmanager
def refusing_the_incomparable() -> Iterator[None]:
    try:
        yield
    except NotComparable as error:
        raise Problem(409, "not_comparable", str(error)) from None


async def _why_no_baseline(
    ctx: Context, caller: Caller, experiment: Experiment, scores: Scorecard
) -> list[str]:
    """Says why the dataset's promoted baseline does not fit, if the gate would have used one."""
    if not (experiment.gate and experiment.gate.uses_baseline):
        return []
    async with ctx.db.read() as conn:
        name = (await experiments.promoted(conn, caller.project_id)).get(experiment.dataset.dataset_id)
    if name is None or (promoted := await find(ctx, caller, name)).serial >= experiment.serial:
        return []
    baseline = await scorecards.read(ctx.db, promoted)
    try:
        await asyncio.to_thread(compare, baseline, scores)
        await asyncio.to_thread(require_usable, baseline)
    except (NotComparable, UnfinishedBaseline, IncompleteBaseline) as error:
        return [f"The promoted baseline {name} was not used. {error}"]
    return []


async def require_baseline(scores: Scorecard, force: bool) -> None:
    try:
        await asyncio.to_thread(require_usable, scores, force)
    except UnfinishedBaseline as error:
        raise Problem(409, "experiment_not_finished", str(error)) from None
    except IncompleteBaseline as error:
        raise Problem(409, "baseline_incomplete", str(error)) from None


def _require_no_verification(experiment: Experiment) -> None:
    if experiment.dataset.scratch:
        detail = f"{experiment.experiment_id} only verified cases. Promote an experiment on the dataset."
        raise Problem(409, "scratch_experiment", detail)


async def promote(ctx: Context, caller: Caller, experiment_id: str, force: bool = False) -> ExperimentView:
    """Makes an experiment the baseline of its dataset, in place of any other."""
    experiment = await find(ctx, caller, experiment_id)
    _require_no_verification(experiment)
    if experiment.state is not ExperimentState.FINISHED:
        detail = f"The experiment {experiment_id} is {experiment.state}. Promote one that has finished."
        raise Problem(409, "experiment_not_finished", detail)
    scores = await scorecards.read(ctx.db, experiment)
    await require_baseline(scores, force)
    dataset_id, forced = experiment.dataset.dataset_id, force or scores.forced
    async with ctx.db.write() as conn:
        await projects.lock_configuration(conn, caller.project_id)
        last = (await experiments.promoted(conn, caller.project_id)).get(dataset_id)
        if last != experiment_id or forced != await experiments.is_forced_baseline(conn, experiment):
            await experiments.promote(conn, experiment, caller.actor.name, forced)
            states = (last and {"experiment_id": last}, {"experiment_id": experiment_id, "forced": forced})
            change = Change(Action.BASELINE_SET, dataset_id, *states)
            await audit.record(conn, caller.project_id, caller.actor, change)
    return await get(ctx, caller, experiment_id)
