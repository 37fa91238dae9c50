"""Running the periodic tasks: each once a *tick*, on one worker at a time.

Ticks are turns of a loop inside one long activity, so an idle system writes almost no history. For a
moment after a worker is thought dead two may tick at once, so a task must be safe beside itself.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog
from temporalio import activity

from services.batches.queue import gather_batches
from services.context import WorkerContext
from services.erasure.worker import erase_users
from services.evaluations.approval_reminders import remind_approvers
from services.evaluations.reconciler import reconcile
from services.experiments.scratch import discard_scratch_datasets
from services.experiments.worker import revive_experiments
from services.jobs.worker import revive_jobs
from services.monitoring.monitors import check_monitors, fold_tallies
from services.monitoring.pruning import prune_ledger
from services.monitoring.webhooks import deliver_webhooks
from services.sampling.backfill_worker import revive_backfills
from services.sampling.paged_rules import score_paged_rules
from services.sampling.sampler import sample
from services.search.indexing import update_search_index
from services.traces.retention import enforce_retention
from store.traces import packing, runs

log = structlog.get_logger(__name__)

PeriodicTask = Callable[[WorkerContext], Awaitable[bool | None]]
"""One that returns True has work left, and runs again without waiting for the next tick."""


async def derive_lagging(ctx: WorkerContext) -> None:
    await runs.derive_lagging(ctx.db, ctx.reader)


async def pack_runs(ctx: WorkerContext) -> None:
    await packing.pack_settled(ctx.db, ctx.options.tick_seconds)


PERIODIC_TASKS: tuple[PeriodicTask, ...] = (
    derive_lagging,
    reconcile,
    sample,
    score_paged_rules,
    revive_backfills,
    revive_experiments,
    revive_jobs,
    gather_batches,
    fold_tallies,
    check_monitors,
    prune_ledger,
    remind_approvers,
    deliver_webhooks,
    enforce_retention,
    update_search_index,
    discard_scratch_datasets,
    erase_users,
    pack_runs,
)
"""Their function names are the values of a metric label, so renaming one breaks operators' alerts."""


async def keep_ticking(ctx: WorkerContext, seconds: float) -> None:
    """Runs each task for `seconds`, in a loop of its own so that a slow or failing one holds up no other.

    The next activity cannot begin until this one ends, so a task that is still at work one tick after the end
    is cancelled. Like one whose worker died, it carries on from what it has committed.
    """
    deadline = time.monotonic() + seconds
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds + ctx.options.tick_seconds), asyncio.TaskGroup() as loops:
            for task in PERIODIC_TASKS:
                loops.create_task(_repeat(ctx, task, deadline))


async def _repeat(ctx: WorkerContext, task: PeriodicTask, deadline: float) -> None:
    while time.monotonic() < deadline and not activity.is_worker_shutdown():
        try:
            has_work_left = await task(ctx)
            ctx.metrics.task_succeeded_at.labels(task.__name__).set_to_current_time()
            if has_work_left:
                continue
        except Exception as error:
            ctx.metrics.task_failures.labels(task.__name__).inc()
            log.warning("chore failed", chore=task.__name__, exc_info=error)
        with suppress(TimeoutError):
            pause = min(ctx.options.tick_seconds, deadline - time.monotonic())
            await asyncio.wait_for(activity.wait_for_worker_shutdown(), pause)
