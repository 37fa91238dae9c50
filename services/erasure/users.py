"""Asking for a user's erasure, and reading its receipt. `services.erasure.worker` carries it out."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel

from engine.access import Caller
from engine.audit import Action, Change
from engine.receipts import Remainder, Removed
from engine.traces import users
from engine.traces.values import label
from engine.validation import Invalid
from services import masking
from services.context import Context
from services.paging import Page, Paging, Serial
from services.problems import not_found
from store.database import Connection
from store.erasure import erasures
from store.erasure.erasures import UserErasure
from store.tenancy import audit

WATCH = timedelta(hours=1)
"""A run often names its user only in its root span, which arrives last."""


class Receipt(BaseModel):
    erasure_id: str
    state: Literal["running", "finished"]
    requested_by: str
    requested_at: datetime
    finished_at: datetime | None
    watched_until: datetime | None
    """Until then, a run that was under way is erased too if a late span names the user."""
    runs_left: int
    """How many of the runs that it has found are yet to be erased."""
    removed: Removed
    may_remain: tuple[Remainder, ...]
    """Empty until it has finished."""


async def start(ctx: Context, caller: Caller, user_id: str) -> Receipt:
    if label(user_id) is None:
        raise Invalid("user_id", "It is blank. Give the id that the spans have in `user.id`.")
    # Only these keys are stored, and the id is not. They cover its masked form too.
    user_keys = users.link_keys(caller.project_id, [await masking.lookup(ctx, caller.project_id, user_id)])
    async with ctx.db.write() as conn:
        erasure = await erasures.create(conn, caller.project_id, user_keys, caller.actor.name)
        change = Change(Action.USER_ERASURE_REQUESTED, erasure.erasure_id)
        await audit.record(conn, caller.project_id, caller.actor, change)
        return (await _receipts(conn, [erasure]))[0]


async def get(ctx: Context, caller: Caller, erasure_id: str) -> Receipt:
    async with ctx.db.read() as conn:
        if (erasure := await erasures.get(conn, caller.project_id, erasure_id)) is None:
            raise not_found("erasure", erasure_id, "`jurat erasures list` shows them.")
        return (await _receipts(conn, [erasure]))[0]


async def page(ctx: Context, caller: Caller, paging: Paging) -> Page[Receipt]:
    async with ctx.db.read() as conn:
        rows = await erasures.newest(conn, caller.project_id, paging.after(Serial), paging.fetch)
        kept, cursor = paging.cut(rows, lambda erasure: erasure.serial)
        return Page(items=await _receipts(conn, kept), next_cursor=cursor)


async def _receipts(conn: Connection, found: Sequence[UserErasure]) -> list[Receipt]:
    left = await erasures.count_left(conn, found)
    return [
        Receipt(
            **{name: value for name, value in vars(each).items() if name in Receipt.model_fields},
            state="finished" if each.finished_at else "running",
            watched_until=each.finished_at + WATCH if each.finished_at else None,
            runs_left=left.get(each.serial, 0),
        )
        for each in found
    ]
