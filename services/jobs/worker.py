"""A worker's side of a job. Each activity begins the job's steps again, and they skip what is done."""

import time
from collections.abc import Awaitable, Callable

from engine.jobs.job import FAILURE_REASON, WORKFLOW_TYPE, JobState, JobStopped, JobType
from services.context import WorkerContext
from services.failures.steps import find_kinds
from services.improvement.steps import improve
from services.jobs.jobs import end
from services.jobs.running import Interrupted, RunningJob
from store.jobs import jobs

STEPS: dict[JobType, Callable[[RunningJob], Awaitable[None]]] = {
    JobType.IMPROVE: improve,
    JobType.FAILURE_KINDS: find_kinds,
}
"""What each type of job does. It completes by returning, or raises JobStopped."""
_ACTIVITY_SECONDS = 480


async def advance(ctx: WorkerContext, job_id: str, is_stopping: Callable[[], bool]) -> JobState:
    """Works on a job for a few minutes. It waits inside the activity, so a wait writes little history."""
    async with ctx.db.read() as conn:
        job = await jobs.get(conn, job_id)
    if job is None or job.state is not JobState.RUNNING:
        return job.state if job else JobState.CANCELLED
    deadline = time.monotonic() + _ACTIVITY_SECONDS
    running = RunningJob(ctx, job, lambda: is_stopping() or time.monotonic() > deadline)
    try:
        await STEPS[job.job_type](running)
    except Interrupted:
        return running.job.state
    except JobStopped as stop:
        return (await end(ctx, job_id, JobState.STOPPED, stop.reason)).state
    return (await end(ctx, job_id, JobState.COMPLETED)).state


async def fail(ctx: WorkerContext, job_id: str) -> JobState:
    return (await end(ctx, job_id, JobState.FAILED, FAILURE_REASON)).state


async def cancel(ctx: WorkerContext, job_id: str) -> None:
    await end(ctx, job_id, JobState.CANCELLED)


async def revive_jobs(ctx: WorkerContext) -> None:
    """A periodic task. Starts the workflow of a running job if it was never started, or terminated."""
    async with ctx.db.read() as conn:
        running = await jobs.running_ids(conn)
    for job_id in running:
        await ctx.orchestrator.keep_running(WORKFLOW_TYPE, job_id, job_id)
