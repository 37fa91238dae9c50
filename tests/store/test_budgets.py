import asyncio
import importlib
import secrets
from collections import Counter
from dataclasses import astuple
from datetime import timedelta

import pytest
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext

from engine.budget import Budget, Spending
from engine.evaluations.evaluation import ExecutionResult, Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import BudgetLimit, ErrorType, Failed
from engine.evaluations.provenance import Provenance
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.kinds import EvaluatorKind
from engine.evaluators.versions import Definition, Evaluator
from services.evaluations import money, start
from store.database import now
from store.evaluations import evaluations
from store.evaluators import evaluators
from store.tables.tenancy import charges, project_budget_days
from store.tenancy import budgets, projects


class Ledger:
    """One organisation's budget, on a clock that the test moves."""

    def __init__(self, db, project, version):
        self.db, self.organisation_id, self.version, self.time = db, project.organisation_id, version, now()
        self.project_id = project.project_id

    async def cap(self, count, nanos=None):
        async with self.db.write() as conn:
            caps = Budget(daily_paid_evaluation_cap=count, daily_cost_cap_nanos=nanos)
            await budgets.put(conn, self.organisation_id, caps)

    async def own_cap(self, count, nanos=None):
        async with self.db.write() as conn:
            caps = Budget(daily_paid_evaluation_cap=count, daily_cost_cap_nanos=nanos)
            await budgets.put_for_project(conn, self.project_id, caps)

    async def sibling(self):
        async with self.db.write() as conn:
            project = await projects.create_project(conn, secrets.token_hex(4), None)
        return await ledger_of(self.db, project)

    async def execution(self, failed=None):
        """Of a new evaluation, or the next one after `failed`."""
        subject = failed.subject if failed else SubjectName(SubjectKind.RUN, secrets.token_hex(16))
        async with self.db.write() as conn:
            if failed:
                await evaluations.finish(
                    conn, failed, ExecutionResult(Failed(ErrorType.TIMEOUT), Provenance(""))
                )
                failed = await evaluations.get(conn, failed.evaluation_id)
            return await start.claim(
                conn, Request(self.version, subject, Origin.ON_DEMAND), [failed] if failed else []
            )

    async def charge(self, execution, nanos=0):
        over = await self.refusal(execution, nanos)
        return over and over.limit

    async def refusal(self, execution, nanos=0):
        async with self.db.write() as conn:
            await evaluations.lock(conn, execution.evaluation_id)
            return await money.charge(conn, execution, nanos)

    async def settle(self, execution, nanos):
        async with self.db.write() as conn:
            await budgets.settle(conn, execution.workflow_id, nanos)

    async def allowance(self, days_ago=0):
        async with self.db.read() as conn:
            return await budgets.allowance(conn, self.project_id, (self.time - timedelta(days_ago)).date())

    async def own_spending(self, days_ago=0):
        return (await self.allowance(days_ago)).project.spending

    async def spending(self, days_ago=0):
        """The organisation's, which must be the sum of its projects'."""
        day = (self.time - timedelta(days_ago)).date()
        async with self.db.read() as conn:
            found = list((await budgets.allowances(conn, self.organisation_id, day)).values())
        parts = zip(*(astuple(each.project.spending) for each in found), strict=True)
        assert found[0].organisation.spending == Spending(*map(sum, parts))
        return found[0].organisation.spending


async def ledger_of(db, project):
    evaluator = Evaluator("cost", "Cost", "cost", EvaluatorKind.DETERMINISTIC, now())
    async with db.write() as conn:
        await evaluators.create(conn, project.project_id, evaluator)
        definition = Definition(evaluator.kind, {"measurement": "run.cost_nanos"})
        version = await evaluators.add_version(conn, project.project_id, evaluator, definition)
    return Ledger(db, project, version)


