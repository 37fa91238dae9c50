"""Reads and sets the content policy, and decides what it lets a caller read."""

from collections.abc import Iterable

from engine.access import Caller, Scope
from engine.audit import Action, Change
from engine.policy import Boundary, ContentKind, Grid, Policy
from services.context import Context
from services.problems import Problem
from services.revisions import require_unchanged
from store.database import Connection
from store.tenancy import audit, policies, projects


async def get(ctx: Context, caller: Caller) -> Policy:
    async with ctx.db.read() as conn:
        return await policies.get(conn, caller.project_id)


async def put(ctx: Context, caller: Caller, grid: Grid, seen: str | None = None) -> Grid:
    async with ctx.db.write() as conn:
        await save(conn, caller, grid, seen)
    return grid


async def save(conn: Connection, caller: Caller, grid: Grid, seen: str | None = None) -> None:
    await projects.lock_configuration(conn, caller.project_id)
    before = (await policies.get(conn, caller.project_id)).grid
    require_unchanged(seen, before or Grid(), "the content policy")
    await policies.put(conn, caller.project_id, grid)
    change = Change(Action.POLICY_SET, "content policy", before, grid)
    await audit.record_if_changed(conn, caller.project_id, caller.actor, change)


async def withheld_kinds(ctx: Context, caller: Caller) -> dict[ContentKind, str]:
    """Returns each kind that the caller may not read, with the reason. Refuses one who may read none."""
    policy = await get(ctx, caller)
    withheld = {kind: why for kind in ContentKind if (why := why_hidden(caller, policy, [kind]))}
    if len(withheld) == len(ContentKind):
        detail = withheld[ContentKind.MODEL_TRANSCRIPT]
        raise Problem(403, "content_withheld", detail, boundary=Boundary.READ, decided_by=policy.source)
    return withheld


def why_hidden(caller: Caller, policy: Policy, kinds: Iterable[ContentKind]) -> str | None:
    """Why this caller may not read text that is, or derives from, content of these kinds."""
    if Scope.CONTENT_READ not in caller.scopes:
        return f"{caller.called} lacks the {Scope.CONTENT_READ} scope."
    refusal = policy.refusal(kinds, Boundary.READ)
    return refusal.explain() if refusal else None
