"""The settings page: the content policy and the budgets. `keys.py` has the forms of its keys."""

import re
import secrets
from datetime import UTC, datetime, timedelta

from fastapi import Request, Response

from api.auth import Admin, ReaderOrAdmin
from api.console.forms import Field, Fields, catch_problem, validate
from api.console.navigation import holds
from api.console.rendering import redirect, render_at
from api.console.routing import PAGE_SIZE, pages
from api.dependencies import AppContext
from engine.access import Caller, Name, Scope
from engine.budget import Budget
from engine.money import parse_dollars
from engine.policy import Boundary, ContentKind, Grid
from engine.validation import Invalid
from services.context import Context
from services.experiments import settings as experiment_settings
from services.paging import Paging
from services.problems import Problem
from services.revisions import revision_of
from services.tenancy import budget, keys, policy
from services.tenancy.keys import CreatedKey

router = pages("/settings")

_KEY_DAYS = {1: "In a day", 7: "In 7 days", 30: "In 30 days", 90: "In 90 days", 365: "In a year"}


@router.get("")
async def show_settings(request: Request, ctx: AppContext, caller: ReaderOrAdmin) -> Response:
    return await render_settings(request, ctx, caller)


@router.post("/policy")
async def put_policy(
    request: Request, ctx: AppContext, caller: Admin, allow: Fields, seen: Field = ""
) -> Response:
    cells = {
        kind: {boundary: "allow" for boundary in Boundary if f"{kind}.{boundary}" in allow}
        for kind in ContentKind
    }
    with catch_problem() as caught:
        await policy.put(ctx, caller, Grid.model_validate(cells), seen or None)
        return redirect("/settings", done="policy")
    return await render_settings(request, ctx, caller, caught.problem, "policy")


@router.post("/budget")
async def put_budget(
    request: Request,
    ctx: AppContext,
    caller: Admin,
    evaluations: Field = "",
    dollars: Field = "",
    seen: Field = "",
) -> Response:
    with catch_problem() as caught:
        await budget.put(ctx, caller, _caps(evaluations, dollars), seen or None)
        return redirect("/settings", done="budget")
    return await render_settings(request, ctx, caller, caught.problem, "budget")


@router.post("/budget/projects/{project}")
async def put_project_budget(
    request: Request,
    ctx: AppContext,
    caller: Admin,
    project: Name,
    count: Field = "",
    money: Field = "",
    seen: Field = "",
) -> Response:
    """Both fields left empty remove the project's budget."""
    with catch_problem() as caught:
        caps = _caps(count, money) if count.strip() or money.strip() else None
        await budget.put_for_project(ctx, caller, project, caps, seen or None)
        return redirect("/settings", done="budget")
    return await render_settings(request, ctx, caller, caught.problem, f"budget of {project}")


async def render_settings(
    request: Request,
    ctx: Context,
    caller: Caller,
    problem: Problem | None = None,
    refused: str | None = None,
    created: CreatedKey | None = None,
) -> Response:
    """`refused` names the form that `problem` is about, which keeps what was typed into it."""
    paging, in_force = Paging(PAGE_SIZE, request.query_params.get("cursor")), await policy.get(ctx, caller)
    return await render_at(
        request,
        "/settings",
        "settings",
        problem,
        policy=in_force,
        grid=in_force.grid or Grid(),
        budget=await budget.get(ctx, caller),
        project_budgets=await budget.of_projects(ctx, caller) if budget.sets_budgets(caller) else None,
        experiment_settings=await experiment_settings.get(ctx, caller),
        keys=await keys.page(ctx, caller, paging) if holds(caller, Scope.ADMIN) else None,
        created=created,
        typed=await request.form() if problem else None,
        refused=refused,
        revision_of=revision_of,
        attempt=secrets.token_hex(16),
        scopes=list(Scope),
        lifetimes=_lifetimes(caller),
        now=datetime.now(UTC),
    )


def _lifetimes(caller: Caller) -> dict[str, str]:
    """The choices for a new key, which cannot outlast the key that makes it."""
    left = caller.expires_at - datetime.now(UTC) if caller.expires_at else timedelta.max
    shorter = {f"{days}d": text for days, text in _KEY_DAYS.items() if timedelta(days) < left}
    return {"": "With your key" if caller.expires_at else "Never", **shorter}


def _caps(evaluations: str, dollars: str) -> Budget:
    return validate(
        Budget, daily_paid_evaluation_cap=_count(evaluations), daily_cost_cap_nanos=_nanos(dollars)
    )


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", text.strip()):
        raise Invalid("Judged evaluations a day", "Write a whole number, such as 500.")
    return int(text)


def _nanos(text: str) -> int | None:
    try:
        return parse_dollars(text) if text.strip() else None
    except ValueError as error:
        raise Invalid("Dollars a day", f"{error} Leave it empty for no cap.") from None