@pytest.fixture
async def ledger(db, monkeypatch):
    async with db.write() as conn:
        project = await projects.ensure_first(conn)
    made = await ledger_of(db, project)
    monkeypatch.setattr(money, "now", lambda: made.time)
    return made


@pytest.mark.parametrize(
    ("caps", "limit"), [((5, None), "daily_paid_evaluation_cap"), ((99, 59), "money_reserved")]
)
async def test_racing_charges_never_pass_a_cap(ledger, caps, limit):
    await ledger.cap(*caps)
    executions = [await ledger.execution() for _ in range(20)]
    answers = await asyncio.gather(*(ledger.charge(each, 10) for each in executions))
    assert (answers.count(None), answers.count(limit)) == (5, 15)
    assert await ledger.spending() == Spending(consumed=5, reserved_nanos=50)


async def test_a_repeated_charge_or_settlement_counts_once(ledger):
    await ledger.cap(1, 100)
    execution = await ledger.execution()
    assert await asyncio.gather(*(ledger.charge(execution, 100) for _ in range(5))) == [None] * 5
    for _ in range(2):
        await ledger.settle(execution, 30)
    assert await ledger.spending() == Spending(consumed=1, spent_nanos=30)


async def test_settling_frees_what_was_reserved_but_not_spent(ledger):
    await ledger.cap(10, 100)
    first, second = await ledger.execution(), await ledger.execution()
    await ledger.charge(first, 70)
    assert await ledger.charge(second, 70) is BudgetLimit.RESERVED
    await ledger.settle(first, 30)
    assert await ledger.charge(second, 71) is BudgetLimit.MONEY
    assert await ledger.charge(second, 70) is None
    assert await ledger.spending() == Spending(consumed=2, spent_nanos=30, reserved_nanos=70)


async def test_a_charge_covers_three_executions(ledger):
    await ledger.cap(2)
    execution, seen = None, []
    for _ in range(7):
        execution = await ledger.execution(execution)
        seen.append(await ledger.charge(execution) or (await ledger.spending()).consumed)
    assert seen == [1, 1, 1, 2, 2, 2, BudgetLimit.COUNT]


async def test_nothing_is_covered_while_the_cap_is_absent_or_zero(ledger):
    execution = await ledger.execution()
    assert await ledger.charge(execution) is BudgetLimit.NO_BUDGET
    await ledger.cap(5)
    assert await ledger.charge(execution) is None
    await ledger.cap(0)
    assert await ledger.charge(await ledger.execution(execution)) is BudgetLimit.NO_BUDGET


async def test_at_midnight_utc_the_budget_resets_and_old_charges_cover_nothing(ledger):
    ledger.time = ledger.time.replace(hour=23, minute=59, second=59)
    await ledger.cap(1, 100)
    execution = await ledger.execution()
    await ledger.charge(execution, 100)
    await ledger.settle(execution, 100)
    assert await ledger.charge(await ledger.execution()) is BudgetLimit.COUNT
    ledger.time += timedelta(seconds=1)
    assert await ledger.charge(await ledger.execution(execution), 100) is None
    assert await ledger.spending() == Spending(consumed=1, reserved_nanos=100)


async def test_resuming_on_a_later_day_reserves_the_rest_and_takes_no_new_charge(ledger):
    await ledger.cap(1, 100)
    execution = await ledger.execution()
    await ledger.charge(execution, 100)
    await ledger.settle(execution, 30)
    ledger.time += timedelta(days=1)
    await ledger.charge(execution, 100)
    assert await ledger.spending() == Spending(reserved_nanos=70)
    ledger.time += timedelta(days=1)
    await ledger.settle(execution, 45)
    assert await ledger.spending(days_ago=2) == Spending(consumed=1, spent_nanos=30)
    assert await ledger.spending(days_ago=1) == Spending(spent_nanos=15)


