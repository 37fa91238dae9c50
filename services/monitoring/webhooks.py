"""Queues, sends and lists webhook messages. An event that no webhook wants costs no query."""

import asyncio
import json
import math
from dataclasses import replace
from datetime import datetime, timedelta

import structlog
from pydantic import BaseModel

from clients.webhooks import WebhookError, WebhookFault
from engine.access import Caller
from engine.approvals import ApprovalState
from engine.evaluations.outcomes import OverBudget
from engine.monitoring import events
from engine.monitoring.events import (
    GIVE_UP_AFTER,
    MAX_RETRY_DELAY,
    DeliveryState,
    EventType,
    WebhookEvent,
    retry_delay,
)
from services.context import Context, WorkerContext
from services.paging import Page, Paging, Serial
from store.database import Connection, now
from store.evaluations import approvals
from store.monitoring import deliveries
from store.tenancy import budgets, projects

log = structlog.get_logger(__name__)

_AT_ONCE = 20
_PAGES_PER_TICK = 25
_MAX_DROPPED_AT_ONCE = 100
_LEASE_MARGIN_SECONDS = 5
_NO_LONGER_WAITS = "not sent, since the call no longer waits"
_RATE_LIMITED = str(WebhookFault(WebhookError.REFUSED, 429))


class DeliveryView(BaseModel):
    message_id: str
    webhook: str
    event_type: EventType
    state: DeliveryState
    attempts: int
    last_fault: str | None
    created_at: datetime
    due_at: datetime | None


async def page(
    ctx: Context, caller: Caller, state: DeliveryState | None, paging: Paging
) -> Page[DeliveryView]:
    async with ctx.db.read() as conn:
        rows = await deliveries.newest(conn, caller.project_id, state, paging.after(Serial), paging.fetch)
    kept, cursor = paging.cut(rows, lambda delivery: delivery.serial)
    return Page(items=[DeliveryView(**vars(delivery)) for delivery in kept], next_cursor=cursor)


async def queue_event(
    ctx: WorkerContext, conn: Connection, project_id: str, event: WebhookEvent | None
) -> None:
    """Queues an event for the webhooks that want it. Call it in the transaction that causes the event."""
    if event is None or not ctx.webhooks.any_for(event.type):
        return
    project = await projects.get(conn, project_id)
    if ctx.sign_in:  # Whoever follows the link may have several projects.
        event = replace(event, page=f"{event.page}?project={project.name}")
    if names := ctx.webhooks.names_for(project.name, event.type):
        body = event.body(project, ctx.options.public_url, now())
        await deliveries.add(conn, project_id, names, event.message_id(project), event.type, body)


async def queue_budget_event(
    ctx: WorkerContext, conn: Connection, project_id: str, refusal: OverBudget | None
) -> None:
    """Queues `budget.spent` for each budget that is used up, and for one that has just refused a charge.

    A refused evaluation may wait for room, and then has no outcome to report it.
    """
    if not ctx.webhooks.any_for(EventType.BUDGET_SPENT):
        return
    day = now().date()
    used_up = (await budgets.allowance(conn, project_id, day)).refusals(units=1, nanos=0)
    for over in filter(None, (*used_up, refusal)):
        await queue_event(ctx, conn, project_id, events.budget_spent(over, day))


async def deliver_webhooks(ctx: WorkerContext) -> None:
    """A periodic task. Sends each due message at least once, and always under the same id."""
    async with ctx.db.read() as conn:
        names, has_old = await deliveries.webhooks_due(conn), await deliveries.has_old(conn)
    await asyncio.gather(*(_drain(ctx, name) for name in names))
    if has_old:
        async with ctx.db.write() as conn:
            await deliveries.delete_old(conn)


async def _drain(ctx: WorkerContext, name: str) -> None:
    """Sends one webhook's messages. It stops at a failure, so a dead receiver costs one timeout a tick."""
    lease = timedelta(seconds=ctx.webhooks.timeout_seconds(name) + _LEASE_MARGIN_SECONDS)
    at_once, pages = _AT_ONCE, _PAGES_PER_TICK
    if ctx.webhooks.is_slack(name):
        # Slack takes one message a second, with short bursts, and its 429 is about all of them.
        at_once, pages = 1, min(math.ceil(ctx.options.tick_seconds), _PAGES_PER_TICK)
        async with ctx.db.read() as conn:
            if await deliveries.has_waiting(conn, name, _RATE_LIMITED):
                return
    for _ in range(pages):
        async with ctx.db.write() as conn:
            if ctx.webhooks.is_slack(name):
                taken = await _take_still_true(conn, name, lease)
            else:
                taken = await deliveries.take_due(conn, name, at_once, lease)
        faults = await asyncio.gather(*(_attempt(ctx, delivery) for delivery in taken))
        async with ctx.db.write() as conn:
            for delivery, fault in zip(taken, faults, strict=True):
                retry_at = _retry_at(ctx, delivery, fault) if fault else None
                await deliveries.settle(conn, delivery, str(fault) if fault else None, retry_at)
        if len(taken) < at_once or any(faults):
            return


async def _take_still_true(conn: Connection, name: str, lease: timedelta) -> list[deliveries.Delivery]:
    """Takes Slack's next message, and abandons those before it that ask people to decide a closed call."""
    for _ in range(_MAX_DROPPED_AT_ONCE):
        taken = await deliveries.take_due(conn, name, 1, lease)
        if not taken or not (approval_id := json.loads(taken[0].body)["data"].get("approval_id")):
            return taken
        approval = await approvals.get(conn, taken[0].project_id, approval_id)
        if approval and approval.state is ApprovalState.PENDING:
            return taken
        await deliveries.settle(conn, taken[0], _NO_LONGER_WAITS, retry_at=None)
    return []


def _retry_at(ctx: WorkerContext, delivery: deliveries.Delivery, fault: WebhookFault) -> datetime | None:
    if fault.is_final or now() >= delivery.created_at + GIVE_UP_AFTER:
        return None
    asked = timedelta(seconds=min(fault.retry_after_seconds or 0, MAX_RETRY_DELAY.total_seconds()))
    # This wait holds up all of a Slack webhook's messages, so earlier failures must not lengthen it.
    attempts = 1 if asked and ctx.webhooks.is_slack(delivery.webhook) else delivery.attempts
    return now() + max(asked, retry_delay(attempts, ctx.options.retry_seconds))


async def _attempt(ctx: WorkerContext, delivery: deliveries.Delivery) -> WebhookFault | None:
    fault = await ctx.webhooks.deliver(delivery.webhook, delivery.message_id, delivery.body)
    if fault:
        log.warning(
            "webhook not delivered",
            webhook=delivery.webhook,
            message_id=delivery.message_id,
            attempts=delivery.attempts,
            fault=str(fault),
        )
    return fault
