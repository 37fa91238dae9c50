"""The pages that edit a draft of an evaluator, try it on chosen subjects, and save it as a version.

A draft's *base* is the version that it began from. It is saved only while that is the newest.
"""

from dataclasses import replace
from typing import Annotated

from fastapi import Form, Request, Response

from api.auth import Configurer
from api.console import diffs, editor
from api.console.editor import Draft, Sent
from api.console.forms import Field, catch_problem, validate
from api.console.rendering import redirect
from api.console.routing import pages
from api.dependencies import AppContext
from engine.access import Caller
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact
from services.context import Context
from services.evaluators import evaluators, trials
from services.evaluators.evaluators import EvaluatorView, NewVersion
from services.evaluators.trials import TrialView
from services.improvement import improvements
from services.problems import Problem, not_found
from services.revisions import revision_of

router = pages("/evaluators/{evaluator_id}/draft")

_Base = Annotated[Exact | None, Form()]


@router.get("")
async def draft_form(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    evaluator_id: str,
    version: Exact | None = None,
    trial: str | None = None,
    improvement: str | None = None,
    view: str = "form",
) -> Response:
    """Shows the editor, filled from what `trial` tried, what `improvement` drafted, or `version`."""
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    if improvement:
        return await _improved(request, ctx, caller, evaluator, improvement, view)
    if version is None:
        # The address names the base, so that going back to it never pairs old text with a newer base.
        return redirect(_path(evaluator), version=evaluator.version_count, trial=trial, view=view)
    base = await evaluators.find_version(ctx, caller, evaluator_id, version)
    if trial is None:
        draft = await editor.opened(ctx, evaluator.kind, base.definition.portable, view)
        subject_kind = SubjectKind.SESSION if base.config.reads_session else SubjectKind.RUN
        draft = replace(draft, against=str(base.version), subject_kind=subject_kind)
        return await _render(request, ctx, caller, evaluator, draft, base.version)
    found = await trials.get(ctx, caller, trial)
    owner, draft = await editor.tried(ctx, caller, found, view)
    if owner != evaluator_id:
        raise not_found("trial", trial)
    return await _render(request, ctx, caller, evaluator, draft, base.version, trial=found)


@router.post("")
async def edit_draft(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    evaluator_id: str,
    sent: Sent,
    base: _Base = None,
    do: Field = "",
) -> Response:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    draft = editor.from_request(sent, evaluator.kind)
    with catch_problem() as caught:
        draft = await editor.edited(ctx, draft, do)
    return await _render(request, ctx, caller, evaluator, draft, base, caught.problem)


@router.post("/try")
async def try_draft(
    request: Request, ctx: AppContext, caller: Configurer, evaluator_id: str, sent: Sent, base: _Base = None
) -> Response:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    draft = editor.from_request(sent, evaluator.kind)
    with catch_problem() as caught:
        trial = await editor.start_trial(ctx, caller, evaluator_id, draft)
        return redirect(_path(evaluator), version=base, trial=trial.trial_id, view=draft.view)
    return await _render(request, ctx, caller, evaluator, draft, base, caught.problem)


@router.post("/save")
async def save_draft(
    request: Request, ctx: AppContext, caller: Configurer, evaluator_id: str, sent: Sent, base: _Base = None
) -> Response:
    draft = editor.from_request(sent, (await evaluators.get(ctx, caller, evaluator_id)).kind)
    with catch_problem() as caught:
        body = validate(NewVersion, config_json=await draft.as_json(ctx))
        seen = revision_of(base) if base else None
        written = await evaluators.add_version(ctx, caller, evaluator_id, body, seen, allow_repeat=False)
        return redirect(f"/evaluators/{evaluator_id}", version=written.version.version, done="version")
    if caught.problem and caught.problem.code == "same_as_newest":
        return redirect(f"/evaluators/{evaluator_id}", done="same")
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    return await _render(request, ctx, caller, evaluator, draft, base, caught.problem)


async def _improved(
    request: Request, ctx: Context, caller: Caller, evaluator: EvaluatorView, job_id: str, view: str
) -> Response:
    job = await improvements.get(ctx, caller, job_id)
    if job.evaluator.evaluator_id != evaluator.evaluator_id:
        raise not_found("job", job_id)
    if job.file is None or not isinstance(config := job.file["config"], dict):
        return redirect(f"/evaluators/{evaluator.evaluator_id}/improve/{job_id}")  # That page says why.
    base = job.evaluator.version
    draft = replace(await editor.opened(ctx, evaluator.kind, config, view), against=str(base))
    return await _render(request, ctx, caller, evaluator, draft, base, job=job)


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    evaluator: EvaluatorView,
    draft: Draft,
    base: int | str | None,
    problem: Problem | None = None,
    trial: TrialView | None = None,
    job: improvements.ImprovementView | None = None,
) -> Response:
    """After a conflict it shows what changed since the base, and the newest version becomes the base."""
    name, conflict = evaluator.evaluator_id, None
    if base and problem and problem.code == "changed_meanwhile":
        old = await evaluators.find_version(ctx, caller, name, base)
        newest = await evaluators.find_version(ctx, caller, name, evaluator.version_count)
        lines = await diffs.diff_or_notice(ctx.checks, old.definition.portable, newest.definition.portable)
        conflict, base = {"base": old, "newest": newest, "lines": lines}, newest.version
    return await editor.render_editor(
        request, ctx, caller, "draft", draft, problem, evaluator, trial, base=base, conflict=conflict, job=job
    )


def _path(evaluator: EvaluatorView) -> str:
    return f"/evaluators/{evaluator.evaluator_id}/draft"
