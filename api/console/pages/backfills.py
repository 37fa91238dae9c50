"""Pages that list, plan, start, follow and cancel backfills."""

import secrets
from datetime import UTC, datetime

from fastapi import Request, Response

from api.auth import Configurer, ReaderOrConfigurer
from api.console.forms import catch_problem
from api.console.navigation import holds
from api.console.rendering import redirect, render
from api.console.routing import Paged, pages
from api.console.sampling_forms import NEW_BACKFILL, read_backfill
from api.console.typed import Typed, errors_by_field, newest_versions
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.evaluations.identity import Origin
from engine.text import canonical_json
from engine.traces.runs import Operation, RunStatus
from services.context import Context
from services.evaluations import results
from services.problems import Problem
from services.sampling import backfills
from store.evaluations.lists import EvaluationFilter

router = pages("/backfills")

_NOT_SETTINGS = ("csrf", "project", "planned_at")


@router.get("")
async def list_backfills(
    request: Request, ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged
) -> Response:
    return await render(request, "backfills", page=await backfills.page(ctx, caller, paging))


@router.get("/new")
async def plan_backfill(request: Request, ctx: AppContext, caller: Configurer) -> Response:
    """Shows the form. Once that is sent, which adds `once` to the address, also shows what it would cost."""
    typed = Typed.of(request.query_params)
    if not typed["once"]:
        return await _form(request, ctx, caller, Typed(NEW_BACKFILL | typed, once=secrets.token_hex(8)))
    with catch_problem() as caught:
        plan = await backfills.plan(ctx, caller, await read_backfill(ctx, caller, typed))
        return await _form(request, ctx, caller, typed, plan=plan)
    return await _form(request, ctx, caller, typed, caught.problem)


@router.post("/new")
async def start_backfill(request: Request, ctx: AppContext, caller: Configurer) -> Response:
    """Starts what was planned. Going back and pressing Start again leads to the same backfill."""
    sent = Typed.of(await request.form())
    typed = Typed({name: text for name, text in sent.items() if name not in _NOT_SETTINGS})
    with catch_problem() as caught:
        # Runs that arrived after the plan was shown were not in its cost.
        body = await read_backfill(ctx, caller, Typed(typed, until=typed["until"] or sent["planned_at"]))
        backfill = await backfills.start(ctx, caller, body, canonical_json(dict(typed)))
        return redirect(f"/backfills/{backfill.backfill_id}")
    return await _form(request, ctx, caller, typed, caught.problem)


@router.get("/{backfill_id}")
async def show_backfill(
    request: Request, ctx: AppContext, caller: ReaderOrConfigurer, backfill_id: str
) -> Response:
    backfill = await backfills.get(ctx, caller, backfill_id)
    ref = backfill.evaluator
    its_own = EvaluationFilter(
        None, ref.evaluator_id, ref.version, origin=Origin.BACKFILL, job_id=backfill_id
    )
    by_state = await results.count_by_state(ctx, caller, its_own) if holds(caller, Scope.READ) else {}
    return await render(request, "backfill", backfill=backfill, by_state=by_state)


@router.post("/{backfill_id}/cancel")
async def cancel_backfill(ctx: AppContext, caller: Configurer, backfill_id: str) -> Response:
    await backfills.cancel(ctx, caller, backfill_id)
    return redirect(f"/backfills/{backfill_id}")


@router.post("/{backfill_id}/resume")
async def resume_backfill(ctx: AppContext, caller: Configurer, backfill_id: str) -> Response:
    await backfills.resume(ctx, caller, backfill_id)
    return redirect(f"/backfills/{backfill_id}")


async def _form(
    request: Request,
    ctx: Context,
    caller: Caller,
    typed: Typed,
    problem: Problem | None = None,
    plan: backfills.BackfillPlan | None = None,
) -> Response:
    return await render(
        request,
        "backfill_form",
        problem,
        typed=typed,
        errors=errors_by_field(problem),
        plan=plan,
        planned_at=datetime.now(UTC).isoformat(),
        versions=await newest_versions(ctx, caller),
        statuses=list(RunStatus),
        operations=list(Operation),
    )
