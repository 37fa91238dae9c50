"""Starts and reads the jobs that draft a better judge and test it. They change no version and no memory."""

from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel, JsonValue, StrictBool

from engine.access import Caller
from engine.evaluations.subjects import SubjectName
from engine.evaluators.judge import Selector
from engine.evaluators.versions import Version, VersionRef
from engine.improvement.cases import MIN_DISAGREEMENTS, choose
from engine.improvement.decision import Decision, DraftComparison
from engine.improvement.record import DraftFacts, Improvement, LabelCounts, drafted
from engine.improvement.reply import DraftReply
from engine.improvement.tries import FALSE_RECOMMENDATIONS, TRIES_IN_A_ROUND, Try
from engine.jobs.job import Job, JobState, JobType
from engine.judge.prompt_templates.improve_v1 import TEMPLATE
from engine.policy import Boundary, ContentKind
from engine.short_names import short_name
from engine.validation import Invalid
from services.context import Context
from services.evaluators import evaluators
from services.improvement import cases, cost, plan
from services.improvement.cost import Cost
from services.jobs import jobs
from services.jobs.jobs import JobView, ModelChoice
from services.paging import Page, Paging, Serial
from services.problems import Problem
from services.tenancy import policy
from store.jobs import jobs as job_rows


class NewImprovement(ModelChoice):
    """`model` and `model_profile` choose the model that drafts. The draft keeps the version's own."""

    evaluator: VersionRef
    test_on_imported: StrictBool = False
    """Says that the imported labels were chosen without regard to any judge's verdict."""


class TryView(BaseModel):
    """A try's place among those on the metric's held-out labels, by any key and for any version."""

    round: int
    number: int
    limit: int = TRIES_IN_A_ROUND
    """After this try of a round, its held-out labels are worn out."""
    confidence: float
    """The level of the interval that must show a gain."""
    false_recommendations: float = FALSE_RECOMMENDATIONS
    """The most that the chance is of recommending, in the whole round, any draft that is no better."""


class Estimate(BaseModel):
    labels: LabelCounts
    next_try: TryView
    cases: int
    """How many subjects of the working part the model would be shown."""
    model: str
    cost: Cost


class ImprovementView(JobView):
    recommended: bool
    labels: LabelCounts
    this_try: TryView | None
    """Null until the test begins."""
    comparison: DraftComparison | None
    draft: DraftFacts | None
    file: dict[str, JsonValue] | None
    """The draft as an evaluator's file. A version made from it has `draft.digest`. It is content."""
    file_withheld: str | None


class _Prepared(NamedTuple):
    estimate: Estimate
    version: Version
    job: Job
    copies: frozenset[SubjectName]


async def estimate(ctx: Context, caller: Caller, asked: NewImprovement) -> Estimate:
    """Says what a try would use and cost. It calls no model, and stores nothing."""
    return (await _prepare(ctx, caller, asked)).estimate


async def start(ctx: Context, caller: Caller, asked: NewImprovement) -> ImprovementView:
    estimated, version, job, copies = await _prepare(ctx, caller, asked)
    if shortfall := estimated.cost.shortfall:
        raise Problem(429, "over_budget", shortfall)
    async with ctx.db.write() as conn:
        planned = (await plan.store(conn, version, asked.test_on_imported)).without(copies)
        plan.require_enough(planned)
        data = _data(planned, asked)
        job = await job_rows.create(conn, replace(job, data=data.model_dump_json()))
        await job_rows.add_sources(conn, job, [case.subject for case in data.cases])
    await jobs.launch(ctx, job)
    return await _view(ctx, caller, job)


async def get(ctx: Context, caller: Caller, job_id: str) -> ImprovementView:
    return await _view(ctx, caller, await _find(ctx, caller, job_id))


async def cancel(ctx: Context, caller: Caller, job_id: str) -> ImprovementView:
    return await _view(ctx, caller, await jobs.cancel(ctx, await _find(ctx, caller, job_id)))


