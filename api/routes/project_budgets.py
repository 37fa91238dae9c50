"""Routes for projects' own budgets. Only an admin of the organisation's first project may call them."""

from fastapi import APIRouter, Response

from api.auth import Admin
from api.dependencies import AppContext
from api.preconditions import SeenRevision, set_etag
from engine.access import Name
from engine.budget import Budget
from services.tenancy import budget

router = APIRouter(prefix="/api/v1/evaluation/budget/projects", tags=["budget"])


@router.get("")
async def list_project_budgets(ctx: AppContext, caller: Admin) -> budget.ProjectBudgets:
    """Returns each project's caps and today's use. The caller must be of the first project."""
    return await budget.of_projects(ctx, caller)


@router.get("/{project}")
async def get_project_budget(
    ctx: AppContext, caller: Admin, project: Name, response: Response
) -> budget.ChangedProjectBudget:
    """Returns one project's caps and today's use. The caller must be of the first project."""
    found = await budget.of_project(ctx, caller, project)
    set_etag(response, found.caps)
    return found


@router.put("/{project}")
async def put_project_budget(
    ctx: AppContext, caller: Admin, project: Name, body: Budget, seen: SeenRevision, response: Response
) -> budget.ChangedProjectBudget:
    """Replaces both of a project's daily caps. The caller must be of the first project."""
    set_etag(response, body)
    return await budget.put_for_project(ctx, caller, project, body, seen)


@router.delete("/{project}")
async def remove_project_budget(
    ctx: AppContext, caller: Admin, project: Name, seen: SeenRevision
) -> budget.ChangedProjectBudget:
    """Leaves a project with only the organisation's caps. The caller must be of the first project."""
    return await budget.put_for_project(ctx, caller, project, None, seen)
