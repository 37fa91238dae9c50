"""Drawing the failures of an analysis, and starting it or saying what it would cost."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import BaseModel, Field, StrictBool, StrictInt, model_validator

from engine.access import Caller
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.defaults import define
from engine.evaluators.drafts import draft_of
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.versions import Version, VersionRef
from engine.failures import analysis, classifier, cost, reading
from engine.failures.analysis import MIN_READ, Analysis, Failure
from engine.jobs.inputs import input_bytes
from engine.jobs.job import Job, JobType
from engine.judge.prompt_templates.failure_kinds_v1 import TEMPLATE
from engine.policy import Boundary, ContentKind
from engine.scores.conditions import ScoreSource
from engine.text import Text
from engine.usage import Usage
from engine.validation import Invalid
from services import masking
from services.context import Context
from services.evaluators import evaluators
from services.failures.steps import read_failures, usable_kinds
from services.jobs import jobs
from services.paging import TimeParameter
from services.problems import Problem
from services.sampling.rules import PinnedVersion, pinned
from services.tenancy import policy
from services.traces.runs import parse_where
from store.database import now
from store.experiments import failures
from store.sampling import flow
from store.traces.runs import RunFilter

_KINDS = (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION)


class NewAnalysis(jobs.ModelChoice):
    evaluator: VersionRef
    subject_kind: SubjectKind | None = None
    """By default runs, or else steps or sessions if the version has failed only those."""
    where: tuple[Annotated[Text, Field(max_length=2000)], ...] = Field((), max_length=20)
    since: TimeParameter | None = None
    until: TimeParameter | None = None
    """These three are those of `GET /runs`."""
    sample: Annotated[StrictInt, Field(ge=MIN_READ, le=analysis.MAX_READ)] | None = None
    """How many failures the model reads. By default half of them, up to 40."""
    count: Annotated[StrictInt, Field(ge=0, le=analysis.MAX_COUNT)] = analysis.USUAL_COUNT
    """The most other failures to count the kinds on."""
    dry_run: StrictBool = False

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if self.subject_kind not in (None, *_KINDS):
            raise Invalid("subject_kind", "Kinds of failure are found in runs, steps or sessions.")
        if self.since and self.until and self.since >= self.until:
            raise Invalid("since", "It must come before `until`.")
        return self


class AnalysisPlan(BaseModel):
    evaluator: PinnedVersion
    subject_kind: SubjectKind
    model: str
    failures: int
    erased_failures: int
    to_read: int
    to_count: int
    paid_evaluations: int
    """One to propose the kinds, and one for each failure that is counted."""
    estimated_cost_nanos: int
    """From the size of the failures that were drawn, and replies of usual length."""
    worst_case_cost_nanos: int
    """Each of those evaluations, once, at its `max_cost_nanos`."""
    affordable_today: int
    """About how many of them today's budget has room for. The job stops when it is spent."""


@dataclass(frozen=True)
class _Drawn:
    version: Version
    job: Job
    data: Analysis


async def start(ctx: Context, caller: Caller, body: NewAnalysis) -> Job:
    drawn = await _draw(ctx, caller, body)
    sources = [SubjectName(drawn.data.subject_kind, failure.subject_ref) for failure in drawn.data.read]
    return await jobs.start(ctx, drawn.job, sources)


