"""Reading and setting a project's retention. It may be shorter than the operator's, and never longer."""

from pydantic import BaseModel

from engine.access import Caller
from engine.audit import Action, Change
from engine.options import Retention
from engine.validation import Invalid
from services.context import Context
from services.revisions import require_unchanged
from store.database import take_lock
from store.tenancy import audit, retention


class RetentionView(BaseModel):
    project: Retention
    server: Retention
    in_force: Retention


async def get(ctx: Context, caller: Caller) -> RetentionView:
    async with ctx.db.read() as conn:
        own = await retention.get(conn, caller.project_id)
    server = ctx.options.retention
    return RetentionView(project=own, server=server, in_force=server.shortened_by(own))


async def put(ctx: Context, caller: Caller, body: Retention, seen: str | None = None) -> RetentionView:
    for name, most in ctx.options.retention:
        if most and (getattr(body, name) or 0) > most:
            raise Invalid(
                name, f"The operator's JURAT_{name.upper()} is {most:g}. A project may only shorten that."
            )
    async with ctx.db.write() as conn:
        await take_lock(conn, f"retention {caller.project_id}")
        before = await retention.get(conn, caller.project_id)
        require_unchanged(seen, before, "the retention")
        if before != body:
            await retention.put(conn, caller.project_id, body)
            change = Change(Action.RETENTION_SET, caller.project.name, before.model_dump(), body.model_dump())
            await audit.record(conn, caller.project_id, caller.actor, change)
    return await get(ctx, caller)
