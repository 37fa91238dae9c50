"""The gate before a judge's first call, and before any call after a wait: a slot, no hold, and money."""

from dataclasses import replace
from datetime import timedelta

from engine.admission.tickets import SET_ASIDE, Rank, Stage, Ticket, Wait, ticket_for
from engine.evaluations.outcomes import BudgetLimit, OverBudget
from services.admission import entry
from services.evaluations import money
from services.evaluations.running import RunningEvaluation
from store.admission import tickets
from store.database import Connection, now
from store.evaluations import evaluations
from store.sampling import flow
from store.tenancy import budgets


async def pass_gate(
    conn: Connection, running: RunningEvaluation, nanos: int, needs_slot: bool
) -> Wait | OverBudget | None:
    """Charges a locked evaluation, or says what it must wait for, or refuses it.

    One that waits is woken when it has a slot again. It holds no money meanwhile. Without `needs_slot` it
    skips the queue, though its calls still keep to the profile's pace.
    """
    evaluation, stored = running.evaluation, await tickets.get(conn, running.workflow_id)
    ticket = await _ticket(conn, running, stored)
    if ticket.stage is Stage.QUEUED:
        await tickets.update(conn, ticket.workflow_id, has_workflow=True)
        if needs_slot:
            return await entry.wait_for(conn, ticket)
    if ticket.is_bulk and ticket.stage is not Stage.RUNNING and await _is_held(conn, running):
        await _set_aside(conn, ticket, Stage.ON_HOLD, nanos)
        return Wait.HOLD
    over = await money.charge(conn, evaluation, nanos)
    if over and over.limit is BudgetLimit.RESERVED and await _waits_for_money(conn, running, ticket, nanos):
        await _set_aside(conn, ticket, Stage.NO_MONEY, nanos)
        return Wait.MONEY
    if stored and stored.stage in SET_ASIDE:
        # This may be an attempt that timed out, whose retry has told the workflow to wait for the queue.
        await evaluations.request_wake(conn, evaluations.with_id(evaluation.evaluation_id))
    if over or evaluation.batched:
        await tickets.delete(conn, ticket.workflow_id)
    else:
        await tickets.update(conn, ticket.workflow_id, stage=Stage.RUNNING, wanted_nanos=0)
    return over


def seconds_of_patience(running: RunningEvaluation) -> float:
    """How much longer an on-demand evaluation waits for bulk work's money: as long as one may run."""
    longest = timedelta(seconds=running.ctx.options.evaluation_timeout_seconds)
    return (running.evaluation.started_at + longest - now()).total_seconds()


async def _ticket(conn: Connection, running: RunningEvaluation, ticket: Ticket | None) -> Ticket:
    """Returns the evaluation's ticket. One that has none, or was set aside, joins the queue now."""
    evaluation = running.evaluation
    if ticket and ticket.stage not in SET_ASIDE:
        return ticket
    if ticket:
        await tickets.lock(conn)
        await tickets.delete(conn, ticket.workflow_id)
        ticket = replace(ticket, stage=Stage.QUEUED)
    else:
        charges = await budgets.charges_of(conn, evaluation.evaluation_id)
        has_begun = any(each.workflow_id == running.workflow_id for each in charges)
        rank = Rank.BULK if evaluation.origin.is_bulk else Rank.DETACHED
        rank = Rank.RESUMED if has_begun and not evaluation.batched else rank
        ticket = ticket_for(evaluation, running.version, rank, has_workflow=True)
    if evaluation.batched:  # It makes no call itself, so it needs no slot.
        return replace(ticket, stage=Stage.STARTING)
    return (await entry.join(running.ctx, conn, [ticket]))[0]


async def _is_held(conn: Connection, running: RunningEvaluation) -> bool:
    """Under a hold, a version's bulk evaluations pass one at a time, when a probe is due."""
    if (hold := await flow.hold_on(conn, running.version)) is None:
        return False
    await tickets.lock(conn)
    return hold.probe_at > now() or Stage.RUNNING in await tickets.bulk_stages(conn, running.version)


async def _waits_for_money(conn: Connection, running: RunningEvaluation, ticket: Ticket, nanos: int) -> bool:
    """A new on-demand evaluation waits only if it would fit but for bulk work."""
    if ticket.is_bulk or ticket.rank == Rank.RESUMED:
        return True
    return seconds_of_patience(running) > 0 and await money.fits_without_bulk(conn, running.evaluation, nanos)


async def _set_aside(conn: Connection, ticket: Ticket, stage: Stage, total_nanos: int) -> None:
    _, spent = await budgets.reservation(conn, ticket.workflow_id)
    values = {"stage": stage, "wanted_nanos": max(0, total_nanos - spent)}
    await tickets.add(conn, ticket)
    await tickets.update(conn, ticket.workflow_id, **values)
