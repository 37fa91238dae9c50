"""Daily limits on evaluations that call a model. A day starts at 00:00 UTC.

An organisation has one budget, and each of its projects may have its own. An evaluation must fit in both.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field, StrictInt

from engine.access import Name
from engine.evaluations.outcomes import BudgetLimit, BudgetOwner, OverBudget
from engine.money import dollars
from engine.validation import OrDollars, Strict

EXECUTIONS_PER_CHARGE = 3
_MAX_NAMES_SHOWN = 5


class Budget(Strict):
    daily_paid_evaluation_cap: Annotated[StrictInt, Field(ge=0, le=10**9)]
    daily_cost_cap_nanos: Annotated[StrictInt, Field(ge=0, le=10**18), OrDollars] | None = None


class BudgetFile(Budget):
    project: Name | None = None
    """Left out for the organisation's budget."""

    @property
    def caps(self) -> Budget:
        return Budget.model_validate(self.model_dump(exclude={"project"}))


@dataclass(frozen=True)
class Spending:
    """What an organisation or a project has used on one day."""

    consumed: int = 0
    spent_nanos: int = 0
    reserved_nanos: int = 0


@dataclass(frozen=True)
class Account:
    """A budget, if one is set, and what its owner has used on one day."""

    budget: Budget | None = None
    spending: Spending = Spending()

    def limit_reached(self, units: int, nanos: int, is_bulk: bool = False) -> BudgetLimit | None:
        """Bulk work leaves half of what is unspent to others, unless nothing at all is reserved."""
        budget, day = self.budget, self.spending
        if budget is None or budget.daily_paid_evaluation_cap == 0:
            return BudgetLimit.NO_BUDGET
        if units and day.consumed + units > budget.daily_paid_evaluation_cap:
            return BudgetLimit.COUNT
        if budget.daily_cost_cap_nanos is None or not nanos:
            return None
        if day.spent_nanos + nanos > budget.daily_cost_cap_nanos:
            return BudgetLimit.MONEY
        unspent = budget.daily_cost_cap_nanos - day.spent_nanos
        most = unspent // 2 if is_bulk and day.reserved_nanos else unspent
        return None if day.reserved_nanos + nanos <= most else BudgetLimit.RESERVED

    def reserving(self, nanos: int) -> "Account":
        return replace(
            self, spending=replace(self.spending, reserved_nanos=self.spending.reserved_nanos + nanos)
        )

    def affordable(self, nanos_each: int, share: float) -> int:
        if self.budget is None:
            return 0
        count = int(self.budget.daily_paid_evaluation_cap * share) - self.spending.consumed
        if self.budget.daily_cost_cap_nanos is not None and nanos_each:
            money = int(self.budget.daily_cost_cap_nanos * share) - self.spending.spent_nanos
            count = min(count, money // nanos_each)
        return max(count, 0)


@dataclass(frozen=True)
class Allowance:
    """What one project may still spend on one day. Whatever depends on the budget asks this."""

    organisation: Account = Account()
    project: Account = Account()

    @property
    def in_force(self) -> dict[BudgetOwner, Account]:
        """An organisation with no budget may spend nothing. A project with none has only that limit."""
        own = {BudgetOwner.PROJECT: self.project} if self.project.budget else {}
        return {BudgetOwner.ORGANISATION: self.organisation, **own}

    @property
    def nanos_left(self) -> int | None:
        """What is unspent under the tighter money cap. None if there is no money cap."""
        left = [
            account.budget.daily_cost_cap_nanos - account.spending.spent_nanos
            for account in self.in_force.values()
            if account.budget and account.budget.daily_cost_cap_nanos is not None
        ]
        return min(left, default=None)

    def reserving(self, nanos: int, project_nanos: int) -> "Allowance":
        """As it would be with this much more reserved in the organisation, and in the project."""
        return Allowance(self.organisation.reserving(nanos), self.project.reserving(project_nanos))

    def refusals(self, units: int, nanos: int, is_bulk: bool = False) -> Iterator[OverBudget]:
        """Yields one for each budget with no room for `units` more evaluations that reserve `nanos`."""
        for owner, account in self.in_force.items():
            if limit := account.limit_reached(units, nanos, is_bulk):
                yield OverBudget(limit, owner)

    def refusal(self, units: int, nanos: int, is_bulk: bool = False) -> OverBudget | None:
        """Returns the refusal that lasts longest, so that nothing waits for one budget in vain."""
        rank = {BudgetLimit.NO_BUDGET: 0, BudgetLimit.COUNT: 1, BudgetLimit.MONEY: 1, BudgetLimit.RESERVED: 2}
        return min(self.refusals(units, nanos, is_bulk), key=lambda over: rank[over.limit], default=None)

    def lasting_refusal(self, units: int, nanos: int) -> OverBudget | None:
        """The same, unless only the reservations of running evaluations are in the way."""
        over = self.refusal(units, nanos)
        return over if over and over.limit is not BudgetLimit.RESERVED else None

    def affordable(self, nanos_each: int, share: float = 1) -> int:
        """Returns how many more evaluations fit in this share of every cap."""
        return min(account.affordable(nanos_each, share) for account in self.in_force.values())


def overcommitment(organisation: Budget | None, projects: Mapping[str, Budget | None]) -> str | None:
    """Says how one project could still use up another's budget. It is None until a project has one."""
    capped = {name: budget for name, budget in projects.items() if budget}
    if not capped:
        return None
    if organisation is None:
        return "The organisation has no budget, so no judge runs. Run `jurat budget set --evaluations N`."
    gaps = []
    count, most = (
        sum(b.daily_paid_evaluation_cap for b in capped.values()),
        organisation.daily_paid_evaluation_cap,
    )
    if count > most:
        gaps.append(f"They add up to {count:,} evaluations a day, and the organisation has {most:,}.")
    if (money := organisation.daily_cost_cap_nanos) is not None:
        spenders = {name: b.daily_cost_cap_nanos for name, b in capped.items() if b.daily_paid_evaluation_cap}
        if (total := sum(nanos or 0 for nanos in spenders.values())) > money:
            gaps.append(f"They add up to {dollars(total)} a day, and the organisation has {dollars(money)}.")
        if names := [name for name, nanos in spenders.items() if nanos is None]:
            gaps.append(f"With no money cap, {_some_of(names)} can spend all of the organisation's money.")
    if names := [name for name in projects if name not in capped]:
        gaps.append(f"With no budget, {_some_of(names)} can use all of the organisation's.")
    rule = "Projects' caps protect each other only if they add up to no more than the organisation's."
    return " ".join([rule, *gaps]) if gaps and len(projects) > 1 else None


def _some_of(names: list[str]) -> str:
    more = len(names) - _MAX_NAMES_SHOWN
    return ", ".join(names[:_MAX_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
