"""Pages that list, show and change sampling rules, and pause all bulk judging."""

from fastapi import Request, Response

from api.auth import Configurer, ReaderOrConfigurer
from api.console.forms import Field, catch_problem
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.console.sampling_forms import NEW_RULE, form_of, read_rule
from api.console.typed import Typed, errors_by_field, newest_versions
from api.dependencies import AppContext
from engine.access import Caller
from engine.traces.runs import Operation, RunStatus
from services.context import Context
from services.problems import Problem
from services.revisions import revision_of
from services.sampling import flow, rules

router = pages("/rules")

_EXISTS = "This version already has a rule for such subjects, so nothing was saved. Edit that one."


@router.get("")
async def list_rules(
    request: Request, ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged
) -> Response:
    page = await rules.page(ctx, caller, paging)
    return await render(request, "rules", page=page, pause=await flow.get(ctx, caller))


@router.post("/pause-judging")
async def pause_judging(ctx: AppContext, caller: Configurer) -> Response:
    await flow.pause(ctx, caller)
    return redirect("/rules")


@router.post("/resume-judging")
async def resume_judging(ctx: AppContext, caller: Configurer) -> Response:
    await flow.resume(ctx, caller, flow.Resume())
    return redirect("/rules", done="resumed")


@router.get("/new")
async def new_rule(
    request: Request, ctx: AppContext, caller: Configurer, evaluator: str = "", like: str = "", move: str = ""
) -> Response:
    """`like` is a rule whose settings to start from. `move` ticks the box that pauses it."""
    other = await rules.get(ctx, caller, like) if like else None
    typed = form_of(other, evaluator, other.subject_kind) if other else form_of(NEW_RULE, evaluator)
    typed.update(like=like, move=move)
    return await _form(request, ctx, caller, typed)


@router.post("/new")
async def create_rule(request: Request, ctx: AppContext, caller: Configurer) -> Response:
    typed = Typed.of(await request.form())
    with catch_problem() as caught:
        rule = await rules.put(ctx, caller, await read_rule(ctx, caller, typed), revision_of(None))
        if typed["move"] and typed["like"] != rule.rule_id:
            with catch_problem():  # It may have been deleted.
                await rules.switch(ctx, caller, typed["like"], enabled=False)
        return redirect(f"/rules/{rule.rule_id}", done="saved")
    exists = caught.problem and caught.problem.status == 412
    return await _form(
        request, ctx, caller, typed, Problem(409, "exists", _EXISTS) if exists else caught.problem
    )


@router.get("/{rule_id}")
async def show_rule(request: Request, ctx: AppContext, caller: ReaderOrConfigurer, rule_id: str) -> Response:
    return await render(request, "rule", rule=await rules.get(ctx, caller, rule_id))


@router.get("/{rule_id}/edit")
async def edit_rule(request: Request, ctx: AppContext, caller: Configurer, rule_id: str) -> Response:
    rule = await rules.get(ctx, caller, rule_id)
    typed = form_of(rule, f"{rule.evaluator.evaluator_id}@{rule.evaluator.version}", rule.subject_kind)
    typed["revision"] = revision_of(rules.settings_of(rule))
    return await _form(request, ctx, caller, typed, rule_id=rule_id)


@router.post("/{rule_id}/edit")
async def save_rule(request: Request, ctx: AppContext, caller: Configurer, rule_id: str) -> Response:
    typed, stored = Typed.of(await request.form()), None
    with catch_problem() as caught:
        rule = await rules.put(ctx, caller, await read_rule(ctx, caller, typed), typed["revision"])
        return redirect(f"/rules/{rule.rule_id}", done="saved")
    if caught.problem and caught.problem.status == 412:
        with catch_problem():  # It may have been deleted.
            stored = await rules.get(ctx, caller, rule_id)
        typed["revision"] = revision_of(stored and rules.settings_of(stored))
    return await _form(request, ctx, caller, typed, caught.problem, rule_id, stored)


@router.post("/{rule_id}/switch")
async def switch_rule(ctx: AppContext, caller: Configurer, rule_id: str, to: Field = "") -> Response:
    await rules.switch(ctx, caller, rule_id, enabled=to == "on")
    return redirect(f"/rules/{rule_id}")


@router.post("/{rule_id}/delete")
async def delete_rule(ctx: AppContext, caller: Configurer, rule_id: str) -> Response:
    await rules.delete(ctx, caller, rule_id)
    return redirect("/rules", done="deleted")


async def _form(
    request: Request,
    ctx: Context,
    caller: Caller,
    typed: Typed,
    problem: Problem | None = None,
    rule_id: str | None = None,
    stored: rules.RuleView | None = None,
) -> Response:
    return await render(
        request,
        "rule_form",
        problem,
        typed=typed,
        errors=errors_by_field(problem),
        rule_id=rule_id,
        stored=stored,
        versions=await newest_versions(ctx, caller),
        statuses=list(RunStatus),
        operations=list(Operation),
    )
