"""Finds what the budgets leave no room for today. The console's overview and `jurat doctor` both ask."""

from dataclasses import dataclass

from engine.access import Caller
from engine.budget import Allowance
from engine.evaluations.outcomes import BudgetLimit, OverBudget
from engine.evaluators.versions import Version
from engine.money import dollars
from engine.sampling.backfills import BackfillState
from services.context import Context
from store.database import now
from store.evaluators import evaluators
from store.sampling import backfills, flow, rules
from store.tenancy import budgets

_MOST_EVALUATORS = 1000
_MOST_NAMED = 3
_RESET = "It resets at 00:00 UTC."


@dataclass(frozen=True)
class Shortfall:
    over: OverBudget
    heading: str
    detail: str
    matters: bool = True
    """False if no budget was ever set, and the project has no judge that would need one."""


async def find(ctx: Context, caller: Caller) -> Shortfall | None:
    """Returns why no judge can start today, or else why some cannot. Running evaluations are no reason."""
    async with ctx.db.read() as conn:
        allowance = await budgets.allowance(conn, caller.project_id, now().date())
    if over := allowance.lasting_refusal(units=1, nanos=1):
        matters = allowance.organisation.budget is not None or bool(await _judges(ctx, caller))
        return Shortfall(over, *_why_none_starts(allowance, over), matters)
    if allowance.nanos_left is None:
        return None
    judges = await _judges(ctx, caller)
    async with ctx.db.read() as conn:
        needs = {str(judge): await flow.likely_reservation(conn, judge, batched) for judge, batched in judges}
    refusals = {name: allowance.lasting_refusal(1, nanos) for name, nanos in needs.items()}
    if not (refused := {name: over for name, over in refusals.items() if over}):
        return None
    least = min(refused, key=needs.__getitem__)
    over, more = refused[least], len(refused) - _MOST_NAMED
    names = ", ".join(list(refused)[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
    account = allowance.in_force[over.budget_of]
    cap = (account.budget and account.budget.daily_cost_cap_nanos) or 0
    detail = (
        f"One evaluation by {least} reserves {dollars(needs[least])}, and the {over.budget_of}'s money cap "
        f"of {dollars(cap)} has {dollars(cap - account.spending.spent_nanos)} left today."
    )
    return Shortfall(over, f"The budget has no room for {names}", detail)


def _why_none_starts(allowance: Allowance, over: OverBudget) -> tuple[str, str]:
    owner, budget = over.budget_of, allowance.in_force[over.budget_of].budget
    if budget is None:
        return "No judge can run", f"The {owner}'s budget allows no paid evaluation, since none is set."
    if over.limit is BudgetLimit.NO_BUDGET or budget.daily_cost_cap_nanos == 0:
        return "No judge can run", f"The {owner}'s budget allows no paid evaluation, since a cap is 0."
    by_count = over.limit is BudgetLimit.COUNT
    cap = f"{budget.daily_paid_evaluation_cap:,}" if by_count else dollars(budget.daily_cost_cap_nanos)
    return "Today's budget is spent", f"The {owner} has used up its daily cap of {cap}. {_RESET}"


async def _judges(ctx: Context, caller: Caller) -> list[tuple[Version, bool]]:
    """The paid versions that are newest, or that a rule or a backfill uses, and whether each is batched."""
    project_id = caller.project_id
    async with ctx.db.read() as conn:
        newest = await evaluators.of_project(conn, project_id, None, _MOST_EVALUATORS)
        ruled = await rules.of_projects(conn, [project_id])
        running = await backfills.in_states(conn, project_id, BackfillState.RUNNING)
    used = {(each.evaluator_id, number, False) for each, number in newest}
    used |= {(rule.evaluator_id, rule.version, False) for rule in ruled if rule.is_on}
    used |= {(each.evaluator_id, each.version, each.terms.batch) for each in running}
    # A batch reserves less, so a version that is used both ways comes last as the dearer.
    ordered = sorted(used, key=lambda each: (*each[:2], not each[2]))
    found = [(await ctx.versions.get(project_id, name, number), batched) for name, number, batched in ordered]
    return [(version, batched) for version, batched in found if version.config.is_paid]
