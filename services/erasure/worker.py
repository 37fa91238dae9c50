"""Carries out users' erasures, as a periodic task. All state is in the store, and every step can be repeated.

An erasure records the runs that it finds before it erases any, since erasing removes the means to find them.
"""

import time
from collections import Counter
from dataclasses import asdict
from datetime import timedelta

import structlog

from engine.access import SYSTEM
from engine.audit import Action, Change
from engine.receipts import Reach
from services.context import Context
from services.erasure.items import erase_made_from
from services.erasure.users import WATCH
from services.traces.erasure import erase_run
from store.database import Connection, StoreUnavailable, now
from store.erasure import erasures, run_users, user_runs
from store.erasure.erasures import UserErasure
from store.tenancy import audit
from store.traces import derivation

log = structlog.get_logger(__name__)

_PAGE = 20
_COUNTED_AS = {Reach.USER: "runs", Reach.SESSION: "session_runs", Reach.EXPERIMENT: "experiment_runs"}


async def erase_users(ctx: Context) -> None:
    """Gives each erasure up to a tick. If one fails, it deals with the others and then raises."""
    async with ctx.db.read() as conn:
        due = await erasures.due(conn, _PAGE)
    errors = []
    for erasure in due:
        try:
            await _advance(ctx, erasure, time.monotonic() + ctx.options.tick_seconds)
        except StoreUnavailable:
            raise
        except Exception as error:
            log.error("erasure held up", erasure_id=erasure.erasure_id, exc_info=error)
            errors.append(error)
    if errors:
        raise errors[0]


async def _advance(ctx: Context, erasure: UserErasure, deadline: float) -> None:
    async with ctx.db.write() as conn:
        erasure = await erasures.take_up(conn, erasure)
    if await _link_runs(ctx, erasure, deadline):
        await _find_runs(ctx, erasure)
        if await _erase_runs(ctx, erasure, time.monotonic() + ctx.options.tick_seconds):
            await _finish(ctx, erasure)


async def _link_runs(ctx: Context, erasure: UserErasure, deadline: float) -> bool:
    """Reads who the users of the project's runs are. Returns whether it got through them in time."""
    project_id, after = erasure.project_id, 0
    since = erasure.requested_at if erasure.finished_at else None
    await derivation.derive_lagging_of(ctx.db, ctx.reader, project_id)
    while last := await run_users.link_page(ctx.db, ctx.reader, project_id, after, erasure.last_run, since):
        if (after := last) != erasure.last_run and time.monotonic() > deadline:
            return False
    return True


async def _find_runs(ctx: Context, erasure: UserErasure) -> None:
    for reach, find in ((Reach.USER, user_runs.naming_the_user), (Reach.SESSION, user_runs.in_its_sessions)):
        async with ctx.db.read() as conn:
            found = await find(conn, erasure)
        if found:
            async with ctx.db.write() as conn:
                await erasures.add_runs(conn, erasure, found, reach)


async def _erase_runs(ctx: Context, erasure: UserErasure, deadline: float) -> bool:
    """Returns whether it erased them all in time. If one cannot be, it erases the others and then raises."""
    failed: dict[str, Exception] = {}
    while True:
        async with ctx.db.read() as conn:
            page = await erasures.runs_left(conn, erasure, _PAGE, failed)
        for run_id, reach in page.items():
            try:
                await _erase_run(ctx, erasure, run_id, reach)
            except StoreUnavailable:
                raise
            except Exception as error:
                failed[run_id] = error
        if not page or time.monotonic() > deadline:
            break
    if failed:
        raise next(iter(failed.values()))
    return not page


async def _erase_run(ctx: Context, erasure: UserErasure, run_id: str, reach: Reach) -> None:
    async def count(conn: Connection, removed: Counter[str]) -> None:
        counts = {_COUNTED_AS[reach] if name == "runs" else name: n for name, n in removed.items()}
        await erasures.count(conn, erasure, counts)

    await erase_run(ctx.db, ctx.reader, erasure.project_id, run_id, record=count)
    async with ctx.db.write() as conn:
        removed, answering = await erase_made_from(conn, erasure.project_id, [run_id])
        await erasures.count(conn, erasure, removed)
        answering -= await user_runs.of_other_users(conn, erasure, answering)
        await erasures.add_runs(conn, erasure, answering, Reach.EXPERIMENT)
        await erasures.mark_done(conn, erasure, run_id)


async def _finish(ctx: Context, erasure: UserErasure) -> None:
    """Writes the receipt, and sets the next look for late spans. Each pause is twice the one before."""
    async with ctx.db.read() as conn:
        may_remain = await user_runs.what_may_remain(conn, erasure)
    async with ctx.db.write() as conn:
        locked, at = await erasures.lock(conn, erasure), now()
        if not locked.user_keys:  # Another worker has taken the last look.
            await erasures.update(conn, locked, due_at=None)
            return
        finished_at = locked.finished_at or at
        pause = max(at - finished_at, timedelta(seconds=ctx.options.tick_seconds))
        watching = at < finished_at + WATCH
        await user_runs.unlink(conn, locked)
        await erasures.update(
            conn,
            locked,
            may_remain=may_remain,
            finished_at=finished_at,
            due_at=min(at + pause, finished_at + WATCH) if watching else None,
            user_keys=locked.user_keys if watching else (),
        )
        if not locked.finished_at:
            change = Change(Action.USER_ERASED, locked.erasure_id, after=asdict(locked.removed))
            await audit.record(conn, locked.project_id, SYSTEM, change)
