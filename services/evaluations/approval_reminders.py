"""Reminds approvers of a call that will soon expire. Its row holds the time, so no timer is needed."""

from engine.monitoring.events import EventType, approval_event
from services.context import WorkerContext
from services.monitoring.webhooks import queue_event
from store.evaluations import approvals, evaluations

_PER_TICK = 200


async def remind_approvers(ctx: WorkerContext) -> None:
    """A periodic task. One transaction clears a reminder and queues its message, so it is sent once."""
    async with ctx.db.read() as conn:
        if not await approvals.has_reminders_due(conn):
            return
    async with ctx.db.write() as conn:
        for approval in await approvals.take_reminders(conn, _PER_TICK):
            if evaluation := await evaluations.get(conn, approval.evaluation_id):
                event = approval_event(EventType.APPROVAL_EXPIRING, evaluation, approval)
                await queue_event(ctx, conn, approval.project_id, event)
