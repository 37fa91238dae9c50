"""The short steps that run as local activities, and how each falls back on an ordinary one."""

import asyncio
import threading
from datetime import timedelta

import pytest
import sqlalchemy as sa
from temporalio.worker import Interceptor, Replayer, WorkflowInboundInterceptor, WorkflowOutboundInterceptor

from activities.contracts import worker
from engine.evaluations.evaluation import Request
from engine.evaluations.identity import Origin
from engine.evaluations.subjects import SubjectKind, SubjectName
from services.evaluations import admit
from services.evaluations.reconciler import reconcile
from services.evaluations.running import load_running
from services.evaluations.start import claim, start_workflows
from store.tables.traces import runs
from store.tenancy import projects
from tests.support.client import COMPLETED, GROUNDED
from tests.support.databases import fresh_database
from tests.support.evaluations import assert_settled
from tests.support.in_process import api_without_worker, worker_here
from tests.support.sampling import waiting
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


async def test_a_late_attempt_that_gets_the_money_wakes_the_workflow_that_waits_for_it(
    deployment, client, model
):
    release, ctx = threading.Event(), deployment.ctx
    model.script = lambda call: replies.verdict({"grounded": 1}).when(release)
    await client.set_budget(nanos=10**9)
    judge = await client.evaluator(GROUNDED, max_cost_nanos=6 * 10**8)
    run_ids = [await client.ingest(support_run()) for _ in range(2)]
    async with ctx.db.read() as conn:
        project_id = await conn.scalar(sa.select(runs.c.project_id).filter_by(run_id=run_ids[0]))
        project = await projects.get(conn, project_id)
    version = await ctx.versions.get(project_id, judge["evaluator_id"], 1)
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
