"""The pages that find a version's kinds of failure, and save them or send their runs to a dataset."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Form, Request, Response

from api.auth import Configurer, ContentConfigurer, ReaderOrConfigurer
from api.console import jobs
from api.console.editor import Sent
from api.console.forms import Field, catch_problem, validate
from api.console.rendering import redirect, render, render_at
from api.console.routing import Paged, pages
from api.console.typed import Typed
from api.console.versions import version_or_newest
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.evaluators.versions import Exact, Version
from engine.validation import Invalid
from services.context import Context
from services.experiments.run_items import SelectedRuns
from services.failures import drawing, reports, uses
from services.failures.drawing import NewAnalysis
from services.paging import Paging
from services.problems import Problem

router = pages("/evaluators/{evaluator_id}/failures")

_TERMS = ("since", "until", "where", "subject_kind", "sample", "count", "model", "model_profile")
_WHOLE_NUMBERS = ("sample", "count")


@router.get("")
async def plan_analysis(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrConfigurer,
    evaluator_id: str,
    paging: Paged,
    version: Exact | None = None,
) -> Response:
    """Shows what a job with the terms in the query would cost, and the earlier jobs."""
    about = await version_or_newest(ctx, caller, evaluator_id, version)
    return await _render_plan(
        request, ctx, caller, about, Typed.of(request.query_params).given(*_TERMS), paging
    )


@router.post("")
async def start_analysis(
    request: Request,
    ctx: AppContext,
    caller: ContentConfigurer,
    evaluator_id: str,
    sent: Sent,
    paging: Paged,
    version: Annotated[Exact, Form()],
    latest: Field = "",
) -> Response:
    about, terms = await version_or_newest(ctx, caller, evaluator_id, version), Typed.of(sent).given(*_TERMS)
    if job := jobs.started_since((await reports.page(ctx, caller, evaluator_id, Paging(1))).items, latest):
        return redirect(_path(evaluator_id, job.job_id), done="earlier")
    with catch_problem() as caught:
        started = await drawing.start(ctx, caller, _asked(about, terms))
        return redirect(_path(evaluator_id, started.job_id))
    return await _render_plan(request, ctx, caller, about, terms, paging, caught.problem)


@router.get("/{job_id}")
async def show_analysis(
    request: Request, ctx: AppContext, caller: ReaderOrConfigurer, evaluator_id: str, job_id: str
) -> Response:
    return await _render_job(request, ctx, caller, evaluator_id, job_id)


@router.post("/{job_id}/cancel")
async def cancel_analysis(ctx: AppContext, caller: Configurer, evaluator_id: str, job_id: str) -> Response:
    with catch_problem():  # If it has ended meanwhile, its page says how.
        await reports.cancel(ctx, caller, job_id)
    return redirect(_path(evaluator_id, job_id))


@router.post("/{job_id}/classifier")
async def save_kinds(
    request: Request,
    ctx: AppContext,
    caller: ContentConfigurer,
    evaluator_id: str,
    job_id: str,
    name: Field = "",
) -> Response:
    with catch_problem() as caught:
        body = validate(uses.NewClassifier, evaluator_id=name.strip())
        saved = await uses.save_classifier(ctx, caller, job_id, body)
        failed_by = evaluator_id if saved.where else None
        return redirect(f"/evaluators/{body.evaluator_id}", done="kinds", failed_by=failed_by)
    return await _render_job(request, ctx, caller, evaluator_id, job_id, {"name": name}, caught.problem)


@router.post("/{job_id}/dataset")
async def add_kind_to_dataset(
    request: Request,
    ctx: AppContext,
    caller: ContentConfigurer,
    evaluator_id: str,
    job_id: str,
    kind: Field = "",
    dataset: Field = "",
    partial_history: Field = "",
) -> Response:
    """Answers with what became of each run. Sending it again adds nothing, since the runs are then known."""
    added, typed = None, {"kind": kind, "dataset": dataset, "partial_history": partial_history}
    with catch_problem() as caught:
        body = validate(
            uses.KindToDataset,
            kind=int(kind) if _is_whole_number(kind) else kind,
            dataset_id=dataset.strip().partition("@")[0],
            partial_history=bool(partial_history),
        )
        added = await uses.add_to_dataset(ctx, caller, job_id, body)
    return await _render_job(request, ctx, caller, evaluator_id, job_id, typed, caught.problem, added)


def _asked(about: Version, terms: Mapping[str, str]) -> NewAnalysis:
    where = [*filter(None, map(str.strip, terms.get("where", "").splitlines()))]
    fields: dict[str, object] = {**terms, "where": where}
    for name in filter(terms.__contains__, _WHOLE_NUMBERS):
        if not _is_whole_number(terms[name]):
            raise Invalid(name, "Give a whole number.")
        fields[name] = int(terms[name])
    return validate(
        NewAnalysis, evaluator={"evaluator_id": about.evaluator_id, "version": about.version}, **fields
    )


def _is_whole_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


async def _render_plan(
    request: Request,
    ctx: Context,
    caller: Caller,
    about: Version,
    terms: Mapping[str, str],
    paging: Paging,
    refusal: Problem | None = None,
) -> Response:
    plan = None
    if not refusal and caller.scopes >= {Scope.CONFIGURE, Scope.CONTENT_READ}:
        with catch_problem() as caught:
            plan = await drawing.plan(ctx, caller, _asked(about, terms))
        refusal = caught.problem
    page = await reports.page(ctx, caller, about.evaluator_id, paging)
    newest = await reports.page(ctx, caller, about.evaluator_id, Paging(1)) if paging.cursor else page
    values = {"version": about, "terms": terms, "plan": plan, "page": page, "latest": newest.items[:1]}
    return await render(request, "failure_plan", None, refusal=refusal, **values)


async def _render_job(
    request: Request,
    ctx: Context,
    caller: Caller,
    evaluator_id: str,
    job_id: str,
    typed: Mapping[str, str] | None = None,
    problem: Problem | None = None,
    added: SelectedRuns | None = None,
) -> Response:
    job = await reports.get(ctx, caller, job_id)
    jobs.require_about(job, evaluator_id)
    kinds = sorted(job.kinds or (), key=lambda kind: (kind.number is None, -len(kind.subjects)))
    values = {"job": job, "kinds": kinds, "typed": typed or {}, "added": added}
    return await render_at(request, _path(evaluator_id, job.job_id), "failure_kinds", problem, **values)


def _path(evaluator_id: str, job_id: str) -> str:
    return f"/evaluators/{evaluator_id}/failures/{job_id}"
