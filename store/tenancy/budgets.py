"""Budgets, and each execution's charge and money reservation.

Lock the evaluation first. The organisation's budget row then puts the charges of all its projects in
one order. Each amount is booked to the organisation's day first, and then to the project's.
"""

from collections.abc import Sequence
from datetime import date
from typing import Any

import sqlalchemy as sa

from engine.budget import Account, Allowance, Budget, Spending
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from store.database import Connection, Row, Upsert, prepared, take_lock, upsert
from store.evaluations import evaluations
from store.tables.evaluations import evaluations as evaluation_rows
from store.tables.tenancy import budget_days, budgets, charges, project_budget_days, project_budgets, projects

_ID = sa.bindparam("id", type_=sa.Text)
_BUDGET = budgets.select().where(budgets.c.organisation_id == _ID)
_ORGANISATION = sa.select(projects.c.organisation_id).where(projects.c.project_id == _ID).scalar_subquery()
_LOCK_BUDGET = (
    sa.select(budgets.c.organisation_id).where(budgets.c.organisation_id == _ORGANISATION).with_for_update()
)
_CAPS, _COUNTERS = tuple(Budget.model_fields), tuple(Spending.__dataclass_fields__)
_DAY = sa.bindparam("on_day", type_=sa.Date)


def _with_account(query: sa.Select[Any], key: str, caps: sa.Table, days: sa.Table) -> sa.Select[Any]:
    query = query.outerjoin(caps, caps.c[key] == projects.c[key])
    query = query.outerjoin(days, (days.c[key] == projects.c[key]) & (days.c.day == _DAY))
    return query.add_columns(*caps.c[_CAPS], *days.c[_COUNTERS])


def _adding(insert: Upsert) -> sa.Executable:
    days = insert.table
    return insert.on_conflict_do_update(
        index_elements=list(days.primary_key),
        set_={name: days.c[name] + insert.excluded[name] for name in _COUNTERS},
    )


_ALLOWANCES = _with_account(
    _with_account(sa.select(projects.c.name).select_from(projects), "organisation_id", budgets, budget_days),
    "project_id",
    project_budgets,
    project_budget_days,
)
_ALLOWANCE = _ALLOWANCES.where(projects.c.project_id == _ID)
_BOOK, _BOOK_TO_PROJECT = prepared(budget_days, _adding), prepared(project_budget_days, _adding)
_CHARGES = charges.select().where(charges.c.evaluation_id == _ID)
_CHARGE = charges.select().where(charges.c.workflow_id == _ID)
_RESERVE = prepared(
    charges,
    lambda insert: insert.on_conflict_do_update(
        index_elements=list(charges.primary_key),
        set_={name: insert.excluded[name] for name in ("reserved_day", "reserved_nanos")},
    ).returning(charges.c.project_id),
)
_UPDATE_CHARGE = charges.update().where(charges.c.workflow_id == _ID)


async def get(conn: Connection, organisation_id: str) -> Budget | None:
    row = (await conn.execute(_BUDGET, {"id": organisation_id})).first()
    return Budget.model_validate(row, from_attributes=True) if row else None


async def put(conn: Connection, organisation_id: str, budget: Budget) -> None:
    """Stores the budget, and wakes the evaluations that may be waiting for room."""
    own = sa.select(projects.c.project_id).where(projects.c.organisation_id == organisation_id)
    rows = evaluation_rows.c
    await evaluations.request_wake(conn, rows.project_id.in_(own), rows.state == State.RUNNING)
    insert = upsert(conn, budgets).values(organisation_id=organisation_id, **budget.model_dump())
    await conn.execute(
        insert.on_conflict_do_update(index_elements=["organisation_id"], set_=budget.model_dump())
    )


async def put_for_project(conn: Connection, project_id: str, budget: Budget | None) -> None:
    """Stores or removes a project's own budget, and wakes its evaluations that may be waiting for room."""
    rows = evaluation_rows.c
    await evaluations.request_wake(conn, rows.project_id == project_id, rows.state == State.RUNNING)
    await conn.execute(project_budgets.delete().filter_by(project_id=project_id))
    if budget:
        await conn.execute(project_budgets.insert().values(project_id=project_id, **budget.model_dump()))


async def lock_caps(conn: Connection, organisation_id: str) -> None:
    """Puts changes to an organisation's and its projects' caps in one order. Charges do not take it."""
    await take_lock(conn, f"budgets of {organisation_id}")


async def allowance(conn: Connection, project_id: str, day: date) -> Allowance:
    return _allowance((await conn.execute(_ALLOWANCE, {"id": project_id, "on_day": day})).one())


async def allowances(conn: Connection, organisation_id: str, day: date) -> dict[str, Allowance]:
    """Returns that of each of the organisation's projects, by name and in the names' order."""
    query = _ALLOWANCES.where(projects.c.organisation_id == organisation_id)
    return dict(sorted((row.name, _allowance(row)) for row in await conn.execute(query, {"on_day": day})))


async def lock(conn: Connection, project_id: str) -> str | None:
    """Locks the budget of a project's organisation, if it has one, and returns the organisation's id."""
    organisation_id: str | None = await conn.scalar(_LOCK_BUDGET, {"id": project_id})
    return organisation_id


