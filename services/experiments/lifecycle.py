"""Cancelling, stopping and resuming an experiment, and locking and waking one that runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from clients.temporal import TemporalUnavailable
from engine.access import Caller
from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import (
    FAILURE_REASON,
    WORKFLOW_TYPE,
    Experiment,
    ExperimentKey,
    ExperimentState,
)
from services.context import Context
from services.evaluations.cancel import request_cancel
from services.experiments.experiments import ExperimentView, find, get
from services.problems import Problem
from store.database import Connection, now
from store.erasure import item_answers
from store.evaluators import evaluators
from store.experiments import answers, experiments
from store.sampling import backlog, flow


async def cancel(ctx: Context, caller: Caller, experiment_id: str) -> ExperimentView:
    """Cancels an experiment, whose scores stay. A finished one only gives up what it kept for a resume."""
    found = await find(ctx, caller, experiment_id)
    if await _is_finished_but_resumable(ctx, found):
        async with ctx.db.write() as conn:
            await answers.end(conn, found, [AnswerStage.RESUMABLE])
    elif found.state is not ExperimentState.CANCELLED:
        async with lock_running(ctx, caller, experiment_id, ExperimentState.FAILED) as (conn, experiment):
            await _cancel(conn, experiment)
        await wake(ctx, experiment)
    return await get(ctx, caller, experiment_id)


async def cancel_if_running(ctx: Context, key: ExperimentKey) -> None:
    """Cancels an experiment whose workflow was cancelled in Temporal."""
    async with ctx.db.write() as conn:
        if experiment := await experiments.lock_running(conn, key):
            await _cancel(conn, experiment)


async def stop_early(ctx: Context, key: ExperimentKey) -> bool:
    """Finishes an experiment, and cancels the work that is left. Returns False if it had already ended."""
    async with ctx.db.write() as conn:
        if experiment := await experiments.lock_running(conn, key):
            await experiments.mark_stopped_early(conn, experiment)
            await _cancel(conn, experiment, ExperimentState.FINISHED)
    return experiment is not None


async def _cancel(
    conn: Connection, locked: Experiment, state: ExperimentState = ExperimentState.CANCELLED
) -> None:
    await request_cancel(conn, *answers.evaluation_conditions(locked))
    for job_id in locked.backlogs:
        await backlog.clear(conn, job_id)
    await answers.end(conn, locked, [AnswerStage.WAITING, AnswerStage.JUDGING, AnswerStage.RESUMABLE])
    await experiments.end(conn, locked, state)


async def resume(ctx: Context, caller: Caller, experiment_id: str) -> ExperimentView:
    """Carries on with a failed experiment, and gives its judges another try at the resumable answers."""
    finished = await _is_finished_but_resumable(ctx, await find(ctx, caller, experiment_id))
    reopen = ExperimentState.FINISHED if finished else ExperimentState.FAILED
    async with lock_running(ctx, caller, experiment_id, reopen) as (conn, experiment):
        await item_answers.end_erased(conn, experiment)
        refs = await answers.resume(conn, experiment)
        for version in await evaluators.pinned_by(conn, experiment):
            if version.config.calls_out:
                await backlog.add(
                    conn, experiment.backlog_of(version.evaluator_id), [(r, now()) for r in refs]
                )
        await flow.probe_now(conn, caller.project_id)
        await experiments.mark_due(conn, experiment)
    await wake(ctx, experiment)
    return await get(ctx, caller, experiment_id)


async def _is_finished_but_resumable(ctx: Context, found: Experiment) -> bool:
    if found.state is not ExperimentState.FINISHED:
        return False
    async with ctx.db.read() as conn:
        return bool((await answers.stages(conn, [found]))[found.serial][AnswerStage.RESUMABLE])


@asynccontextmanager
async def lock_running(
    ctx: Context, caller: Caller, name: str, reopen: ExperimentState | None = None
) -> AsyncIterator[tuple[Connection, Experiment]]:
    """Locks a running experiment. One that is in the state `reopen` is first set running again."""
    found = await find(ctx, caller, name)
    async with ctx.db.write() as conn:
        if reopen:
            await experiments.reopen(conn, found.key, reopen)
        if (experiment := await experiments.lock_running(conn, found.key)) is None:
            advice = FAILURE_REASON if found.state is ExperimentState.FAILED else "Run another."
            raise Problem(409, "experiment_ended", f"The experiment {name} has ended. {advice}")
        yield conn, experiment


async def wake(ctx: Context, experiment: Experiment) -> None:
    """Starts or signals the workflow. If Temporal is down, `revive_experiments` does it later."""
    with suppress(TemporalUnavailable):
        await ctx.orchestrator.start_or_wake(WORKFLOW_TYPE, experiment.key.workflow_id, experiment.key)
