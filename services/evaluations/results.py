"""Reading evaluations and results, with whatever the caller may not see left out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel

from engine.access import Caller
from engine.admission.tickets import Wait
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import (
    ContentReference,
    CriterionScore,
    ErrorType,
    Failed,
    Label,
    Scored,
    State,
    Unmeasured,
    Withheld,
)
from engine.evaluations.provenance import Provenance
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind
from engine.judge.cuts import warning_about_cut
from engine.policy import Policy, Refusal
from services.admission.entry import current_wait
from services.context import Context
from services.paging import Page, Paging, Serial
from services.problems import not_found
from services.tenancy.policy import why_hidden
from store.database import now
from store.evaluations import approvals, evaluations, lists, subjects
from store.evaluations.lists import EvaluationFilter
from store.sampling import flow
from store.tenancy import budgets, policies


class EvaluatorName(BaseModel):
    evaluator_id: str
    version: int


class _Common(BaseModel):
    evaluation_id: str
    evaluator: EvaluatorName
    subject_kind: SubjectKind
    subject_ref: str
    run_id: str | None
    origin: Origin
    workflow_id: str
    provenance: Provenance | None


class ResultView(_Common):
    metric_name: str
    score: float | None
    """Null only if the label is `classified`."""
    choices: tuple[str, ...]
    label: Label
    unit: str | None
    explanation: str | None
    explanation_withheld: str | None
    """Why `explanation` is null."""
    criteria: tuple[CriterionScore, ...]
    warning: str | None
    """Says how much of the evidence was cut, if any was, and what to do about it."""
    evidence: tuple[ContentReference, ...]
    stale: bool
    """The subject has grown since it was scored."""
    narrowed: bool
    """The judge saw no content, because the caller's key lacked `content:read`."""
    superseded: bool
    created_at: datetime


class EvaluationView(_Common):
    state: State
    error_type: ErrorType | None
    reason: str | None
    """Why an evaluation that has ended has no result, and what to do about it."""
    waits_for_budget: str | None = None
    """Which budget has no room for a `running` judge to go on, and who can raise it."""
    waits_for: Wait | None = None
    """What a `running` evaluation is queued for."""
    missing: tuple[str, ...]
    refusal: Refusal | None
    result: ResultView | None
    job_id: str | None
    batched: bool
    """Its model calls go in Message Batches, so it may be `running` for hours."""
    executions: int
    cancel_requested: bool
    created_at: datetime
    due_at: datetime | None
    """When it is or was due, if it was asked for with a delay."""
    started_at: datetime
    finished_at: datetime | None


async def find(ctx: Context, caller: Caller, evaluation_id: str) -> Evaluation:
    async with ctx.db.read() as conn:
        evaluation = await evaluations.get(conn, evaluation_id)
    if evaluation is None or evaluation.project_id != caller.project_id:
        raise not_found("evaluation", evaluation_id, "`jurat evaluations list` shows them.")
    return evaluation


async def get(ctx: Context, caller: Caller, evaluation_id: str) -> EvaluationView:
    return await view(ctx, caller, await find(ctx, caller, evaluation_id))


async def _lack_of_money(ctx: Context, evaluation: Evaluation) -> str | None:
    """Says why a judge that gave up its reservation cannot make another, even the least that it may need."""
    if evaluation.state is not State.RUNNING or evaluation.batched:
        return None
    version = await ctx.versions.get(evaluation.project_id, evaluation.evaluator_id, evaluation.version)
    if not version.config.is_paid:
        return None
    async with ctx.db.read() as conn:
        day, spent = await budgets.reservation(conn, evaluation.workflow_id)
        if day or not spent:
            return None
        allowance = await budgets.allowance(conn, evaluation.project_id, now().date())
    least = version.judge.max_cost_nanos - spent
    if version.judge.reserves_by_size(False):
        least = min(least, version.definition.least_call_nanos)
    over = allowance.lasting_refusal(units=0, nanos=max(least, 0))
    return reason_for(over) if over else None


async def page(
    ctx: Context, caller: Caller, filters: EvaluationFilter, paging: Paging
) -> Page[EvaluationView]:
    async with ctx.db.read() as conn:
        rows = await lists.newest(conn, caller.project_id, filters, paging.after(Serial), paging.fetch)
    kept, cursor = paging.cut(rows, lambda evaluation: evaluation.serial)
    return Page(items=await views(ctx, caller, kept), next_cursor=cursor)


