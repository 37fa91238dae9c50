"""The short steps that run as local activities, and how each falls back on an ordinary one."""

import asyncio
import threading
from datetime import timedelta
from unittest.mock import AsyncMock

import pytest
import sqlalchemy as sa
from temporalio.worker import Interceptor, Replayer, WorkflowInboundInterceptor, WorkflowOutboundInterceptor

from activities.contracts import worker
from activities.contracts.evaluation import StepInput
from activities.evaluation import lifecycle, tool_calls
from activities.evaluation.judge_turn import judge_turn
from engine.admission.pace import Pace
from engine.admission.shares import Shares
from engine.admission.tickets import Wait
from engine.evaluations.evaluation import Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Cancelled, ErrorType
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.sampling.flow import Hold
from services.evaluations import admit, model_calls
from services.evaluations.finish import finish
from services.evaluations.launch import start_workflows
from services.evaluations.reconciler import reconcile
from services.evaluations.running import load_running
from services.evaluations.start import claim
from services.sampling import paged_rules, sampler
from store.admission import paces
from store.database import StoreUnavailable, now
from store.evaluations import evaluations
from store.sampling import backlog, flow, rules
from store.tables.traces import runs
from store.tenancy import projects
from tests.support.client import COMPLETED, GROUNDED
from tests.support.databases import fresh_database
from tests.support.evaluations import assert_settled
from tests.support.in_process import api_without_worker, worker_here
from tests.support.sampling import set_rule, waiting
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until
from workflows.registry import WORKFLOWS, sandbox

pytestmark = pytest.mark.slow

ADMISSION = ["load_subject", "check_policy", "charge_budget"]
STEPS = ["Load and freeze the subject", "Check the content policy", "Charge the budget", "Judge, turn 1"]


@pytest.fixture(scope="module")
async def deployment(tmp_path_factory, temporal, scripted_model):
    folder = tmp_path_factory.mktemp("local-steps")
    with fresh_database(folder) as url:
        async with api_without_worker(folder, url, scripted_model.url, temporal.address) as made:
            yield made


@pytest.fixture
async def client(deployment, model, monkeypatch):
    monkeypatch.setattr(worker, "LOCAL_TIMEOUT", timedelta(minutes=5))  # However loaded the machine is.
    return await (await deployment.server.project()).allow_judging()


async def begin(client, config):
    return await client.start(config, await client.ingest(support_run()))


async def ended(client, evaluation_id):
    """Replays its history. Gives the ordinary activities in that, and the steps of its timeline."""
    handle = (await client.server.temporal()).get_workflow_handle(f"evaluation-{evaluation_id}")
    await until(lambda: closed(handle), 120)
    history = await handle.fetch_history()
    await Replayer(workflows=WORKFLOWS, workflow_runner=sandbox()).replay_workflow(history)
    names = (event.activity_task_scheduled_event_attributes.activity_type.name for event in history.events)
    [execution] = (await client.get(f"/evaluation/evaluations/{evaluation_id}/history"))["executions"]
    return list(filter(None, names)), [entry for entry in execution["entries"] if entry["kind"] == "step"]


async def owners(ctx, run_id, evaluator):
    async with ctx.db.read() as conn:
        project_id = await conn.scalar(sa.select(runs.c.project_id).filter_by(run_id=run_id))
        project = await projects.get(conn, project_id)
    return project, await ctx.versions.get(project_id, evaluator["evaluator_id"], 1)


async def closed(handle):
    return (await handle.describe()).close_time


async def test_only_calls_and_users_checks_are_ordinary_activities_and_every_step_shows(deployment, client):
    async with worker_here(deployment.ctx):
        ordinary, steps = await ended(client, await begin(client, GROUNDED))
        assert ordinary == ["judge_turn"]
        assert [step["summary"] for step in steps] == [*STEPS, "Record the outcome"]
        assert all(step["seconds"] > 0 for step in steps) and steps[-1]["detail"] == "scored"
        assert steps[0]["ended_at"] == steps[1]["started_at"]
        assert (await ended(client, await begin(client, COMPLETED)))[0] == []
        assert (await ended(client, await begin(client, {"expression": "true"})))[0] == ["load_and_score"]


