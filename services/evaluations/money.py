"""Charging an evaluation to the day's budget, and keeping enough money reserved for its next call.

On template 1 an evaluation reserves its whole `max_cost_nanos`. From template 2 on, and in a batch, it
reserves by the size of its evidence, and reserves again before a call that needs more.
"""

from engine.admission.tickets import nanos_wanted
from engine.budget import EXECUTIONS_PER_CHARGE
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import BudgetLimit, OverBudget
from engine.judge.conversation import Conversation
from engine.judge.requests import nanos_to_reserve
from services.evaluations.running import RunningEvaluation
from store.admission import tickets
from store.database import Connection, now
from store.tenancy import budgets


class MoneyNeeded(Exception):
    """The evaluation holds no reservation now, and must be charged again before its next call."""


async def nanos_to_hold(running: RunningEvaluation) -> int:
    """The most that the evaluation may have spent before it asks again. Raises Halt at one of its caps."""
    if not running.reserves_by_size:
        return running.version.judge.max_cost_nanos
    async with running.ctx.db.read() as conn:
        conversation = await running.conversation(conn)
    return nanos_to_reserve(conversation, running.price(now()), running.measure)


async def charge(conn: Connection, locked: Evaluation, total_nanos: int) -> OverBudget | None:
    """Charges an execution once, and reserves what it may still cost. Returns the refusal, if any."""
    day, earlier = now().date(), await budgets.charges_of(conn, locked.evaluation_id)
    charged = next((row for row in earlier if row.workflow_id == locked.workflow_id), None)
    if charged and charged.reserved_day:
        return None
    # One unit of the day's count covers several executions of the same evaluation.
    count = int(not charged and sum(row.day == day for row in earlier) % EXECUTIONS_PER_CHARGE == 0)
    nanos = max(0, total_nanos - (charged.settled_nanos if charged else 0))
    if (organisation_id := await budgets.lock(conn, locked.project_id)) is None:
        return OverBudget(BudgetLimit.NO_BUDGET)
    allowance, is_bulk = await budgets.allowance(conn, locked.project_id, day), locked.origin.is_bulk
    if is_bulk and allowance.nanos_left is not None:
        callers = [each for each in await tickets.wanting_money(conn, locked.project_id) if not each.is_bulk]
        allowance = allowance.reserving(*nanos_wanted(callers, locked.project_id))
    if over := allowance.refusal(count, nanos, is_bulk):
        return over
    await budgets.reserve(conn, organisation_id, locked, day, count, nanos)
    return None


async def fits_without_bulk(conn: Connection, evaluation: Evaluation, total_nanos: int) -> bool:
    """Whether there would be money for it, if bulk work gave back what it has reserved."""
    day, project_id = now().date(), evaluation.project_id
    _, spent = await budgets.reservation(conn, evaluation.workflow_id)
    held = await budgets.reserved_by_bulk(conn, project_id, day)
    allowance = await budgets.allowance(conn, project_id, day)
    freed = allowance.reserving(-sum(held.values()), -held.get(project_id, 0))
    return freed.refusal(0, max(0, total_nanos - spent)) is None


async def keep_if_enough(
    conn: Connection, running: RunningEvaluation, conversation: Conversation, worst_case_nanos: int
) -> bool:
    """Whether today's reservation covers the next call. If not, it is settled, to be made afresh.

    An evaluation that kept its money while it waited for more could wait for ever on another that did too.
    """
    day, covered = await budgets.reservation(conn, running.workflow_id)
    if not running.reserves_by_size:
        return day is not None
    if day == now().date() and conversation.cost_nanos + worst_case_nanos <= covered:
        return True
    await budgets.settle(conn, running.workflow_id, conversation.cost_nanos)
    return False
