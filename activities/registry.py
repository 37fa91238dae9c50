"""Which function implements each activity's contract, and which takes over if it keeps failing."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

from temporalio import activity

from activities import tick
from activities.contracts import bulk, evaluation, worker
from activities.evaluation import judge_turn, lifecycle, tool_calls
from activities.retries import Implementation, Payload, Result, halting_on_errors, with_fallback
from engine.jobs.job import JobState
from engine.sampling.backfills import BackfillState
from services import worker_checks
from services.batches import worker as batch_worker
from services.context import WorkerContext
from services.experiments import worker as experiment_worker
from services.experiments.early_stop import EarlyStopper
from services.experiments.lifecycle import cancel_if_running
from services.jobs import worker as job_worker
from services.monitoring import webhook_tests
from services.sampling import backfill_worker, backfills

Activity = Callable[..., Awaitable[Any]]


def ordinary_activities(ctx: WorkerContext) -> list[Activity]:
    return [
        _bind(ctx, evaluation.load_and_score, halting_on_errors(lifecycle.load_and_score)),
        _bind(ctx, evaluation.end_delay, halting_on_errors(lifecycle.end_delay)),
        _bind(ctx, evaluation.load_subject, halting_on_errors(lifecycle.load_subject)),
        _bind(ctx, evaluation.check_policy, halting_on_errors(lifecycle.check_policy)),
        _bind(ctx, evaluation.charge_budget, halting_on_errors(lifecycle.charge_budget)),
        _bind(ctx, evaluation.run_tool, halting_on_errors(tool_calls.run_tool)),
        _bind(ctx, evaluation.open_approvals, lifecycle.open_approvals, lifecycle.halt_approvals),
        _bind(ctx, evaluation.read_approvals, lifecycle.read_approvals, lifecycle.halt_approvals),
        _bind(ctx, evaluation.record_outcome, lifecycle.record_outcome, lifecycle.record_failure),
        _bind(ctx, bulk.advance_experiment, EarlyStopper().advance, experiment_worker.fail),
        _bind(ctx, bulk.cancel_experiment, cancel_if_running),
        _bind(ctx, bulk.advance_backfill, _advance_backfill, backfill_worker.fail),
        _bind(ctx, bulk.cancel_backfill, backfills.cancel_unless_ended),
        _bind(ctx, bulk.advance_job, _advance_job, job_worker.fail),
        _bind(ctx, bulk.cancel_job, job_worker.cancel),
        _bind(ctx, bulk.advance_batch, batch_worker.advance, batch_worker.fail),
        _bind(ctx, worker.examine_worker, worker_checks.examine_worker),
        _bind(ctx, worker.send_test_messages, webhook_tests.send),
        _bind(ctx, worker.keep_ticking, tick.keep_ticking),
    ]


def model_activities(ctx: WorkerContext) -> list[Activity]:
    """These wait on a model or a user's function, so they have a queue and a limit of their own."""
    return [
        _bind(ctx, evaluation.judge_turn, halting_on_errors(judge_turn.judge_turn)),
        _bind(ctx, evaluation.run_check, halting_on_errors(lifecycle.run_check)),
    ]


async def _advance_backfill(ctx: WorkerContext, backfill_id: str) -> BackfillState:
    return await backfill_worker.advance(ctx, backfill_id, is_stopping=activity.is_worker_shutdown)


async def _advance_job(ctx: WorkerContext, job_id: str) -> JobState:
    return await job_worker.advance(ctx, job_id, is_stopping=activity.is_worker_shutdown)


def _bind(
    ctx: WorkerContext,
    contract: Callable[[Payload], Awaitable[Result]],
    function: Implementation[Payload, Result],
    fallback: Implementation[Payload, Result] | None = None,
) -> Activity:
    run = with_fallback(function, fallback) if fallback else function

    # It takes the contract's name and types, but not the definition that Temporal keeps in its attributes.
    @activity.defn
    @functools.wraps(contract, updated=())
    async def bound(payload: Payload) -> Result:
        return await run(ctx, payload)

    return bound
