"""Joining the queue. Every evaluation that calls a model or a function gets a slot or a place here."""

from collections.abc import Sequence
from dataclasses import replace

from engine.admission.pace import Pace
from engine.admission.shares import Lane, Shares, TicketCount
from engine.admission.tickets import Stage, Ticket, Wait, admitted_stage, wait_of
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import State
from services.context import Context
from services.problems import Problem
from store.admission import paces, tickets
from store.database import Connection, now

_RETRY_SECONDS = 5


async def require_room(ctx: Context, conn: Connection, project_id: str, has_place: bool = False) -> None:
    """Refuses a new on-demand evaluation if the project's queue is full."""
    depth = await ctx.queue.depth(conn, project_id, exact=has_place)
    if depth + (0 if has_place else ctx.queue.claiming[project_id]) >= (most := ctx.options.max_queue_depth):
        detail = (
            f"This project has {most:,} on-demand evaluations queued or running, which is the most that "
            "JURAT_MAX_QUEUE_DEPTH allows. Retry shortly, or score many runs with `jurat backfill`."
        )
        raise Problem(429, "queue_full", detail, {"Retry-After": str(_RETRY_SECONDS)})


async def join(ctx: Context, conn: Connection, newcomers: Sequence[Ticket]) -> list[Ticket]:
    """Stores the tickets, each with a slot or in the queue. An execution that has one keeps it."""
    await tickets.lock(conn)
    shares = await read_shares(ctx, conn, await tickets.counts(conn, now()))
    served, stored = {}, []
    for ticket in newcomers:
        lane = Lane(ticket.project_id, ticket.profile, ticket.rank)
        if shares.admit_newcomer(lane):
            ticket = replace(ticket, stage=admitted_stage(lane.profile), admitted_at=now(), has_workflow=True)
            served[lane.party] = shares.last_served[lane.party]
        is_new = await tickets.add(conn, ticket)
        stored.append(ticket if is_new else await tickets.get(conn, ticket.workflow_id) or ticket)
    await tickets.note_served(conn, served)
    return stored


async def read_shares(ctx: Context, conn: Connection, counts: Sequence[TicketCount]) -> Shares:
    at, profiles, stored = now(), ctx.judge_defaults.profiles, await paces.by_profile(conn)
    turns_soon = {
        name: stored.get(name, Pace.unlimited(at)).turns_soon(at, profile.least_interval_seconds)
        for name, profile in profiles.items()
        if name in stored or profile.least_interval_seconds
    }
    at_once = {
        name: each.max_concurrent_calls for name, each in profiles.items() if each.max_concurrent_calls
    }
    capacity, served = await ctx.queue.capacity(conn), await tickets.last_served(conn, at)
    return Shares(capacity, at_once, turns_soon, served, at).add(counts)


async def wait_for(conn: Connection, ticket: Ticket) -> Wait | None:
    is_paced = ticket.stage is Stage.QUEUED and await paces.get(conn, ticket.profile) is not None
    return wait_of(ticket.stage, is_paced)


async def current_wait(conn: Connection, evaluation: Evaluation) -> Wait | None:
    ticket = await tickets.get(conn, evaluation.workflow_id) if evaluation.state is State.RUNNING else None
    return await wait_for(conn, ticket) if ticket else None
