"""Reads and sets the daily budgets of an organisation and its projects, and reports how much is used."""

from collections.abc import Mapping
from datetime import date

from pydantic import BaseModel, JsonValue

from engine.access import Caller, Project, Scope
from engine.audit import Action, Change
from engine.budget import Account, Allowance, Budget, overcommitment
from engine.evaluations.reasons import reason_for
from services.context import Context
from services.problems import Problem, require
from services.revisions import require_unchanged
from store.database import Connection, now
from store.tenancy import audit, budgets, projects


class CapsAndUse(BaseModel):
    daily_paid_evaluation_cap: int | None
    """Null if no budget is set. Then an organisation runs no judge, and a project has no cap of its own."""
    daily_cost_cap_nanos: int | None
    consumed_today: int
    cost_today_nanos: int
    reserved_nanos: int
    """What running evaluations may still cost."""

    @property
    def caps(self) -> Budget | None:
        """The part that a save replaces, and so the state whose revision it names."""
        if self.daily_paid_evaluation_cap is None:
            return None
        return Budget.model_validate(self, from_attributes=True)


class BudgetView(CapsAndUse):
    """The organisation's caps and use, with the caller's project's under `project`."""

    day: date
    project: CapsAndUse
    blocked: str | None
    """Which budget leaves this project no room today, if one does, and who can raise it."""
    warning: str | None
    """How one project could still use up another's budget. Only those who set budgets are told."""


class ProjectBudget(CapsAndUse):
    project: str


class ChangedProjectBudget(ProjectBudget):
    day: date
    warning: str | None


class ProjectBudgets(BaseModel):
    day: date
    items: list[ProjectBudget]
    """Every project of the organisation, with a budget or not."""
    warning: str | None


async def get(ctx: Context, caller: Caller) -> BudgetView:
    day = now().date()
    async with ctx.db.read() as conn:
        allowance = await budgets.allowance(conn, caller.project_id, day)
        warning = await warning_for(conn, caller)
    over = allowance.lasting_refusal(units=1, nanos=1)
    return BudgetView(
        **dict(_shown(allowance.organisation)),
        day=day,
        project=_shown(allowance.project),
        blocked=reason_for(over) if over else None,
        warning=warning,
    )


async def put(ctx: Context, caller: Caller, budget: Budget, seen: str | None = None) -> BudgetView:
    _require_setter(caller)
    async with ctx.db.write() as conn:
        require_unchanged(seen, await save(conn, caller, budget), "the budget")
    return await get(ctx, caller)


async def of_projects(ctx: Context, caller: Caller) -> ProjectBudgets:
    _require_setter(caller)
    day = now().date()
    async with ctx.db.read() as conn:
        found = await budgets.allowances(conn, caller.project.organisation_id, day)
    items = [ProjectBudget(project=name, **dict(_shown(each.project))) for name, each in found.items()]
    return ProjectBudgets(day=day, items=items, warning=_warning(found))


async def put_for_project(
    ctx: Context, caller: Caller, name: str, budget: Budget | None, seen: str | None = None
) -> ChangedProjectBudget:
    """Sets the named project's own budget, or with None removes it."""
    _require_setter(caller)
    async with ctx.db.write() as conn:
        require_unchanged(seen, await save_for_project(conn, caller, name, budget), f"the budget of {name}")
    return await of_project(ctx, caller, name)


async def of_project(ctx: Context, caller: Caller, name: str) -> ChangedProjectBudget:
    async with ctx.db.read() as conn:
        await _sibling(conn, caller, name)
    listed = await of_projects(ctx, caller)
    changed = next(each for each in listed.items if each.project == name)
    return ChangedProjectBudget(**dict(changed), day=listed.day, warning=listed.warning)


async def save(conn: Connection, caller: Caller, budget: Budget) -> Budget | None:
    """Sets the organisation's budget, and returns the one before. Anyone may set it to what it is."""
    organisation_id = caller.project.organisation_id
    await budgets.lock_caps(conn, organisation_id)
    if (before := await budgets.get(conn, organisation_id)) != budget:
        _require_setter(caller)
        await budgets.put(conn, organisation_id, budget)
        change = Change(Action.BUDGET_SET, "organisation", _audited(before), _audited(budget))
        await audit.record(conn, caller.project_id, caller.actor, change)
    return before


async def save_for_project(
    conn: Connection, caller: Caller, name: str, budget: Budget | None
) -> Budget | None:
    """The same for a project's. Call it before `save`, whose lock must follow those on evaluations."""
    project = await _sibling(conn, caller, name)
    await budgets.lock_caps(conn, project.organisation_id)
    before = (await budgets.allowance(conn, project.project_id, now().date())).project.budget
    if before != budget:
        _require_setter(caller)
        await budgets.put_for_project(conn, project.project_id, budget)
        action = Action.PROJECT_BUDGET_SET if budget else Action.PROJECT_BUDGET_REMOVED
        change = Change(action, name, _audited(before), _audited(budget))
        for project_id in sorted({caller.project_id, project.project_id}):
            await audit.record(conn, project_id, caller.actor, change)
    return before


async def project_caps(conn: Connection, caller: Caller) -> dict[str, Budget]:
    """Returns the projects' budgets by name. A caller who may not list them gets none."""
    if not sets_budgets(caller):
        return {}
    found = await budgets.allowances(conn, caller.project.organisation_id, now().date())
    return {name: each.project.budget for name, each in found.items() if each.project.budget}


async def warning_for(conn: Connection, caller: Caller) -> str | None:
    if not sets_budgets(caller):
        return None
    return _warning(await budgets.allowances(conn, caller.project.organisation_id, now().date()))


def sets_budgets(caller: Caller) -> bool:
    return caller.project.is_first and Scope.ADMIN in caller.scopes


def _require_setter(caller: Caller) -> None:
    _require_first_project(require(caller, Scope.ADMIN))


def _require_first_project(caller: Caller) -> None:
    if not caller.project.is_first:
        detail = (
            "Only an admin of the organisation's first project manages the budgets of the organisation and "
            "its projects. `jurat budget show` gives this project's caps and use."
        )
        raise Problem(403, "not_first_project", detail)


async def _sibling(conn: Connection, caller: Caller, name: str) -> Project:
    _require_first_project(caller)
    project = await projects.find(conn, name)
    if project is None or project.organisation_id != caller.project.organisation_id:
        detail = f"This organisation has no project {name}. `jurat budget list` names those that it has."
        raise Problem(404, "project_not_found", detail)
    return project


def _warning(found: Mapping[str, Allowance]) -> str | None:
    organisation = next(iter(found.values())).organisation.budget
    return overcommitment(organisation, {name: each.project.budget for name, each in found.items()})


def _shown(account: Account) -> CapsAndUse:
    budget, spending = account.budget, account.spending
    return CapsAndUse(
        daily_paid_evaluation_cap=budget.daily_paid_evaluation_cap if budget else None,
        daily_cost_cap_nanos=budget.daily_cost_cap_nanos if budget else None,
        consumed_today=spending.consumed,
        cost_today_nanos=spending.spent_nanos,
        reserved_nanos=spending.reserved_nanos,
    )


def _audited(budget: Budget | None) -> JsonValue:
    return budget.model_dump(mode="json") if budget else None
