"""Reading an analysis, with whatever the caller may not see left out."""

from collections.abc import Mapping
from datetime import datetime

from engine.access import Caller
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.subjects import SubjectKind
from engine.failures.analysis import Analysis
from engine.failures.counts import CountedKind, Coverage, count_kinds, coverage_of
from engine.failures.notes import notes_on
from engine.failures.proposal import Proposal
from engine.jobs.job import Job, JobState, JobType
from services.context import Context
from services.jobs import jobs
from services.paging import Page, Paging, Serial
from store.jobs import jobs as job_rows


class AnalysisSummary(jobs.JobView):
    subject_kind: SubjectKind
    where: tuple[str, ...]
    since: datetime | None
    until: datetime | None
    failures: int
    """How many matched, and could be drawn."""
    read: int
    coverage: Coverage


class AnalysisView(AnalysisSummary):
    kinds: list[CountedKind] | None
    """Content. Null until the model has replied, or if withheld. It ends with `other` and `no failure`."""
    kinds_withheld: str | None
    notes: list[str]
    """What to know before relying on the figures."""


async def find(ctx: Context, caller: Caller, job_id: str) -> Job:
    return await jobs.find(ctx, caller, JobType.FAILURE_KINDS, job_id, "`jurat failures list` shows them.")


async def get(ctx: Context, caller: Caller, job_id: str) -> AnalysisView:
    return await view(ctx, caller, await find(ctx, caller, job_id))


async def cancel(ctx: Context, caller: Caller, job_id: str) -> AnalysisView:
    return await view(ctx, caller, await jobs.cancel(ctx, await find(ctx, caller, job_id)))


async def page(
    ctx: Context, caller: Caller, evaluator_id: str | None, paging: Paging
) -> Page[AnalysisSummary]:
    wanted = (caller.project_id, JobType.FAILURE_KINDS, evaluator_id)
    async with ctx.db.read() as conn:
        found = await job_rows.newest(conn, *wanted, paging.after(Serial), paging.fetch)
    kept, cursor = paging.cut(found, lambda job: job.serial)
    items = [await _summary(ctx, job, await _counted(ctx, job)) for job in kept]
    return Page(items=items, next_cursor=cursor)


async def view(ctx: Context, caller: Caller, job: Job) -> AnalysisView:
    # In this order, a reply that is found shows that no erasure has yet emptied the counted results.
    counted = await _counted(ctx, job)
    proposal, withheld = await jobs.read_reply(ctx, caller, job, Proposal)
    data, kinds, has_ended = job.data_as(Analysis), None, job.state is not JobState.RUNNING
    if proposal:
        kinds = count_kinds(data, proposal.grounded(len(data.read)), counted, has_ended)
    return AnalysisView(
        **dict(await _summary(ctx, job, counted)),
        kinds=kinds,
        kinds_withheld=withheld,
        notes=notes_on(data, proposal, counted) if proposal and has_ended else [],
    )


async def _counted(ctx: Context, job: Job) -> dict[str, Evaluation]:
    async with ctx.db.read() as conn:
        return {each.subject_ref: each for each in await job_rows.tries_of(conn, job)}


async def _summary(ctx: Context, job: Job, counted: Mapping[str, Evaluation]) -> AnalysisSummary:
    data = job.data_as(Analysis)
    return AnalysisSummary(
        **dict(await jobs.view(ctx, job)),
        **data.model_dump(include={"subject_kind", "where", "since", "until"}),
        failures=data.total,
        read=len(data.read),
        coverage=coverage_of(data, counted),
    )
