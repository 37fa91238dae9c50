"""A running job, as a worker sees it. Each method finds what it did before, so a job can begin again."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from pydantic import BaseModel

from clients.temporal import TemporalUnavailable
from engine.evaluations.evaluation import Evaluation, Request
from engine.evaluations.identity import Origin
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.versions import Definition, Version
from engine.jobs.job import Data, Job, JobState, JobStopped
from engine.jobs.tries import Tried, next_subjects
from engine.judge.entries import EvidenceEntry
from engine.policy import Boundary
from services.context import WorkerContext
from services.evaluations import start
from services.evaluations.launch import start_workflows
from store.database import Connection
from store.evaluations import evaluations
from store.evaluators import trials
from store.jobs import jobs, texts
from store.sampling import flow
from store.tenancy import policies, projects

MAX_RUNNING = 16
_PAUSE_SECONDS = 0.5


class Interrupted(Exception):
    """The job has ended, or this activity should. If the job still runs, the next one begins it again."""


@dataclass
class RunningJob:
    ctx: WorkerContext
    job: Job
    should_yield: Callable[[], bool]

    async def ask(self, shape: type[Data], gather: Callable[[], Awaitable[Sequence[EvidenceEntry]]]) -> Data:
        """Returns the reply to the job's task. Raises JobStopped if there will be none.

        `gather` reads the input from the job's sources. Each entry must declare its kinds of content.
        """
        job_id = self.job.job_id
        async with self.ctx.db.read() as conn:
            has_input = await texts.exist(conn, job_id)
        if not has_input:
            await self._store_input(tuple(await gather()))
        async with self.ctx.db.read() as conn:
            reply = await texts.reply_of(conn, job_id)
        if reply is None:
            tried = await self.try_draft(self.job.task, SubjectKind.TURN, [job_id])
            async with self._lock() as conn:
                reply = await texts.reply_of(conn, job_id)
            if reply is None:
                why = tried.stopped or tried.evaluations[job_id].reason
                raise JobStopped(f"The job got no answer from its model. {why}")
        return shape.model_validate_json(reply)

    async def try_draft(self, definition: Definition, kind: SubjectKind, refs: Sequence[str]) -> Tried:
        """Tries a draft on these subjects, a few at a time and in order, and waits for them all."""
        draft = self.job.draft(definition)
        while True:
            async with self._lock() as conn:
                step = await self._claim_next(conn, draft, kind, refs)
                project = await projects.get(conn, self.job.project_id)
            if isinstance(step, Tried):
                return step
            with suppress(TemporalUnavailable):  # The reconciler starts them later.
                await start_workflows(self.ctx, project, draft, step)
            if self.should_yield():
                raise Interrupted
            await asyncio.sleep(min(_PAUSE_SECONDS, self.ctx.options.tick_seconds))

    async def save(self, data: BaseModel) -> None:
        """Replaces the job's data, which must hold no content."""
        async with self._lock() as conn:
            self.job = await jobs.save(conn, replace(self.job, data=data.model_dump_json()))

    async def lock(self, conn: Connection) -> None:
        """Locks the job in a transaction of the caller's own. Raises Interrupted if the job has ended."""
        self.job = await jobs.lock(conn, self.job.job_id)
        if self.job.state is not JobState.RUNNING:
            raise Interrupted

    @asynccontextmanager
    async def _lock(self) -> AsyncIterator[Connection]:
        async with self.ctx.db.write() as conn:
            await self.lock(conn)
            yield conn

    async def _store_input(self, entries: tuple[EvidenceEntry, ...]) -> None:
        async with self._lock() as conn:
            if await texts.put_input(conn, self.job, entries):
                kinds = {*self.job.kinds, *(kind for entry in entries for kind in entry.kinds)}
                self.job = await jobs.save(conn, replace(self.job, kinds=tuple(sorted(kinds))))

    async def _claim_next(
        self, conn: Connection, draft: Version, kind: SubjectKind, refs: Sequence[str]
    ) -> list[Evaluation] | Tried:
        earlier = await evaluations.generations_of(conn, draft, kind, refs)
        found = {ref: generations[0] for ref, generations in earlier.items()}
        max_running = min(MAX_RUNNING, max(1, self.ctx.options.max_bulk_in_flight // 4))
        step = next_subjects(refs, found, await flow.status_of(conn, draft), max_running)
        if isinstance(step, Tried):
            return step
        # A draft's own words derive from the job's content, which its evaluations do not know.
        policy = await policies.get(conn, self.job.project_id)
        if step and (refusal := policy.refusal(self.job.kinds, Boundary.JUDGE_TRANSFER)):
            is_busy = any(evaluation.unfinished for evaluation in found.values())
            return [] if is_busy else Tried(found, refusal.explain())
        if step and not found:
            await trials.keep_draft(conn, draft)
        requests = [Request(draft, SubjectName(kind, ref), Origin.JOB, self.job.job_id) for ref in step]
        claimed = [await start.claim(conn, request, earlier[request.subject.ref]) for request in requests]
        return [evaluation for evaluation in claimed if evaluation]
