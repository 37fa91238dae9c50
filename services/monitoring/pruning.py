"""A periodic task that deletes the ledger's old entries, if the operator has set an age for that."""

import time
from datetime import timedelta

from services.context import WorkerContext
from store.database import now
from store.monitoring import ledger

_PAGE = 1000


async def prune_ledger(ctx: WorkerContext) -> None:
    days, deadline = ctx.options.ledger_retention_days, time.monotonic() + ctx.options.tick_seconds
    while days and time.monotonic() < deadline:
        async with ctx.db.read() as conn:
            due = await ledger.oldest_before(conn, now() - timedelta(days=days), _PAGE)
        if not due:
            return
        async with ctx.db.write() as conn:
            await ledger.delete(conn, due)
