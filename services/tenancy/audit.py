"""Lists the audit log, and records exports of content. A change records its own entry as it is made."""

from datetime import timedelta

import structlog

from engine.access import Caller
from engine.audit import Action, Change
from engine.validation import Invalid
from services.context import Context
from services.paging import Page, Paging, Serial
from store.database import StoreUnavailable, now
from store.tenancy import audit
from store.tenancy.audit import AuditEntry, AuditFilter

log = structlog.get_logger(__name__)

EXPORT_WINDOW = timedelta(minutes=10)
"""For this long, further pages and repeats of one caller's export add no entry."""

GROUPS = tuple(dict.fromkeys(action.partition(".")[0] for action in Action))


def actions_named(name: str | None) -> tuple[Action, ...]:
    """The actions that a filter means: one, such as `key.created`, or a group, such as `key`."""
    found = tuple(action for action in Action if name in (action, action.partition(".")[0]))
    if name is not None and not found:
        raise Invalid("action", f"Use an action such as key.created, or one of {', '.join(GROUPS)}.")
    return found


async def page(ctx: Context, caller: Caller, wanted: AuditFilter, paging: Paging) -> Page[AuditEntry]:
    async with ctx.db.read() as conn:
        rows = await audit.newest(conn, caller.project_id, wanted, paging.after(Serial), paging.fetch)
    return paging.page(rows, lambda entry: entry.serial)


async def record_export(ctx: Context, caller: Caller, target: str) -> None:
    """Records that content is about to be handed out.

    Reads go on while the database takes no writes, so the process's log then gets the entry instead.
    """
    actor = caller.actor
    same = AuditFilter(actor.actor_id, (Action.CONTENT_EXPORTED,), target)
    async with ctx.db.read() as conn:
        last = await audit.newest(conn, caller.project_id, same, None, 1)
    if last and now() - last[0].at < EXPORT_WINDOW:
        return
    try:
        async with ctx.db.write() as conn:
            await audit.record(conn, caller.project_id, actor, Change(Action.CONTENT_EXPORTED, target))
    except StoreUnavailable as error:
        if not error.fault:
            raise
        log.warning("export not audited", project=caller.project.name, actor_id=actor.actor_id, target=target)
