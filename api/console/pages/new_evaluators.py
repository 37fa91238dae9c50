"""The pages that make an evaluator: choosing what to start from, trying the draft, and saving it."""

from typing import Annotated

from fastapi import Form, Request, Response

from api.auth import Configurer
from api.console import editor
from api.console.editor import Draft, Sent
from api.console.forms import Field, catch_problem, validate
from api.console.rendering import redirect, render
from api.console.routing import pages
from api.console.starting_points import BLANKS, templates
from api.dependencies import AppContext
from engine.access import Caller
from engine.evaluators.kinds import EvaluatorKind
from services.context import Context
from services.evaluators import evaluators, trials
from services.evaluators.evaluators import NewEvaluator
from services.evaluators.trials import TrialView
from services.problems import Problem

router = pages("/new-evaluator")

_Kind = Annotated[EvaluatorKind, Form()]


@router.get("")
async def new_evaluator(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    template: str = "",
    kind: EvaluatorKind | None = None,
    trial: str | None = None,
    display_name: str = "",
    view: str = "form",
) -> Response:
    """Shows the editor, filled from a trial, a template or a kind. With none of them, it offers a choice."""
    if trial:
        found = await trials.get(ctx, caller, trial)
        name, draft = await editor.tried(ctx, caller, found, view)
        return await _render(request, ctx, caller, draft, name, display_name, trial=found)
    if file := templates().get(template):
        draft = await editor.opened(ctx, file.kind, file.config or {}, view)
        return await _render(request, ctx, caller, draft, file.evaluator_id, file.display_name or "")
    if kind and kind in BLANKS:
        return await _render(request, ctx, caller, await editor.opened(ctx, kind, BLANKS[kind].config, view))
    return await render(request, "starting_points", templates=templates(), blanks=BLANKS)


@router.post("")
async def edit_new_evaluator(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    sent: Sent,
    kind: _Kind,
    name: Field = "",
    display_name: Field = "",
    do: Field = "",
) -> Response:
    draft = editor.from_request(sent, kind)
    with catch_problem() as caught:
        draft = await editor.edited(ctx, draft, do)
    return await _render(request, ctx, caller, draft, name, display_name, caught.problem)


@router.post("/try")
async def try_new_evaluator(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    sent: Sent,
    kind: _Kind,
    name: Field = "",
    display_name: Field = "",
) -> Response:
    draft = editor.from_request(sent, kind)
    with catch_problem() as caught:
        trial = await editor.start_trial(ctx, caller, name.strip(), draft)
        return redirect(
            "/new-evaluator", trial=trial.trial_id, display_name=display_name or None, view=draft.view
        )
    return await _render(request, ctx, caller, draft, name, display_name, caught.problem)


@router.post("/save")
async def save_new_evaluator(
    request: Request,
    ctx: AppContext,
    caller: Configurer,
    sent: Sent,
    kind: _Kind,
    name: Field = "",
    display_name: Field = "",
) -> Response:
    draft = editor.from_request(sent, kind)
    with catch_problem() as caught:
        names = {"evaluator_id": name.strip(), "display_name": display_name.strip() or None}
        body = validate(NewEvaluator, **names, kind=kind, config_json=await draft.as_json(ctx))
        await evaluators.create(ctx, caller, body)
        return redirect(f"/evaluators/{body.evaluator_id}", done="created")
    return await _render(request, ctx, caller, draft, name, display_name, caught.problem)


async def _render(
    request: Request,
    ctx: Context,
    caller: Caller,
    draft: Draft,
    name: str = "",
    display_name: str = "",
    problem: Problem | None = None,
    trial: TrialView | None = None,
) -> Response:
    return await editor.render_editor(
        request,
        ctx,
        caller,
        "new_evaluator",
        draft,
        problem,
        trial=trial,
        evaluator_id=name.strip(),
        display_name=display_name,
        blank=BLANKS.get(draft.kind),
    )
