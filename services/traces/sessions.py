"""Listing sessions. `runs.session` reads one."""

from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel

from engine.access import Caller
from services import masking
from services.context import Context
from services.paging import Page, Paging, Serial
from store.traces import sessions
from store.traces.sessions import SessionFilter


class SessionSummary(BaseModel):
    session_key: str
    run_count: int
    failed_runs: int
    experiment_run: bool
    """It has only experiments' runs."""
    service: str | None
    environment: str | None
    agent_name: str | None
    received_at: datetime
    """With the three fields above, this is of its newest run."""


async def page(ctx: Context, caller: Caller, filters: SessionFilter, paging: Paging) -> Page[SessionSummary]:
    project_id = caller.project_id
    if filters.key_prefix:
        filters = replace(filters, key_prefix=await masking.lookup(ctx, project_id, filters.key_prefix))
    async with ctx.db.read() as conn:
        rows = await sessions.newest_runs(conn, project_id, filters, paging.after(Serial), paging.fetch)
        kept, cursor = paging.cut(rows, lambda row: row.id)
        counts = await sessions.count_runs(conn, project_id, [row.session_key for row in kept])
    items = [
        SessionSummary(**row._asdict() | counts[row.session_key]._asdict())
        for row in kept
        if row.session_key in counts
    ]
    return Page(items=items, next_cursor=cursor)
