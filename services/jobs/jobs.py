"""Starting, reading and ending jobs, whatever their type."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from clients.temporal import TemporalUnavailable
from engine.access import Caller, Name
from engine.evaluations.subjects import SubjectName
from engine.evaluators.defaults import define
from engine.evaluators.judge import DEFAULT_PROFILE
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.model_task import ModelTaskConfig
from engine.evaluators.versions import Definition, Version
from engine.jobs.job import ERASED, ID_PREFIX, WORKFLOW_TYPE, Data, Job, JobState, JobType
from engine.judge.task_template import TaskTemplate
from engine.sampling.flow import NO_WORKER, UNLIMITED, Blocker, Obstacle
from engine.text import Text
from engine.validation import Invalid, Strict
from services.context import Context
from services.evaluations.cancel import request_cancel
from services.problems import Problem, not_found
from services.sampling.rules import PinnedVersion, pinned
from services.tenancy import policy
from store.database import Connection, now
from store.jobs import jobs, texts
from store.sampling import flow, rules


class ModelChoice(Strict):
    model: Annotated[Text, Field(min_length=1, max_length=300)] | None = None
    model_profile: Name | None = None
    """With neither of these, the judge's own model is used, or for any other evaluator the server's."""


class JobView(BaseModel):
    job_id: str
    evaluator: PinnedVersion
    state: JobState
    waiting_for: Blocker | None
    reason: str | None
    """Why it waits, or why it ended early."""
    model: str
    cost_nanos: int
    """Of the model calls that have ended."""
    erased: bool
    workflow_id: str
    created_at: datetime
    finished_at: datetime | None


def define_task(ctx: Context, version: Version, template: TaskTemplate, asked: ModelChoice) -> Definition:
    """Resolves the model and caps of a task about this version. Refuses a model with no price or profile."""
    own = version.judge if version.config.uses_model else None
    profile = asked.model_profile or (own.model_profile if own else DEFAULT_PROFILE)
    model = asked.model or (own.model if own and own.model_profile == profile else None)
    config = ModelTaskConfig(task=template.name, model=model, model_profile=profile)
    try:
        return define(EvaluatorKind.MODEL_TASK, config, ctx.judge_defaults, {}, now())
    except Invalid as error:
        raise Invalid(error.field.removeprefix("config."), error.reason) from None


def new_job(job_type: JobType, version: Version, task: Definition, data: BaseModel) -> Job:
    names = (ID_PREFIX + secrets.token_hex(8), version.project_id, version.evaluator_id, version.version)
    return Job(*names, job_type, task, data.model_dump_json(), now())


async def start(ctx: Context, job: Job, sources: Collection[SubjectName]) -> Job:
    """Stores a job and starts it. Its sources are stored before any is read, so no erasure can miss it."""
    async with ctx.db.write() as conn:
        job = await jobs.create(conn, job)
        await jobs.add_sources(conn, job, sources)
    await launch(ctx, job)
    return job


async def launch(ctx: Context, job: Job) -> None:
    with suppress(TemporalUnavailable):  # `revive_jobs` starts it later.
        await ctx.orchestrator.keep_running(WORKFLOW_TYPE, job.job_id, job.job_id)


async def find(ctx: Context, caller: Caller, job_type: JobType, job_id: str, hint: str) -> Job:
    async with ctx.db.read() as conn:
        job = await jobs.get(conn, job_id)
    if job is None or (job.project_id, job.job_type) != (caller.project_id, job_type):
        raise not_found("job", job_id, hint)
    return job


async def view(ctx: Context, job: Job) -> JobView:
    version = await ctx.versions.get(job.project_id, job.evaluator_id, job.version)
    async with ctx.db.read() as conn:
        cost = await jobs.cost_nanos(conn, job)
        obstacle = await _obstacle(conn, job) if job.state is JobState.RUNNING else None
    return JobView(
        **{name: getattr(job, name) for name in ("job_id", "state", "erased", "created_at", "finished_at")},
        evaluator=pinned(version),
        waiting_for=obstacle and obstacle.blocker,
        reason=obstacle.reason if obstacle else job.reason,
        model=job.draft(job.task).judge.model,
        cost_nanos=cost,
        workflow_id=job.job_id,
    )


async def read_reply(
    ctx: Context, caller: Caller, job: Job, shape: type[Data]
) -> tuple[Data | None, str | None]:
    """Returns the model's reply, or else why the caller may not have it. Both are None if there is none."""
    if job.erased:
        return None, ERASED
    if hidden := policy.why_hidden(caller, await policy.get(ctx, caller), job.kinds):
        return None, hidden
    async with ctx.db.read() as conn:
        reply = await texts.reply_of(conn, job.job_id)
        current = await jobs.get(conn, job.job_id)
    if current and current.kinds != job.kinds:  # The model has been given more kinds since `job` was read.
        return await read_reply(ctx, caller, current, shape)
    return shape.model_validate_json(reply) if reply else None, None


async def cancel(ctx: Context, job: Job) -> Job:
    """Cancels a job. Doing so again changes nothing, but one that ended in another way is refused."""
    ended = await end(ctx, job.job_id, JobState.CANCELLED)
    if ended.state is not JobState.CANCELLED:
        raise Problem(409, "job_ended", f"The job has already ended as {ended.state}.")
    return ended


async def end(ctx: Context, job_id: str, state: JobState, reason: str | None = None) -> Job:
    async with ctx.db.write() as conn:
        return await end_locked(conn, await jobs.lock(conn, job_id), state, reason)


async def end_locked(conn: Connection, locked: Job, state: JobState, reason: str | None) -> Job:
    """Ends a job and cancels its evaluations, unless it has already ended."""
    if locked.state is not JobState.RUNNING:
        return locked
    await request_cancel(conn, jobs.own_evaluations(locked))
    await texts.delete_input(conn, locked.job_id)
    return await jobs.save(conn, replace(locked, state=state, reason=reason, finished_at=now()))


async def _obstacle(conn: Connection, job: Job) -> Obstacle | None:
    if not rules.is_ticking(await rules.latest_tick(conn)):
        return NO_WORKER
    obstacle = (await flow.status_with_queue(conn, job.draft(job.task))).obstacle(0, UNLIMITED)
    # A job does not wait for budget. Its last calls may have spent it, and otherwise it stops.
    return obstacle if obstacle and obstacle.blocker is not Blocker.OVER_BUDGET else None
