"""The pages that have a model draft a better judge, and show how the draft did on held-out labels."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Form, Request, Response

from api.auth import Configurer, Improver, ReaderOrConfigurer
from api.console import diffs, jobs
from api.console.editor import Sent
from api.console.forms import Field, catch_problem, validate
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.console.typed import Typed
from api.console.versions import version_or_newest
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact, Version
from engine.improvement.wording import DECISIONS, UNUSED
from services.context import Context
from services.evaluators import evaluators
from services.improvement import improvements
from services.improvement.improvements import NewImprovement
from services.paging import Paging
from services.problems import Problem

router = pages("/evaluators/{evaluator_id}/improve")

_TERMS = ("test_on_imported", "model", "model_profile")


@router.get("")
async def plan_improvement(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrConfigurer,
    evaluator_id: str,
    paging: Paged,
    version: Exact | None = None,
) -> Response:
    """Shows what a try would use and cost, or why there can be none, and the earlier jobs."""
    about = await version_or_newest(ctx, caller, evaluator_id, version)
    return await _render_plan(
        request, ctx, caller, about, Typed.of(request.query_params).given(*_TERMS), paging
    )


@router.post("")
async def start_improvement(
    request: Request,
    ctx: AppContext,
    caller: Improver,
    evaluator_id: str,
    sent: Sent,
    paging: Paged,
    version: Annotated[Exact, Form()],
    latest: Field = "",
) -> Response:
    about, terms = await version_or_newest(ctx, caller, evaluator_id, version), Typed.of(sent).given(*_TERMS)
    newest = (await improvements.page(ctx, caller, evaluator_id, Paging(1))).items
    if job := jobs.started_since(newest, latest):
        return redirect(_path(evaluator_id, job.job_id), done="earlier")
    with catch_problem() as caught:
        started = await improvements.start(ctx, caller, _asked(about, terms))
        return redirect(_path(evaluator_id, started.job_id))
    return await _render_plan(request, ctx, caller, about, terms, paging, caught.problem)


@router.get("/{job_id}")
async def show_improvement(
    request: Request, ctx: AppContext, caller: ReaderOrConfigurer, evaluator_id: str, job_id: str
) -> Response:
    job, lines = await improvements.get(ctx, caller, job_id), None
    jobs.require_about(job, evaluator_id)
    version = await evaluators.find_version(ctx, caller, evaluator_id, job.evaluator.version)
    if job.file and isinstance(config := job.file["config"], dict):
        lines = await diffs.diff_or_notice(ctx.checks, version.definition.portable, config)
    saved = None
    if job.draft:
        saved = await ctx.versions.find(caller.project_id, evaluator_id, job.draft.digest)
    return await render(
        request,
        "improvement",
        job=job,
        lines=lines,
        saved=saved,
        of_sessions=version.config.can_answer(SubjectKind.SESSION),
        decisions=DECISIONS,
        unused=UNUSED,
    )


@router.post("/{job_id}/cancel")
async def cancel_improvement(ctx: AppContext, caller: Configurer, evaluator_id: str, job_id: str) -> Response:
    with catch_problem():  # If it has ended meanwhile, its page says how.
        await improvements.cancel(ctx, caller, job_id)
    return redirect(_path(evaluator_id, job_id))


def _asked(about: Version, terms: Mapping[str, str]) -> NewImprovement:
    fields = {**terms, "test_on_imported": "test_on_imported" in terms}
    return validate(
        NewImprovement, evaluator={"evaluator_id": about.evaluator_id, "version": about.version}, **fields
    )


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
    if not refusal and caller.scopes >= {Scope.CONFIGURE, Scope.EVALUATE, Scope.CONTENT_READ}:
        with catch_problem() as caught:
            plan = await improvements.estimate(ctx, caller, _asked(about, terms))
        refusal = caught.problem
    page = await improvements.page(ctx, caller, about.evaluator_id, paging)
    newest = await improvements.page(ctx, caller, about.evaluator_id, Paging(1)) if paging.cursor else page
    values = {"version": about, "terms": terms, "plan": plan, "page": page, "latest": newest.items[:1]}
    return await render(request, "improvement_plan", None, refusal=refusal, unused=UNUSED, **values)


def _path(evaluator_id: str, job_id: str) -> str:
    return f"/evaluators/{evaluator_id}/improve/{job_id}"
