"""Pages that list, show and change monitors."""

from fastapi import Request, Response

from api.auth import Configurer, ReaderOrConfigurer
from api.console.forms import Field, catch_problem
from api.console.monitor_forms import NEW_MONITOR, SHOWN_AT, figures_for, form_of, read_monitor
from api.console.navigation import holds
from api.console.pages.overview import with_units
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.console.typed import Typed, errors_by_field, newest_versions
from api.dependencies import AppContext
from engine.access import Caller, Scope
from services.context import Context
from services.evaluators import evaluators
from services.monitoring import behind, monitors
from services.problems import Problem
from services.revisions import revision_of

router = pages()

_MOST_RUNS = 100
"""As many as fit in the address of the form that adds them to a dataset."""


@router.get("/monitors")
async def list_monitors(
    request: Request, ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged
) -> Response:
    page = await monitors.page(ctx, caller, paging)
    return await render(request, "monitors", page=page, monitors=await with_units(ctx, caller, page.items))


@router.get("/new-monitor")
async def new_monitor(request: Request, ctx: AppContext, caller: Configurer, evaluator: str = "") -> Response:
    return await _form(request, ctx, caller, Typed(NEW_MONITOR, evaluator=evaluator))


@router.post("/new-monitor")
async def create_monitor(request: Request, ctx: AppContext, caller: Configurer) -> Response:
    typed = Typed.of(await request.form())
    with catch_problem() as caught:
        monitor = await monitors.put(ctx, caller, await read_monitor(ctx, caller, typed), revision_of(None))
        return redirect(f"/monitors/{monitor.monitor_id}", done="saved")
    problem = caught.problem
    if problem and problem.status == 412:
        problem = Problem(409, "exists", "A monitor has this name already. Choose another, or edit that one.")
    return await _form(request, ctx, caller, typed, problem)


@router.get("/monitors/{monitor_id}")
async def show_monitor(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrConfigurer,
    monitor_id: str,
    evaluator: str | None = None,
) -> Response:
    """/monitors/new leads to the form, unless it names no evaluator and a monitor is called "new"."""
    if monitor_id == "new" and (evaluator or await _find(ctx, caller, monitor_id) is None):
        return redirect("/new-monitor", evaluator=evaluator)
    [(monitor, unit)] = await with_units(ctx, caller, [await monitors.get(ctx, caller, monitor_id)])
    ref, may_read = monitor.evaluator, holds(caller, Scope.READ)
    return await render(
        request,
        "monitor",
        monitor=monitor,
        unit=unit,
        version=ref and await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version),
        periods=await behind.history(ctx, caller, monitor) if may_read else [],
        behind=await behind.past_limit(ctx, caller, monitor, _MOST_RUNS) if may_read else None,
    )


@router.get("/monitors/{monitor_id}/edit")
async def edit_monitor(
    request: Request, ctx: AppContext, caller: Configurer, monitor_id: str, evaluator: str = ""
) -> Response:
    """`evaluator` is a version to offer in place of the one that it watches."""
    [(monitor, unit)] = await with_units(ctx, caller, [await monitors.get(ctx, caller, monitor_id)])
    typed = Typed(form_of(monitor, unit), revision=revision_of(monitors.config_of(monitor)))
    typed["evaluator"] = evaluator or typed["evaluator"]
    return await _form(request, ctx, caller, typed, editing=True)


@router.post("/monitors/{monitor_id}/edit")
async def save_monitor(request: Request, ctx: AppContext, caller: Configurer, monitor_id: str) -> Response:
    typed, stored = Typed(Typed.of(await request.form()), monitor_id=monitor_id), None
    with catch_problem() as caught:
        await monitors.put(ctx, caller, await read_monitor(ctx, caller, typed), typed["revision"])
        return redirect(f"/monitors/{monitor_id}", done="saved")
    if caught.problem and caught.problem.status == 412:
        stored = await _find(ctx, caller, monitor_id)
        typed["revision"] = revision_of(stored and monitors.config_of(stored))
    return await _form(request, ctx, caller, typed, caught.problem, editing=True, stored=stored)


@router.post("/monitors/{monitor_id}/switch")
async def switch_monitor(ctx: AppContext, caller: Configurer, monitor_id: str, to: Field = "") -> Response:
    await monitors.switch(ctx, caller, monitor_id, enabled=to == "on")
    return redirect(f"/monitors/{monitor_id}")


@router.post("/monitors/{monitor_id}/delete")
async def delete_monitor(ctx: AppContext, caller: Configurer, monitor_id: str) -> Response:
    await monitors.delete(ctx, caller, monitor_id)
    return redirect("/monitors", done="deleted")


async def _find(ctx: Context, caller: Caller, monitor_id: str) -> monitors.MonitorView | None:
    with catch_problem():
        return await monitors.get(ctx, caller, monitor_id)
    return None


async def _form(
    request: Request,
    ctx: Context,
    caller: Caller,
    typed: Typed,
    problem: Problem | None = None,
    editing: bool = False,
    stored: monitors.MonitorView | None = None,
) -> Response:
    return await render(
        request,
        "monitor_form",
        problem,
        typed=typed,
        errors=errors_by_field(problem, **SHOWN_AT),
        editing=editing,
        figures=figures_for(typed),
        stored=await with_units(ctx, caller, [stored] if stored else []),
        versions=await newest_versions(ctx, caller),
    )