async def charges_of(conn: Connection, evaluation_id: str) -> Sequence[Row]:
    """Returns a row of `charges` for each of the evaluation's executions that was admitted."""
    return (await conn.execute(_CHARGES, {"id": evaluation_id})).all()


async def reserve(
    conn: Connection, organisation_id: str, evaluation: Evaluation, day: date, units: int, nanos: int
) -> None:
    """Books `units` and a reservation of `nanos`. An execution that already has a charge keeps it."""
    ids = {"workflow_id": evaluation.workflow_id, "evaluation_id": evaluation.evaluation_id}
    amounts = {"day": day, "units": units, "reserved_day": day, "reserved_nanos": nanos}
    owners = {"organisation_id": organisation_id, "project_id": evaluation.project_id}
    project_id = await conn.scalar(_RESERVE(conn), {**owners, **ids, **amounts})
    await _book(conn, organisation_id, project_id, day, Spending(consumed=units, reserved_nanos=nanos))


async def settle(conn: Connection, workflow_id: str, cost_nanos: int) -> None:
    """Replaces the reservation with the execution's cost so far, on the day that it was reserved."""
    own = (await conn.execute(_CHARGE, {"id": workflow_id})).first()
    if own is None or own.reserved_day is None:
        return
    change = Spending(spent_nanos=cost_nanos - own.settled_nanos, reserved_nanos=-own.reserved_nanos)
    await _book(conn, own.organisation_id, own.project_id, own.reserved_day, change)
    if own.project_id is None:
        await _adopt(conn, own, cost_nanos)
    values = {"reserved_day": None, "reserved_nanos": 0, "settled_nanos": cost_nanos}
    await conn.execute(_UPDATE_CHARGE, {"id": workflow_id, **values})


async def _adopt(conn: Connection, charge: Row, cost_nanos: int) -> None:
    """Counts for its project a charge that an earlier release's worker made after the migration had run."""
    query = sa.select(evaluation_rows.c.project_id).where(evaluations.with_id(charge.evaluation_id))
    if project_id := await conn.scalar(query):
        await _book_to_project(conn, project_id, charge.reserved_day, Spending(spent_nanos=cost_nanos))
        await _book_to_project(conn, project_id, charge.day, Spending(consumed=charge.units))
        await conn.execute(_UPDATE_CHARGE, {"id": charge.workflow_id, "project_id": project_id})


async def reservation(conn: Connection, workflow_id: str) -> tuple[date | None, int]:
    """The day of an execution's reservation, if it holds one, and the total cost that it has room for."""
    own = (await conn.execute(_CHARGE, {"id": workflow_id})).first()
    return (own.reserved_day, own.settled_nanos + own.reserved_nanos) if own else (None, 0)


async def reserved_by_bulk(conn: Connection, project_id: str, day: date) -> dict[str, int]:
    """Returns what bulk work has reserved in each project of this one's organisation."""
    rows = evaluation_rows.c
    siblings = projects.alias()
    own = sa.select(siblings.c.project_id).where(siblings.c.organisation_id == _ORGANISATION)
    query = sa.select(rows.project_id, sa.func.sum(charges.c.reserved_nanos)).group_by(rows.project_id)
    query = query.join_from(evaluation_rows, charges, charges.c.workflow_id == rows.workflow_id).where(
        rows.project_id.in_(own),
        rows.state == State.RUNNING,
        rows.origin.in_([origin for origin in Origin if origin.is_bulk]),
        charges.c.reserved_day == day,
    )
    return {name: int(nanos) for name, nanos in await conn.execute(query, {"id": project_id})}


async def correct(conn: Connection, project_id: str, day: date, nanos: int) -> None:
    """Adds to a day's spending, or takes from it, once a call's real cost is known after its settlement."""
    organisation_id = (await conn.execute(sa.select(_ORGANISATION), {"id": project_id})).scalar_one()
    await _book(conn, organisation_id, project_id, day, Spending(spent_nanos=nanos))


async def refund(conn: Connection, workflow_id: str) -> None:
    """Undoes a settled execution's charge, as if it had never been made."""
    delete = charges.delete().where(charges.c.workflow_id == workflow_id)
    if own := (await conn.execute(delete.returning(charges))).first():
        await _book(conn, own.organisation_id, own.project_id, own.day, Spending(consumed=-own.units))


async def _book(
    conn: Connection, organisation_id: str, project_id: str | None, day: date, change: Spending
) -> None:
    await conn.execute(_BOOK(conn), {"organisation_id": organisation_id, "day": day, **vars(change)})
    if project_id:
        await _book_to_project(conn, project_id, day, change)


async def _book_to_project(conn: Connection, project_id: str, day: date, change: Spending) -> None:
    await conn.execute(_BOOK_TO_PROJECT(conn), {"project_id": project_id, "day": day, **vars(change)})


def _allowance(row: Row) -> Allowance:
    width = len(_CAPS) + len(_COUNTERS)
    return Allowance(_account(*row[1 : 1 + width]), _account(*row[1 + width :]))


def _account(count: int | None, nanos: int | None, *used: int | None) -> Account:
    budget = None if count is None else Budget(daily_paid_evaluation_cap=count, daily_cost_cap_nanos=nanos)
    return Account(budget, Spending(*(amount or 0 for amount in used)))
