"""The steps of an analysis: read some failures, have a model propose kinds, and count them on the others."""

import asyncio
from functools import partial

from engine.failures import classifier, reading
from engine.failures.analysis import Analysis, Failure
from engine.failures.proposal import Proposal
from engine.failures.reading import ReadFailure
from engine.jobs.inputs import input_bytes
from engine.jobs.job import ERASED, Job, JobStopped
from engine.judge.entries import EvidenceEntry
from engine.policy import Boundary, ContentKind, Policy
from services.context import Context
from services.jobs.running import RunningJob
from store.evaluations import evaluations, subjects
from store.tenancy import policies


async def find_kinds(running: RunningJob) -> None:
    proposal = await running.ask(Proposal, partial(_gather, running))
    data = running.job.data_as(Analysis)
    if kinds := proposal.grounded(len(data.read)):
        draft = classifier.with_kinds(data.classifier, kinds, data.evidence)
        tried = await running.try_draft(draft, data.subject_kind, data.counted)
        if tried.stopped:
            raise JobStopped(f"The count is incomplete. {tried.stopped}")


def usable_kinds(policy: Policy) -> frozenset[ContentKind]:
    """What the model is shown. One kind of content that nobody may read would hide all that it wrote."""
    return policy.allowed(Boundary.JUDGE_TRANSFER) & policy.allowed(Boundary.READ)


async def read_failures(ctx: Context, job: Job, data: Analysis) -> list[ReadFailure]:
    """Reads the failures for the model, less any that have been erased since they were drawn."""
    async with ctx.db.read() as conn:
        rows = await evaluations.get_many(conn, [failure.evaluation_id for failure in data.read])
    by_id, found = {row.evaluation_id: row for row in rows}, []
    for failed in (by_id[failure.evaluation_id] for failure in data.read):
        loaded = await subjects.read(ctx.db, ctx.reader, job.project_id, failed.subject, with_content=True)
        if loaded and not loaded.subject.content.erased:
            found.append(ReadFailure(failed, loaded.subject))
    return found


async def _gather(running: RunningJob) -> list[EvidenceEntry]:
    ctx, job, data = running.ctx, running.job, running.job.data_as(Analysis)
    if not (found := await read_failures(ctx, job, data)):
        raise JobStopped(ERASED)
    version = await ctx.versions.get(job.project_id, job.evaluator_id, job.version)
    async with ctx.db.read() as conn:
        policy = await policies.get(conn, job.project_id)
    # A denied transcript stops the job when it asks, and must not be masked into an empty input.
    allowed = usable_kinds(policy) | {ContentKind.MODEL_TRANSCRIPT}
    read = tuple(Failure.model_validate(each.evaluation, from_attributes=True) for each in found)
    evidence = await asyncio.to_thread(reading.evidence_for, [each.subject for each in found], allowed)
    await running.save(data.model_copy(update={"read": read, "evidence": evidence}))
    room = input_bytes(ctx.judge_defaults, job.draft(job.task).judge)
    return await asyncio.to_thread(reading.task_input, version, found, allowed, room)
