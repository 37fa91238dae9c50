"""The query parameters that filter lists of runs, evaluations and results, searches and the audit log."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from fastapi import Depends, Query, Request

from api.dependencies import AppContext
from engine.access import Caller
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact
from engine.monitoring.summaries import Part
from engine.scores.conditions import wanted_by
from engine.scores.outside import ValueType
from engine.search.texts import RUN_PLACES, Place
from engine.traces.runs import RunStatus
from engine.validation import Invalid
from services import masking
from services.context import Context
from services.evaluators import evaluators
from services.monitoring import summaries
from services.monitoring.summaries import SummaryQuery
from services.paging import TimeParameter
from services.tenancy import audit
from services.traces import runs
from services.why.query import WhyQuery
from store.evaluations.lists import EvaluationFilter
from store.monitoring.counted import Counted, CountedScores
from store.search.candidates import SearchFilter
from store.tenancy.audit import AuditFilter
from store.traces.runs import RunFilter


async def version_number(
    ctx: Context, caller: Caller, evaluator_id: str | None, version: int | str | None
) -> int | None:
    if not isinstance(version, str):
        return version
    if evaluator_id is None:
        raise Invalid("evaluator_id", "A digest names a version of one evaluator. Name the evaluator too.")
    return (await evaluators.find_version(ctx, caller, evaluator_id, version)).version


async def _counted(
    counted: Annotated[bool, Query(description="Only what a summary counts")] = False,
    arrived_since: Annotated[
        TimeParameter | None, Query(description="A summary's `since`. It implies `counted`.")
    ] = None,
    arrived_until: TimeParameter | None = None,
    choice: Annotated[str | None, Query(description="Those with this choice. `value=0` inverts it.")] = None,
    value: Annotated[str | None, Query(description="A condition on the score, such as <0.5")] = None,
) -> Counted | None:
    if not (counted or arrived_since or arrived_until or choice or value):
        return None
    wanted = wanted_by(value or "1", "value") if value or choice else None
    if wanted and wanted.number is None:
        raise Invalid("value", "Write a number, true or false, or a comparison such as <0.5.")
    return Counted(arrived_since, arrived_until, Part(choice) if choice else None, wanted)


_OnlyCounted = Annotated[Counted | None, Depends(_counted)]


async def _with_part(
    ctx: Context, caller: Caller, filters: EvaluationFilter, criterion: str | None
) -> EvaluationFilter:
    counted = filters.counted or Counted()
    if not (criterion or counted.part):
        return filters
    choice = counted.part.name if counted.part else None
    query = SummaryQuery(filters.evaluator_id, filters.version, criterion=criterion, choice=choice)
    return replace(filters, counted=replace(counted, part=await summaries.named_part(ctx, caller, query)))


async def _evaluation_filter(
    ctx: AppContext,
    request: Request,
    counted: _OnlyCounted,
    evaluator_id: str | None = None,
    version: Exact | None = None,
    subject_kind: SubjectKind | None = None,
    subject_ref: str | None = None,
    run_id: str | None = None,
    label: Label | None = None,
    origin: Origin | None = None,
    job_id: str | None = None,
    since: TimeParameter | None = None,
    until: TimeParameter | None = None,
    where: Annotated[list[str] | None, Query(description="name=value, of the subject's run")] = None,
    criterion: Annotated[
        str | None, Query(description="`label` and `value` go by this criterion. It implies `counted`.")
    ] = None,
    charged_on: Annotated[
        date | None, Query(description="Those that count against that day's budget")
    ] = None,
) -> EvaluationFilter:
    filters = EvaluationFilter(
        charged_on=charged_on,
        evaluator_id=evaluator_id,
        version=await version_number(ctx, request.state.caller, evaluator_id, version),
        subject_kind=subject_kind,
        subject_ref=subject_ref
        and await masking.subject_ref(ctx, request.state.caller.project_id, subject_ref),
        run_id=run_id,
        label=label,
        origin=origin,
        job_id=job_id,
        since=since,
        until=until,
        of_runs=RunFilter(where=await runs.parse_where(ctx, request.state.caller, where or ())),
        counted=counted,
    )
    return await _with_part(ctx, request.state.caller, filters, criterion)


FilteredEvaluations = Annotated[EvaluationFilter, Depends(_evaluation_filter)]


async def _counted_scores(
    ctx: AppContext,
    request: Request,
    counted: _OnlyCounted,
    value_type: Annotated[list[ValueType] | None, Query(description="It implies `counted`.")] = None,
    subject_kind: Annotated[SubjectKind | None, Query(description="It implies `counted`.")] = None,
    where: Annotated[
        list[str] | None, Query(description="name=value, of the run. It implies `counted`.")
    ] = None,
) -> CountedScores | None:
    if not (counted or value_type or subject_kind or where):
        return None
    types = (ValueType.WORD,) if counted and counted.part else tuple(value_type or ValueType)
    of_runs = await runs.parse_where(ctx, request.state.caller, where or ())
    return CountedScores(counted or Counted(), types, subject_kind, of_runs)


OnlyCountedScores = Annotated[CountedScores | None, Depends(_counted_scores)]


async def _run_filter(
    ctx: AppContext,
    request: Request,
    where: Annotated[
        list[str],
        Query(default_factory=list, description="name=value, or a condition on a score; may be repeated"),
    ],
    service: str | None = None,
    environment: str | None = None,
    agent_name: str | None = None,
    status: RunStatus | None = None,
    session_key: str | None = None,
    since: TimeParameter | None = None,
    until: TimeParameter | None = None,
    experiment_run: bool | None = None,
    id_prefix: Annotated[str | None, Query(description="The first four or more digits of the id")] = None,
) -> RunFilter:
    return RunFilter(
        service,
        environment,
        agent_name,
        status,
        session_key and await masking.lookup(ctx, request.state.caller.project_id, session_key),
        since,
        until,
        await runs.parse_where(ctx, request.state.caller, where),
        experiment_run,
        id_prefix=id_prefix and runs.id_prefix(id_prefix),
    )


FilteredRuns = Annotated[RunFilter, Depends(_run_filter)]


async def why_query(
    ctx: AppContext,
    request: Request,
    where: Annotated[list[str], Query(default_factory=list, description="name=value, of the subject's run")],
    evaluator_id: str | None = None,
    version: Annotated[Exact | None, Query(description="With none, every version")] = None,
    since: Annotated[
        TimeParameter | None, Query(description="With none, a day, or the monitor's window")
    ] = None,
    until: TimeParameter | None = None,
    subject_kind: SubjectKind | None = None,
    criterion: str | None = None,
    choice: str | None = None,
    statistic: Literal["pass_rate", "mean"] | None = None,
    score: Annotated[str | None, Query(description="An outside score, in place of an evaluator")] = None,
    monitor_id: str | None = None,
    experiment_id: str | None = None,
    baseline_id: Annotated[str | None, Query(description="With none, the experiment's own baseline")] = None,
) -> WhyQuery:
    return WhyQuery(
        evaluator_id=evaluator_id,
        version=await version_number(ctx, request.state.caller, evaluator_id, version),
        score=score,
        subject_kind=subject_kind,
        criterion=criterion,
        choice=choice,
        statistic=statistic,
        since=since,
        until=until,
        where=await runs.parse_where(ctx, request.state.caller, where),
        monitor_id=monitor_id,
        experiment_id=experiment_id,
        baseline_id=baseline_id,
    )


AskedWhy = Annotated[WhyQuery, Depends(why_query)]


async def _search_filter(
    ctx: AppContext,
    request: Request,
    evaluator_id: str | None = None,
    version: Exact | None = None,
    label: Label | None = None,
    since: TimeParameter | None = None,
    until: TimeParameter | None = None,
    where: Annotated[list[str] | None, Query(description="name=value, of the run")] = None,
) -> SearchFilter:
    if version is not None and evaluator_id is None:
        raise Invalid("evaluator_id", "A version belongs to one evaluator. Name the evaluator too.")
    caller = request.state.caller
    number = await version_number(ctx, caller, evaluator_id, version)
    of_runs = await runs.parse_where(ctx, caller, where or ())
    return SearchFilter(since, until, of_runs, evaluator_id, number, label)


FilteredSearch = Annotated[SearchFilter, Depends(_search_filter)]


async def _search_places(
    named: Annotated[
        list[Literal["runs", "messages", "tools", "system", "explanations"]] | None,
        Query(alias="in", description="Where to look; may be repeated. `runs` is all but `explanations`."),
    ] = None,
) -> set[Place]:
    return {place for name in named or Place for place in (RUN_PLACES if name == "runs" else [Place(name)])}


SearchPlaces = Annotated[set[Place], Depends(_search_places)]


async def _audit_filter(
    actor: Annotated[str | None, Query(description="The name or id of a key or a person.")] = None,
    action: Annotated[str | None, Query(description="Such as key.created, or its group, key.")] = None,
    target: str | None = None,
    since: TimeParameter | None = None,
    until: TimeParameter | None = None,
) -> AuditFilter:
    return AuditFilter(actor, audit.actions_named(action), target, since, until)


FilteredAudit = Annotated[AuditFilter, Depends(_audit_filter)]
