"""Routes for API keys, the content policy and the budget."""

from datetime import datetime

from fastapi import APIRouter, Response
from pydantic import BaseModel

from api.auth import Admin, AnyCaller, ReaderOrAdmin
from api.dependencies import AppContext, Paged
from api.preconditions import SeenRevision, set_etag
from engine.access import Scope
from engine.budget import Budget
from engine.policy import Grid
from services.paging import Page
from services.tenancy import budget, keys, members, policy
from store.tenancy.keys import Key

router = APIRouter(prefix="/api/v1")


class WhoAmI(BaseModel):
    project: str
    is_first_project: bool
    """Whether this is the organisation's first project, whose admins set its budget."""
    key_id: str
    key_name: str
    scopes: list[Scope]
    expires_at: datetime | None


@router.get("/whoami", tags=["keys"])
async def who_am_i(caller: AnyCaller) -> WhoAmI:
    """Returns the key's project and scopes."""
    return WhoAmI(
        project=caller.project.name,
        is_first_project=caller.project.is_first,
        key_id=caller.key_id,
        key_name=caller.key_name,
        scopes=sorted(caller.scopes),
        expires_at=caller.expires_at,
    )


@router.post("/keys", tags=["keys"])
async def create_key(ctx: AppContext, caller: Admin, body: keys.NewKey) -> keys.CreatedKey:
    return await keys.create(ctx, caller, body)


@router.get("/keys", tags=["keys"])
async def list_keys(ctx: AppContext, caller: Admin, paging: Paged) -> Page[Key]:
    return await keys.page(ctx, caller, paging)


@router.delete("/keys/{key_id}", tags=["keys"])
async def revoke_key(ctx: AppContext, caller: Admin, key_id: str) -> Key:
    return await keys.revoke(ctx, caller, key_id)


@router.get("/people", tags=["keys"])
async def list_people(ctx: AppContext, caller: Admin) -> members.People:
    """Returns who is given each role, and each person who has signed in, with their working keys."""
    return await members.of_project(ctx, caller)


@router.get("/content-policy", tags=["policy"])
async def get_policy(ctx: AppContext, caller: ReaderOrAdmin, response: Response) -> Grid:
    """Returns the content policy. A project that has none shows every cell denied."""
    grid = (await policy.get(ctx, caller)).grid or Grid()
    set_etag(response, grid)
    return grid


@router.put("/content-policy", tags=["policy"])
async def put_policy(
    ctx: AppContext, caller: Admin, body: Grid, seen: SeenRevision, response: Response
) -> Grid:
    set_etag(response, body)
    return await policy.put(ctx, caller, body, seen)


@router.get("/evaluation/budget", tags=["budget"])
async def get_budget(ctx: AppContext, caller: ReaderOrAdmin, response: Response) -> budget.BudgetView:
    """Returns the organisation's caps and today's use, and under `project` this project's own."""
    found = await budget.get(ctx, caller)
    set_etag(response, found.caps)
    return found


@router.put("/evaluation/budget", tags=["budget"])
async def put_budget(
    ctx: AppContext, caller: Admin, body: Budget, seen: SeenRevision, response: Response
) -> budget.BudgetView:
    """Replaces both daily caps, so leaving out the money cap removes it."""
    set_etag(response, body)
    return await budget.put(ctx, caller, body, seen)
