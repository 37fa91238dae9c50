"""Putting events in the outbox. With no webhook that wants one, nothing is read or written."""

from activities.resources import Resources
from engine import events
from engine.budget import limit_reached
from engine.events import Event, EventType
from store import budgets, deliveries, projects
from store.database import Connection, now


async def announce(res: Resources, conn: Connection, project_id: str, event: Event | None) -> None:
    """Call it in the transaction that makes the event true."""
    if event is None or not res.webhooks.any_for(event.type):
        return
    project = await projects.get(conn, project_id)
    if names := res.webhooks.names_for(project.name, event.type):
        body = event.body(project, res.options.public_url, now())
        await deliveries.add(conn, project_id, names, event.message_id(project), event.type, body)


async def announce_last_charge(res: Resources, conn: Connection, project_id: str) -> None:
    """A refusal would tell of a spent budget too, but nothing need ever be refused."""
    if not res.webhooks.any_for(EventType.BUDGET_SPENT):
        return
    organisation_id, day = (await projects.get(conn, project_id)).organisation_id, now().date()
    budget = await budgets.get(conn, organisation_id)
    limit = limit_reached(budget, await budgets.spending(conn, organisation_id, day), units=1, nanos=0)
    await announce(res, conn, project_id, events.budget_spent(limit, day))