async def view(ctx: Context, caller: Caller, evaluation: Evaluation) -> EvaluationView:
    return (await views(ctx, caller, [evaluation]))[0]


async def views(ctx: Context, caller: Caller, found: Sequence[Evaluation]) -> list[EvaluationView]:
    scored = [evaluation for evaluation in found if evaluation.state is State.SCORED]
    judged = any(evaluation.provenance and evaluation.provenance.policy for evaluation in scored)
    async with ctx.db.read() as conn:
        stale = await subjects.stale_among(conn, caller.project_id, scored)
        policy = await policies.get(conn, caller.project_id) if judged else Policy(None)
        waits = {each.serial: await current_wait(conn, each) for each in found}
    return [
        _view(
            e,
            await _result(ctx, caller, policy, e, e.evaluation_id in stale),
            await _lack_of_money(ctx, e),
            await _hold_or(ctx, e, waits[e.serial]),
        )
        for e in found
    ]


async def _hold_or(ctx: Context, evaluation: Evaluation, wait: Wait | None) -> Wait | None:
    """Bulk work that was set aside for money stays there during a hold, however much money is free."""
    if wait is not Wait.MONEY or not evaluation.origin.is_bulk:
        return wait
    version = await ctx.versions.get(evaluation.project_id, evaluation.evaluator_id, evaluation.version)
    async with ctx.db.read() as conn:
        return Wait.HOLD if await flow.hold_on(conn, version) else wait


def _fields_for(view: type[BaseModel], evaluation: Evaluation) -> dict[str, object]:
    """Copies the fields that a view shares with the stored evaluation."""
    shared = {name: getattr(evaluation, name) for name in view.model_fields if hasattr(evaluation, name)}
    name = EvaluatorName(evaluator_id=evaluation.evaluator_id, version=evaluation.version)
    return {**shared, "evaluator": name}


async def _result(
    ctx: Context, caller: Caller, policy: Policy, evaluation: Evaluation, stale: bool
) -> ResultView | None:
    scored, seen = evaluation.outcome, evaluation.provenance and evaluation.provenance.policy
    if not isinstance(scored, Scored):
        return None
    version = await ctx.versions.get(evaluation.project_id, evaluation.evaluator_id, evaluation.version)
    hidden = why_hidden(caller, policy, seen.transferred) if seen else None
    if scored.explanation is None:
        hidden = "It was erased with the content that it derived from."
    if evaluation.origin is Origin.JOB:  # Even the names of its choices may be a model's words.
        hidden, scored = "It belongs to a job, whose report gives its result.", replace(scored, choices=())
    return ResultView(
        **_fields_for(ResultView, evaluation) | {"created_at": evaluation.finished_at},
        metric_name=version.metric_name,
        score=scored.score,
        choices=scored.choices,
        label=scored.label,
        unit=scored.unit,
        explanation=None if hidden else scored.explanation,
        explanation_withheld=hidden,
        criteria=(scored.without_text() if hidden else scored).criteria,
        warning=warning_about_cut(version.config, evaluation.provenance),
        evidence=scored.evidence,
        stale=stale,
    )


def _view(
    evaluation: Evaluation, result: ResultView | None, waits_for_budget: str | None, wait: Wait | None
) -> EvaluationView:
    outcome = evaluation.outcome
    return EvaluationView(
        **_fields_for(EvaluationView, evaluation),
        error_type=outcome.error_type if isinstance(outcome, Failed) else None,
        missing=outcome.missing if isinstance(outcome, Unmeasured) else (),
        refusal=outcome.refusal if isinstance(outcome, Withheld) else None,
        result=result,
        waits_for_budget=waits_for_budget,
        waits_for=wait,
    )


async def count_running(ctx: Context, caller: Caller) -> int:
    async with ctx.db.read() as conn:
        return await lists.count_running(conn, caller.project_id)


async def count_by_state(ctx: Context, caller: Caller, filters: EvaluationFilter) -> dict[State, int]:
    async with ctx.db.read() as conn:
        return await lists.count_by_state(conn, caller.project_id, filters)


async def count_pending_approvals(ctx: Context, caller: Caller) -> int:
    async with ctx.db.read() as conn:
        return await approvals.count_pending(conn, caller.project_id)


async def current_of(
    ctx: Context, caller: Caller, kind: SubjectKind, refs: Collection[str]
) -> list[EvaluationView]:
    async with ctx.db.read() as conn:
        found = await lists.current_of(conn, caller.project_id, kind, refs)
    return await views(ctx, caller, found)