async def plan(ctx: Context, caller: Caller, body: NewAnalysis) -> AnalysisPlan:
    """Draws the failures and sizes their prompts. It calls no model, and charges and stores nothing."""
    drawn, rules = await _draw(ctx, caller, body), await policy.get(ctx, caller)
    data, task = drawn.data, drawn.job.draft(drawn.job.task)
    found, allowed = await read_failures(ctx, drawn.job, data), usable_kinds(rules)
    if not found:
        raise Problem(409, "content_erased", "The failures that were drawn have just been erased. Ask again.")
    room = input_bytes(ctx.judge_defaults, task.judge)
    proposing, counting = await asyncio.to_thread(cost.usual_tokens, drawn.version, found, allowed, room)

    def price(usage: Usage) -> int:
        return ctx.judge_defaults.cost_nanos(task.judge.model_profile, task.judge.model, usage, now()) or 0

    async with ctx.db.read() as conn:
        status = await flow.status_of(conn, task)
    count, each_cap = len(data.counted), drawn.job.draft(data.classifier).judge.max_cost_nanos
    return AnalysisPlan(
        evaluator=pinned(drawn.version),
        subject_kind=data.subject_kind,
        model=task.judge.model,
        failures=data.total,
        erased_failures=data.erased,
        to_read=len(data.read),
        to_count=count,
        paid_evaluations=1 + count,
        estimated_cost_nanos=price(proposing) + count * min(price(counting), each_cap),
        worst_case_cost_nanos=task.judge.max_cost_nanos + count * each_cap,
        affordable_today=min(1 + count, cost.affordable(status, proposing, counting, price)),
    )


async def _draw(ctx: Context, caller: Caller, body: NewAnalysis) -> _Drawn:
    version = await evaluators.find_version(ctx, caller, body.evaluator.evaluator_id, body.evaluator.version)
    version.require_scoring("evaluator")
    if version.config.categories or version.config.measures_in:
        raise Invalid("evaluator", f"{version} gives no pass or fail, so it has no failures.")
    task = jobs.define_task(ctx, version, TEMPLATE, body)
    blank = classifier.without_kinds(version, task)
    await _require_policy(ctx, caller)
    filters = RunFilter(since=body.since, until=body.until, where=await parse_where(ctx, caller, body.where))
    kinds = [body.subject_kind] if body.subject_kind else _KINDS
    drawn = await _failures(ctx, version, kinds, filters, analysis.MAX_READ + body.count)
    model = draft_of(caller.project_id, None, task, now()).judge
    room = reading.room_for(version, input_bytes(ctx.judge_defaults, model))
    if room < MIN_READ:
        raise Invalid("model", f"Its context has no room for {MIN_READ} failures. Choose a larger model.")
    reads = analysis.how_many_to_read(drawn.total, body.sample, room)
    data = Analysis(
        **body.model_dump(include={"since", "until"}),
        where=tuple(map((await masking.masker_for(ctx, caller.project_id)).text, body.where)),
        subject_kind=drawn.kind,
        total=drawn.total,
        erased=drawn.erased,
        read=tuple(Failure(evaluation_id=id_, subject_ref=ref) for id_, ref in drawn.sample[:reads]),
        counted=tuple(ref for _, ref in drawn.sample[reads : reads + body.count]),
        classifier=define(EvaluatorKind.CLASSIFIER, blank, ctx.judge_defaults, {}, now()),
    )
    return _Drawn(version, jobs.new_job(JobType.FAILURE_KINDS, version, task, data), data)


async def _require_policy(ctx: Context, caller: Caller) -> None:
    """Refuses to pay for kinds that the model could not be asked for, or that nobody could then read."""
    rules = await policy.get(ctx, caller)
    for boundary in (Boundary.JUDGE_TRANSFER, Boundary.READ):
        if refusal := rules.refusal([ContentKind.MODEL_TRANSCRIPT], boundary):
            raise Problem(403, "content_withheld", refusal.explain())


async def _failures(
    ctx: Context, version: Version, kinds: Sequence[SubjectKind], filters: RunFilter, limit: int
) -> failures.Drawn:
    source = ScoreSource(False, version.evaluator_id, version.version)
    async with ctx.db.read() as conn:
        for kind in kinds:
            drawn = await failures.draw(conn, version.project_id, source, kind, filters, limit)
            if drawn.total or drawn.erased:
                break
    if drawn.total >= MIN_READ:
        return drawn
    erased = f", beside {drawn.erased} whose content was erased" if drawn.erased else ""
    detail = (
        f"Finding kinds takes at least {MIN_READ} failures. In production, {version} has {drawn.total} that "
        f"match{erased}. Loosen the filter, or score more runs with `jurat backfill {version}`."
    )
    raise Problem(409, "too_few_failures", detail)
