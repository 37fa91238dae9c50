"""The worker role: Temporal workers for the ordinary steps and for model calls."""

import asyncio
import gc
from contextlib import suppress
from datetime import timedelta
from functools import partial

import structlog
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from activities.contracts.worker import HEARTBEAT_SECONDS, model_queue
from activities.interceptors import ActivityGuard
from activities.registry import model_activities, ordinary_activities
from clients.temporal import Orchestrator, TemporalUnavailable
from engine.evaluations.identity import SEARCH_ATTRIBUTES
from engine.options import takeover_time
from server.settings import Settings
from server.wiring import worker_resources
from services.context import Context, WorkerContext
from workflows.registry import WORKFLOWS, RareHeartbeats
from workflows.tick import TICK_WORKFLOW_TYPE

log = structlog.get_logger(__name__)

_STOP_GRACE = timedelta(seconds=5)
"""How long a stopping worker lets a step finish. One that does not is retried on the next worker."""
_TICK_CHECK_SECONDS = 30

_Worker = partial(
    Worker,
    # Cancellation reaches an activity with its heartbeat, so heartbeats are not held back.
    max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
    graceful_shutdown_timeout=_STOP_GRACE,
)


async def prepare_namespace(orchestrator: Orchestrator) -> None:
    if not await orchestrator.register_search_attributes():
        log.warning("register these Keyword search attributes if they are missing", names=SEARCH_ATTRIBUTES)


async def work(settings: Settings, shared: Context, stop: asyncio.Event) -> None:
    async with worker_resources(settings, shared) as ctx, asyncio.TaskGroup() as tasks:
        tasks.create_task(_take_steps(ctx, stop))
        tasks.create_task(_call_models(ctx, stop))
        ticking = tasks.create_task(_keep_tick_running(ctx.orchestrator))
        log.info("worker started", task_queue=ctx.orchestrator.task_queue)
        await stop.wait()
        ticking.cancel()


async def _take_steps(ctx: WorkerContext, stop: asyncio.Event) -> None:
    async with _Worker(
        ctx.orchestrator.client,
        task_queue=ctx.orchestrator.task_queue,
        workflows=WORKFLOWS,
        # The sandbox imports a workflow's module anew for each run, so only the tests use it.
        workflow_runner=UnsandboxedWorkflowRunner(),
        activities=ordinary_activities(ctx),
        interceptors=[ActivityGuard(ctx.metrics), RareHeartbeats(takeover_time(ctx.options.tick_seconds))],
        max_concurrent_activities=500,
        # Local steps hold their task while they wait for the database. Any more would only queue for it, and
        # in Temporal's queue they keep their priorities.
        max_concurrent_workflow_tasks=40,
        max_cached_workflows=300,
        # By default, a dead worker's workflows wait ten seconds for it before another takes them.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
    ):
        await stop.wait()


async def _call_models(ctx: WorkerContext, stop: asyncio.Event) -> None:
    """Turns queue until the model's SDK has loaded, since waiting inside one would use up its time."""
    await ctx.models.warm_up()
    # A full collection over all that is now imported would stall every workflow task.
    gc.freeze()
    # A workflow that has left the cache is a cycle, and old, so only a full collection frees it.
    gc.set_threshold(gc.get_threshold()[0], 1, 1)
    async with _Worker(
        ctx.orchestrator.client,
        task_queue=model_queue(ctx.orchestrator.task_queue),
        activities=model_activities(ctx),
        interceptors=[ActivityGuard(ctx.metrics)],
        max_concurrent_activities=ctx.options.max_concurrent_model_calls,
    ):
        await stop.wait()


async def _keep_tick_running(orchestrator: Orchestrator) -> None:
    """Also brings it back if someone has terminated it."""
    while True:
        with suppress(TemporalUnavailable):
            await orchestrator.keep_running(TICK_WORKFLOW_TYPE, f"{orchestrator.task_queue}-tick")
        await asyncio.sleep(_TICK_CHECK_SECONDS)