async def page(
    ctx: Context, caller: Caller, evaluator_id: str | None, paging: Paging
) -> Page[ImprovementView]:
    async with ctx.db.read() as conn:
        found = await job_rows.newest(
            conn, caller.project_id, JobType.IMPROVE, evaluator_id, paging.after(Serial), paging.fetch
        )
    serials = {job.job_id: job.serial for job in found}
    return paging.page([await _view(ctx, caller, job) for job in found], lambda view: serials[view.job_id])


async def _prepare(ctx: Context, caller: Caller, asked: NewImprovement) -> _Prepared:
    """Refuses all that can be refused without spending. The job that it returns is not stored."""
    version = await evaluators.find_version(
        ctx, caller, asked.evaluator.evaluator_id, asked.evaluator.version
    )
    plan.require_judge(version)
    task = jobs.define_task(ctx, version, TEMPLATE, asked)
    await _require_policy(ctx, caller, version)
    async with ctx.db.read() as conn:
        planned = await plan.read(conn, version, asked.test_on_imported)
    plan.require_enough(planned)
    job = jobs.new_job(JobType.IMPROVE, version, task, data := _data(planned, asked))
    drafter = job.draft(task)
    found = await cases.read(ctx, version, data.cases)
    copies = await cases.copies_among(ctx, version, found, planned.questions)
    plan.require_test(planned := planned.without(copies))
    entries = await cases.input_for(ctx, version, drafter, found)
    if (shown := len(entries) - 1) < MIN_DISAGREEMENTS:
        reason = f"Only {shown} cases fit beside the rubric in the context of {drafter.judge.model}."
        raise Invalid("model", f"{reason} Draft with a larger model: see --model and --model-profile.")
    estimated = Estimate(
        labels=planned.counts,
        next_try=_try_view(planned.this_try),
        cases=shown,
        model=drafter.judge.model,
        cost=await cost.estimate(ctx, planned, drafter, entries),
    )
    return _Prepared(estimated, version, job, copies)


async def _require_policy(ctx: Context, caller: Caller, version: Version) -> None:
    rules, notes = await policy.get(ctx, caller), [ContentKind.MODEL_TRANSCRIPT]
    sent = [*ContentKind] if Selector.TOOL_CALLS in version.judge.evidence else notes
    if refusal := rules.refusal(sent, Boundary.JUDGE_TRANSFER) or rules.refusal(notes, Boundary.READ):
        raise Problem(403, "content_withheld", f"A draft is made from content. {refusal.explain()}")


def _data(planned: plan.Plan, asked: NewImprovement) -> Improvement:
    chosen = choose(planned.judged, seed=str(planned.this_try))
    return Improvement(test_on_imported=asked.test_on_imported, labels=planned.counts, cases=tuple(chosen))


async def _find(ctx: Context, caller: Caller, job_id: str) -> Job:
    return await jobs.find(
        ctx, caller, JobType.IMPROVE, job_id, "`jurat evaluators improvements` lists them."
    )


async def _view(ctx: Context, caller: Caller, job: Job) -> ImprovementView:
    data, file, hidden = job.data_as(Improvement), None, None
    if data.draft:
        reply, hidden = await jobs.read_reply(ctx, caller, job, DraftReply)
        version = await ctx.versions.get(job.project_id, job.evaluator_id, job.version)
        file = _file(version, reply, data.draft) if reply else None
    is_better = data.comparison is not None and data.comparison.decision is Decision.RECOMMENDED
    return ImprovementView(
        **dict(await jobs.view(ctx, job)),
        recommended=is_better and job.state is JobState.COMPLETED,
        labels=data.labels,
        this_try=data.this_try and _try_view(data.this_try),
        comparison=data.comparison,
        draft=data.draft,
        file=file,
        file_withheld=hidden,
    )


def _file(version: Version, reply: DraftReply, draft: DraftFacts) -> dict[str, JsonValue]:
    return {
        "evaluator_id": version.evaluator_id,
        "kind": short_name(version.definition.kind),
        "metric_name": version.metric_name,
        "config": drafted(version.definition, reply.instructions, draft.memory).portable,
    }


def _try_view(this_try: Try) -> TryView:
    return TryView(round=this_try.round, number=this_try.number, confidence=this_try.confidence)
