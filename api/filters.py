"""The query parameters that filter lists of runs, evaluations and results, searches and the audit log."""

from typing import Annotated, Literal

from fastapi import Depends, Query, Request

from api.dependencies import AppContext
from engine.access import Caller
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Label
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact
from engine.search.texts import RUN_PLACES, Place
from engine.traces.runs import RunStatus
from engine.validation import Invalid
from services import masking
from services.context import Context
from services.evaluators import evaluators
from services.paging import TimeParameter
from services.tenancy import audit
from services.traces import runs
from services.why.query import WhyQuery
from store.evaluations.lists import EvaluationFilter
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


async def _evaluation_filter(
    ctx: AppContext,
    request: Request,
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
) -> EvaluationFilter:
    return EvaluationFilter(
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
    )


FilteredEvaluations = Annotated[EvaluationFilter, Depends(_evaluation_filter)]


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


async def _why_query(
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


AskedWhy = Annotated[WhyQuery, Depends(_why_query)]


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
