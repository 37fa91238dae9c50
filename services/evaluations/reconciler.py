"""The reconciler: a periodic task that makes Temporal agree with each unfinished evaluation's row.

It checks a row more rarely as the row ages, so thousands of long waits cost almost nothing.
"""

import asyncio
from datetime import datetime, timedelta

import structlog

from clients.temporal import TemporalUnavailable, WorkflowStatus
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import Cancelled, ErrorType, Failed, State
from engine.evaluators.versions import Version
from services.admission.worker import repair_tickets
from services.context import WorkerContext
from services.evaluations.finish import finish
from services.evaluations.launch import start_workflows
from store.admission import tickets
from store.database import StoreUnavailable, now
from store.evaluations import conversations, evaluations
from store.tenancy import projects

log = structlog.get_logger(__name__)

_PAGE = 20
_MIN_INTERVAL_TICKS = 2
_MIN_WAITING_INTERVAL_TICKS = 6
"""One that waits holds no slot and no money, so there is less hurry to find its workflow gone."""
_MAX_INTERVAL = timedelta(minutes=30)
_LONG_WAIT = timedelta(minutes=1)


async def reconcile(ctx: WorkerContext) -> None:
    await repair_tickets(ctx)
    while True:
        async with ctx.db.read() as conn:
            due = await evaluations.due_for_check(conn, _PAGE)
            if not due:
                return
            queued = await tickets.unstarted(conn, [each.workflow_id for each in due])
        unsure = [each for each in due if each.cancel_requested or each.workflow_id not in queued]
        await asyncio.gather(*(_check(ctx, evaluation) for evaluation in unsure))
        async with ctx.db.write() as conn:
            await evaluations.postpone_checks(conn, [(each, _next_check(ctx, each)) for each in due])
        if len(due) < _PAGE:
            return


def _next_check(ctx: WorkerContext, evaluation: Evaluation) -> datetime:
    age = now() - evaluation.started_at
    is_waiting = evaluation.state in (State.AWAITING_APPROVAL, State.SCHEDULED)
    if is_waiting and age > _LONG_WAIT:
        # A decision or a cancellation brings the check forward.
        return now() + _MAX_INTERVAL
    ticks = _MIN_WAITING_INTERVAL_TICKS if is_waiting else _MIN_INTERVAL_TICKS
    soonest = timedelta(seconds=ticks * ctx.options.tick_seconds)
    return now() + min(max(age / 2, soonest, evaluations.STARTER_GRACE), _MAX_INTERVAL)


async def _check(ctx: WorkerContext, evaluation: Evaluation) -> None:
    """Repairs one row. It only logs an error, or a page of broken rows would hide all the rest."""
    for remedy in (_repair, _fail_if_abandoned):
        try:
            await remedy(ctx, evaluation)
            return
        except (StoreUnavailable, TemporalUnavailable):
            raise
        except Exception as error:
            log.error("evaluation not reconciled", evaluation_id=evaluation.evaluation_id, exc_info=error)


async def _repair(ctx: WorkerContext, evaluation: Evaluation) -> None:
    """Repeats a lost cancellation, signal or start, or ends a row whose workflow is gone."""
    version = await ctx.versions.get(evaluation.project_id, evaluation.evaluator_id, evaluation.version)
    status = await ctx.orchestrator.status(evaluation.workflow_id)
    if has_begun := status is WorkflowStatus.UNKNOWN and await _has_begun(ctx, evaluation, version):
        # A slow starter may have started it since Temporal answered.
        status = await ctx.orchestrator.status(evaluation.workflow_id)
    if status is WorkflowStatus.RUNNING:
        if evaluation.cancel_requested:
            await ctx.orchestrator.cancel(evaluation.workflow_id)
        elif evaluation.wake_wanted:
            await ctx.orchestrator.wake(evaluation.workflow_id)
    elif evaluation.cancel_requested or status is WorkflowStatus.CANCELLED:
        await finish(ctx, evaluation.execution, version, Cancelled())
    elif status is WorkflowStatus.CLOSED or has_begun:
        await finish(ctx, evaluation.execution, version, Failed(ErrorType.WORKFLOW_LOST))
    else:
        async with ctx.db.read() as conn:
            project = await projects.get(conn, evaluation.project_id)
        await start_workflows(ctx, project, version, [evaluation])


async def _fail_if_abandoned(ctx: WorkerContext, evaluation: Evaluation) -> None:
    """Ends a row that could not be repaired, if it has no running workflow that would ever end it."""
    if await ctx.orchestrator.status(evaluation.workflow_id) is not WorkflowStatus.RUNNING:
        await finish(ctx, evaluation.execution, None, Cancelled() if evaluation.cancel_requested else None)


async def _has_begun(ctx: WorkerContext, evaluation: Evaluation, version: Version) -> bool:
    """Tells a workflow that Temporal has forgotten from one that was never started."""
    if not version.config.uses_model:
        return False
    async with ctx.db.read() as conn:
        return await conversations.get(conn, evaluation.workflow_id, version.judge) is not None