class LosesTasks(Interceptor):
    """Fails the workflow task in which an evaluation is "admitted" or "recorded", once, after its steps."""

    def __init__(self, moment):
        self._pending = {moment}

    def workflow_interceptor_class(self, input):
        pending = self._pending

        def lose(moment):
            if moment in pending:
                pending.remove(moment)
                raise RuntimeError(moment)

        class Outbound(WorkflowOutboundInterceptor):
            def start_activity(self, input):
                lose("admitted")
                return super().start_activity(input)

        class Inbound(WorkflowInboundInterceptor):
            def init(self, outbound):
                super().init(Outbound(outbound))

            async def execute_workflow(self, input):
                state = await super().execute_workflow(input)
                lose("recorded")
                return state

        return Inbound


@pytest.mark.parametrize(
    ("moment", "expected"),
    [("admitted", [*ADMISSION, "judge_turn", "record_outcome"]), ("recorded", ["judge_turn"])],
)
async def test_steps_whose_task_is_lost_run_again_and_charge_once(
    deployment, client, model, moment, expected
):
    """A subject may be what killed the worker, so it is then loaded where Temporal counts the attempts."""
    async with worker_here(deployment.ctx, LosesTasks(moment)):
        evaluation_id = await begin(client, GROUNDED)
        ordinary, _ = await ended(client, evaluation_id)
    assert ordinary == expected
    evaluation = await client.evaluation(evaluation_id)
    assert (evaluation["state"], len(model.requests)) == ("scored", 1)
    assert (await client.budget())["consumed_today"] == 1
    await assert_settled(client, evaluation)


async def test_a_slow_step_and_those_after_it_become_ordinary(deployment, client, monkeypatch):
    monkeypatch.setattr(worker, "LOCAL_TIMEOUT", timedelta(seconds=0.2))
    async with worker_here(deployment.ctx) as attempts:
        attempts.before["load_subject"] = asyncio.Event().wait
        evaluation_id = await begin(client, GROUNDED)
        ordinary, steps = await ended(client, evaluation_id)
    assert ordinary == [*ADMISSION, "judge_turn", "record_outcome"]
    assert [step["summary"] for step in steps[:-1]] == [STEPS[0], *STEPS]
    assert (steps[0]["detail"], steps[-1]["detail"]) == ("timeout, so it is tried again", "scored")


async def test_a_cancellation_during_a_local_step_leaves_no_money_reserved(deployment, client, model):
    go_on = asyncio.Event()
    async with worker_here(deployment.ctx) as attempts:
        attempts.before["charge_budget"] = go_on.wait
        evaluation_id = await begin(client, GROUNDED)
        await until(lambda: "charge_budget" in attempts.latest)
        await client.request("POST", f"/evaluation/evaluations/{evaluation_id}/cancel")
        go_on.set()
        await ended(client, evaluation_id)
    assert ((await client.evaluation(evaluation_id))["state"], model.requests) == ("cancelled", [])
    assert (await client.budget())["reserved_nanos"] == 0


async def test_a_cancellation_that_has_yet_to_reach_temporal_stops_a_tool_call(
    deployment, client, model, monkeypatch
):
    call_server, calls_before = tool_calls._call_server, len(deployment.server.tool_calls())

    async def call_after_a_cancellation(running, *arguments):
        async with deployment.ctx.db.write() as conn:
            await evaluations.request_cancel(conn, evaluations.with_id(running.evaluation.evaluation_id))
        return await call_server(running, *arguments)

    monkeypatch.setattr(tool_calls, "_call_server", call_after_a_cancellation)
    model.enqueue(replies.tool_use(("test__lookup", {"query": "A-1042"})))
    async with worker_here(deployment.ctx):
        evaluation = await client.ended(await begin(client, GROUNDED | {"allowed_tools": ["test__lookup"]}))
    assert (evaluation["state"], len(deployment.server.tool_calls())) == ("cancelled", calls_before)


async def test_an_outage_after_a_probe_does_not_repeat_the_probe(deployment, client, model, monkeypatch):
    ctx, add_to_call, outages = deployment.ctx, model_calls._add_to_call, [StoreUnavailable()]

    async def add_after_an_outage(*arguments):
        if outages:
            raise outages.pop()
        await add_to_call(*arguments)

    monkeypatch.setattr(model_calls, "_add_to_call", add_after_an_outage)
    run_id = await client.ingest(support_run())
    project, version = await owners(ctx, run_id, await client.evaluator(GROUNDED))
    async with ctx.db.write() as conn:
        await flow.put_hold(conn, version, True, Hold(ErrorType.PROVIDER_UNAVAILABLE, now(), now(), True))
        claimed = await claim(
            conn, Request(version, SubjectName(SubjectKind.RUN, run_id), Origin.SAMPLING), []
        )
    async with worker_here(ctx):
        await start_workflows(ctx, project, version, [claimed])
        assert (await client.ended(claimed.evaluation_id))["state"] == "scored"
    assert (outages, ["connection test" in call.text for call in model.requests]) == ([], [True, False])


