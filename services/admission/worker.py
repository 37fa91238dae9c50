"""Moving the queue along. Every worker does it, at once after its own changes and by polling for others'.

Admitting is a database write, followed by a start or a signal. The reconciler repeats one that is lost.
"""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import timedelta

import structlog

from clients.temporal import TemporalUnavailable
from engine.admission.tickets import HAS_SLOT, SET_ASIDE, Rank, Stage, Ticket, nanos_wanted
from engine.evaluations.outcomes import BudgetLimit
from engine.evaluators.versions import Version
from services.admission.entry import read_shares
from services.context import Context
from services.evaluations.launch import launch
from store.admission import tickets, workers
from store.database import StoreUnavailable, now
from store.evaluations import evaluations
from store.sampling import flow
from store.tenancy import budgets, projects

log = structlog.get_logger(__name__)

_BUSY_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.25, 0.5
_GATHER_SECONDS = 0.02
"""Changes that come this close together are dealt with in one pass."""
_LOST_AFTER = timedelta(seconds=10)
_LEAVING_SECONDS = 1


@asynccontextmanager
async def admitting(ctx: Context) -> AsyncIterator[None]:
    """Offers this worker's slots, and admits from the queue, for as long as it is open."""
    worker_id, stop = secrets.token_hex(8), asyncio.Event()
    loop = asyncio.create_task(_keep_admitting(ctx, worker_id, stop))
    try:
        yield
    finally:
        stop.set()
        ctx.queue.changed.set()
        with suppress(StoreUnavailable, TimeoutError):
            async with asyncio.timeout(_LEAVING_SECONDS):
                await loop
                async with ctx.db.write() as conn:
                    await workers.remove(conn, worker_id)


async def _keep_admitting(ctx: Context, worker_id: str, stop: asyncio.Event) -> None:
    reported = -math.inf
    while not stop.is_set():
        ctx.queue.changed.clear()
        ctx.queue.may_have_waiters, has_waiters = True, False
        try:
            if time.monotonic() - reported > workers.REPORT_SECONDS:
                reported = time.monotonic()
                async with ctx.db.write() as conn:
                    await workers.report(conn, worker_id, ctx.options.max_concurrent_model_calls)
            ctx.queue.may_have_waiters = has_waiters = await admit_waiters(ctx)
        except (StoreUnavailable, TemporalUnavailable):
            pass  # The tick reports an outage, and less often.
        except Exception as error:
            log.warning("queue not moved", exc_info=error)
        await asyncio.sleep(_GATHER_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(_BUSY_POLL_SECONDS if has_waiters else _IDLE_POLL_SECONDS):
                await ctx.queue.changed.wait()


async def admit_waiters(ctx: Context) -> bool:
    """Starts or wakes all who may go on, and returns whether any were waiting. It writes only if some may."""
    async with ctx.db.read() as conn:
        counts = await tickets.counts(conn, now())
        stages = {count.stage for count in counts}
        has_room = Stage.QUEUED in stages and bool((await read_shares(ctx, conn, counts)).admit_queued())
        set_aside = await tickets.first_set_aside(conn) if stages.intersection(SET_ASIDE) else []
    if (ready := await _no_longer_blocked(ctx, set_aside)) or has_room:
        admitted = []
        async with ctx.db.write() as conn:
            await tickets.lock(conn)
            if ready:
                await tickets.requeue(conn, ready)
            shares = await read_shares(ctx, conn, await tickets.counts(conn, now()))
            lanes = shares.admit_queued()
            for lane, count in lanes.items():
                admitted += await tickets.admit_first(conn, lane, count, now())
            await tickets.note_served(conn, {lane.party: shares.last_served[lane.party] for lane in lanes})
        for failure in await asyncio.gather(
            *(_let_go(ctx, each) for each in admitted), return_exceptions=True
        ):
            if failure:
                raise failure
    return not stages.issubset(HAS_SLOT)


async def _no_longer_blocked(ctx: Context, set_aside: Sequence[Ticket]) -> list[Ticket]:
    by_version: dict[tuple[str, str, int], list[Ticket]] = {}
    for ticket in set_aside:
        by_version.setdefault((ticket.project_id, ticket.evaluator_id, ticket.version), []).append(ticket)
    ready: list[Ticket] = []
    for name, waiters in by_version.items():
        try:
            ready += await _ready_among(ctx, await ctx.versions.get(*name), waiters)
        except StoreUnavailable:
            raise
        except Exception as error:  # One broken version must not stop the queue. Its charge will end it.
            log.warning("waiters not checked", exc_info=error)
            ready += waiters
    return ready


async def _ready_among(ctx: Context, version: Version, waiters: Sequence[Ticket]) -> list[Ticket]:
    """Picks as many as the free money covers, and under a hold one probe. Their charge has the last word."""
    async with ctx.db.read() as conn:
        allowance = await budgets.allowance(conn, version.project_id, now().date())
        wanting = await tickets.wanting_money(conn, version.project_id)
        hold = await flow.hold_on(conn, version)
        is_probe_due = hold is not None and hold.probe_at <= now()
        may_probe = is_probe_due and (await tickets.bulk_stages(conn, version)).issubset(SET_ASIDE)
    ready = []
    for ticket in waiters:
        if ticket.is_bulk and hold and not may_probe:
            break
        ahead = [each for each in wanting if ticket.is_bulk or not (each.is_bulk or each.stage in SET_ASIDE)]
        left = allowance.reserving(*nanos_wanted(ahead, ticket.project_id))
        over = left.refusal(0, ticket.wanted_nanos, ticket.is_bulk)
        if over and over.limit is BudgetLimit.RESERVED:
            break
        ready.append(ticket)
        wanting = [each for each in wanting if each != ticket] + [replace(ticket, stage=Stage.QUEUED)]
        may_probe = may_probe and not ticket.is_bulk
    return ready


async def _let_go(ctx: Context, ticket: Ticket) -> None:
    if ticket.has_workflow:
        await ctx.orchestrator.wake(ticket.workflow_id)
        return
    async with ctx.db.read() as conn:
        evaluation = await evaluations.get(conn, ticket.evaluation_id)
        project = await projects.get(conn, ticket.project_id)
    if evaluation and evaluation.unfinished and evaluation.workflow_id == ticket.workflow_id:
        version = await ctx.versions.get(ticket.project_id, ticket.evaluator_id, ticket.version)
        await launch(ctx, project, version, [evaluation], Rank(ticket.rank))


async def repair_tickets(ctx: Context) -> None:
    """Frees the slots of executions that have ended, and flags those that may never have heard of theirs."""
    async with ctx.db.read() as conn:
        abandoned, slow = (
            await tickets.abandoned(conn),
            await tickets.starting_since(conn, now() - _LOST_AFTER),
        )
    for workflow_id in abandoned:
        async with ctx.db.write() as conn:
            await tickets.delete(conn, workflow_id)
    for evaluation_id in slow:
        async with ctx.db.write() as conn:
            await evaluations.request_wake(conn, evaluations.with_id(evaluation_id))
