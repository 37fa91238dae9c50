"""How much of a project's work is in hand, and how much waits for a person."""

from api.context import Context
from engine.access import Caller
from store import in_hand


async def running_evaluations(ctx: Context, caller: Caller) -> int:
    async with ctx.db.read() as conn:
        return await in_hand.running_evaluations(conn, caller.project_id)


async def pending_approvals(ctx: Context, caller: Caller) -> int:
    async with ctx.db.read() as conn:
        return await in_hand.pending_approvals(conn, caller.project_id)