async def test_a_late_attempt_that_gets_the_money_wakes_the_workflow_that_waits_for_it(
    deployment, client, model, monkeypatch
):
    release, ctx = threading.Event(), deployment.ctx
    monkeypatch.setattr("services.admission.worker._no_longer_blocked", AsyncMock(return_value=[]))
    model.script = lambda call: replies.verdict({"grounded": 1}).when(release)
    await client.set_budget(nanos=10**9)
    judge = await client.evaluator(GROUNDED, max_cost_nanos=6 * 10**8)
    run_ids = [await client.ingest(support_run()) for _ in range(2)]
    project, version = await owners(ctx, run_ids[0], judge)
    async with worker_here(ctx):
        for run_id in run_ids:
            async with ctx.db.write() as conn:
                request = Request(version, SubjectName(SubjectKind.RUN, run_id), Origin.SAMPLING)
                last = await claim(conn, request, [])
            await start_workflows(ctx, project, version, [last])
            await until(lambda: model.requests)
        await waiting(client, "-", "money")
        release.set()
        await waiting(client, "money")
        assert await admit.charge_budget(await load_running(ctx, last.execution)) is None
        await reconcile(ctx)
        assert (await client.ended(last.evaluation_id))["state"] == "scored"


@pytest.mark.parametrize("wait", [Wait.CAPACITY, Wait.RATE_LIMIT])
async def test_a_callers_workflow_from_before_the_queue_is_not_refused_for_want_of_a_slot_or_a_turn(
    deployment, client, monkeypatch, wait
):
    ctx, run_id = deployment.ctx, await client.ingest(support_run())
    _, version = await owners(ctx, run_id, await client.evaluator(GROUNDED))
    async with ctx.db.write() as conn:
        claimed = await claim(
            conn, Request(version, SubjectName(SubjectKind.RUN, run_id), Origin.ON_DEMAND), []
        )
    profile, at = version.judge.model_profile, now()
    if wait is Wait.CAPACITY:
        monkeypatch.setattr(Shares, "_has_room", lambda *_: False)
    else:
        async with ctx.db.write() as conn:
            await paces.put(conn, profile, Pace.unlimited(at).throttled(at, at, 60, 0, 1))
    try:
        for step in (lifecycle.load_subject, lifecycle.check_policy, lifecycle.charge_budget):
            result = await step(ctx, StepInput(claimed.execution, 600, 0))
            assert (result.halt, result.waits_for) == (None, None)
        assert (await client.budget())["consumed_today"] == 1
        if wait is Wait.RATE_LIMIT:  # It makes no call out of turn, and its next charge waits in the queue.
            assert (await judge_turn(ctx, StepInput(claimed.execution, 600, 1))).needs_money
            result = await lifecycle.charge_budget(ctx, StepInput(claimed.execution, 600, 1))
            assert (result.halt, result.waits_for) == (None, wait)
    finally:
        await finish(ctx, claimed.execution, version, Cancelled())
        async with ctx.db.write() as conn:
            await paces.put(conn, profile, Pace.unlimited(at))


async def test_a_page_that_is_slow_to_read_leaves_a_run_whose_facts_lag(deployment, client, monkeypatch):
    ctx, evaluator = deployment.ctx, await client.evaluator(COMPLETED)
    run_id, made = await client.ingest(support_run()), await set_rule(client, evaluator, paged=True)
    _, version = await owners(ctx, run_id, evaluator)
    this, ready_times = runs.update().filter_by(run_id=run_id), sampler.ready_times
    async with ctx.db.write() as conn:
        rule = await rules.get(conn, made["rule_id"])
        await conn.execute(this.values(settles_at=now()))
        await backlog.add(conn, rule.rule_id, [(run_id, now())])
        due = await backlog.due(conn, rule.rule_id, 1)
    assert len(await paged_rules._read(ctx, rule, version, due)) == 1

    async def slowly(*arguments):
        times = await ready_times(*arguments)
        await until(lambda: now() > times[run_id])
        return times

    async with ctx.db.write() as conn:
        await conn.execute(this.values(revision=runs.c.revision + 1))
    monkeypatch.setattr(sampler, "ready_times", slowly)
    assert await paged_rules._read(ctx, rule, version, due) == []