@pytest.mark.parametrize(
    ("shared", "own", "limit"),
    [((8, None), (3, None), "daily_paid_evaluation_cap"), ((99, 89), (99, 39), "money_reserved")],
)
async def test_racing_projects_pass_neither_their_own_caps_nor_the_organisations(ledger, shared, own, limit):
    teams = [ledger, await ledger.sibling(), await ledger.sibling()]
    await ledger.cap(*shared)
    for team in teams:
        await team.own_cap(*own)

    async def race(entrants):
        waiting = [(team, await team.execution()) for team in entrants * 8]
        answers = await asyncio.gather(*(team.refusal(execution, 10) for team, execution in waiting))
        return Counter(over and over.cause for over in answers)

    assert await race(teams[:2]) == {None: 6, f"project_{limit}": 10}
    assert (await race(teams))[None] == 2
    assert [await team.own_spending() for team in teams] == [Spending(n, 0, 10 * n) for n in (3, 3, 2)]
    assert await ledger.spending() == Spending(consumed=8, reserved_nanos=80)


async def test_a_cap_set_at_noon_counts_the_morning_and_follows_refunds_and_corrections(ledger):
    team = await ledger.sibling()
    await ledger.cap(10, 100)
    settled, running = await team.execution(), await team.execution()
    await team.charge(settled, 50)
    await team.settle(settled, 30)
    await team.charge(running, 50)
    await team.own_cap(2, 60)
    assert (await team.refusal(await team.execution())).cause == "project_daily_paid_evaluation_cap"
    await team.own_cap(3, 60)
    # The organisation would have room once the other has ended, but the project never will.
    assert (await team.refusal(await team.execution(), 31)).cause == "project_daily_cost_cap_nanos"
    await team.settle(running, 0)
    async with team.db.write() as conn:
        await budgets.refund(conn, running.workflow_id)
        await budgets.correct(conn, team.project_id, team.time.date(), -10)
    assert await team.own_spending() == await ledger.spending() == Spending(consumed=1, spent_nanos=20)
    await team.own_cap(0)
    assert (await team.refusal(await team.execution())).cause == "project_no_budget"
    assert await ledger.charge(await ledger.execution(), 80) is None


@pytest.mark.parametrize("alone", [True, False])
async def test_the_upgrade_gives_each_project_its_charges_and_those_in_flight_settle(ledger, alone):
    team = ledger if alone else await ledger.sibling()
    await ledger.cap(10, 1000)
    resumed, done = await team.execution(), await ledger.execution()
    await team.charge(resumed, 100)
    await team.settle(resumed, 30)
    team.time = ledger.time = ledger.time + timedelta(days=1)
    await team.charge(resumed, 100)
    await ledger.charge(done, 50)
    await ledger.settle(done, 5)

    async def by_project():
        return [await each.own_spending(days_ago) for each in (ledger, team) for days_ago in (0, 1)]

    def upgrade(conn):
        with Operations.context(MigrationContext.configure(conn)) as op:
            op.drop_table("project_budgets")
            op.drop_table("project_budget_days")
            op.drop_column("charges", "project_id")
            importlib.import_module("store.migrations.versions.0034_project_budgets").upgrade()

    before = await by_project()
    async with ledger.db.write() as conn:
        await conn.run_sync(upgrade)
    assert await by_project() == before
    await team.settle(resumed, 45)
    assert await ledger.spending() == Spending(consumed=1, spent_nanos=20)


async def test_a_charge_that_an_old_worker_made_after_the_upgrade_is_counted_when_it_settles(ledger):
    await ledger.cap(10)
    execution = await ledger.execution()
    await ledger.charge(execution, 100)
    await ledger.settle(execution, 30)
    async with ledger.db.write() as conn:
        await conn.execute(charges.update().values(project_id=None))
        await conn.execute(project_budget_days.delete())
    for cost in (45, 50):
        await ledger.charge(execution, 100)
        await ledger.settle(execution, cost)
        assert await ledger.spending() == Spending(consumed=1, spent_nanos=cost)
