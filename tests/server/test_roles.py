import signal
import socket
import time

import pytest

from store.schema import migrate
from tests.support.client import COMPLETED, GROUNDED, Jurat
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.server import Process
from tests.support.spans import support_run

pytestmark = pytest.mark.slow


@pytest.fixture
def deaf_address():
    """A port of this test's own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


async def test_an_operator_migrates_and_makes_projects(unstarted, command):
    assert "Run `jurat migrate`" in (await command("orgs", "create", "acme")).err
    assert (await command("migrate")).code == 0
    first = (await command("orgs", "create", "acme", "--project", "shop", "--json")).json
    second = (await command("projects", "create", "desk", "--org", "acme", "--json")).json
    spare = (await command("projects", "key", "desk", "--json")).json
    assert "already a project named desk" in (await command("projects", "create", "desk")).err
    serving = await unstarted.start("serve")
    seen = [await Jurat(unstarted, made["key"]).get("/whoami") for made in (first, second, spare)]
    assert [(who["project"], who["is_first_project"], len(who["scopes"])) for who in seen] == [
        ("shop", True, 8),
        ("desk", False, 8),
        ("desk", False, 8),
    ]
    assert await serving.stop() == 0


async def test_with_no_worker_the_call_is_504_and_the_evaluation_waits_for_one(deploy, model):
    key = "a-bootstrap-key"
    gateway = f'[models.gateway]\nmodel = "claude-haiku-4-5"\nbase_url = "{model.url}"\napi_key = "dummy"'
    server = await deploy(
        "serve",
        config=gateway,
        env={"ANTHROPIC_API_KEY": ""},
        bootstrap_key=key,
        evaluation_timeout_seconds=4,
    )
    jurat = await Jurat(server, key).allow_judging()
    evaluator, run_id = await jurat.evaluator(COMPLETED), await jurat.ingest(support_run())
    problem = refused(await jurat.evaluate(evaluator, run_id), 504, "timeout", "worker")
    assert await jurat.items("/evaluation/results") == []
    worker = await server.start("worker")
    assert (await jurat.ended(problem["evaluation_id"]))["state"] == "scored"

    refused(await jurat.evaluate(GROUNDED, run_id), 400, "judge_not_configured", "ANTHROPIC_API_KEY")
    assert (model.requests, (await jurat.budget())["consumed_today"]) == ([], 0)

    model.enqueue(replies.hang())
    problem = refused(await jurat.evaluate(GROUNDED | {"model_profile": "gateway"}, run_id), 504, "timeout")
    assert (await jurat.ended(problem["evaluation_id"]))["error_type"] == "timeout"
    assert await worker.stop() == 0
    assert key not in server.logs()


async def test_a_call_waits_out_the_settle_time_and_scores_what_came_meanwhile(deploy):
    jurat = await (await deploy(settle_seconds=3)).project()
    evaluator, run = await jurat.evaluator({"measurement": "run.cost_nanos"}), support_run()
    sent = time.time()
    await jurat.ingest(run, run.spans[:2])
    result = await jurat.result(evaluator, await jurat.ingest(run))
    assert time.time() >= sent + 3
    assert (result["score"], result["stale"]) == (run.run().cost_nanos, False)


async def test_with_temporal_down_the_api_is_unready_but_takes_traces(unstarted, deaf_address):
    await migrate(unstarted.db)
    unstarted.configure(temporal_address=deaf_address, subject_timeout_seconds=1e-9)
    serving = await unstarted.start("serve")
    jurat = Jurat(unstarted, (await serving.says(r"only this once: (\S+)"))[1])
    assert (await unstarted.http.get(f"{unstarted.url}/healthz")).status_code == 200
    refused(await unstarted.http.get(f"{unstarted.url}/readyz"), 503, "temporal_unavailable")
    run_id = await jurat.ingest(support_run())
    refused(await jurat.evaluate(COMPLETED, run_id), 504, "subject_timeout", "same reference")
    assert await jurat.items("/evaluation/evaluations") == []


async def test_with_temporal_down_a_waiting_caller_is_told_and_the_evaluation_runs_later(
    unstarted, deaf_address, temporal
):
    await migrate(unstarted.db)
    unstarted.configure(temporal_address=deaf_address)
    await unstarted.start("serve")
    jurat = await unstarted.project()
    response = await jurat.evaluate(COMPLETED, await jurat.ingest(support_run()))
    refused(response, 503, "temporal_unavailable", "runs when Temporal is back")
    unstarted.configure(temporal_address=temporal.address)
    await unstarted.start("worker")
    assert (await jurat.ended(response.json()["evaluation_id"]))["state"] == "scored"


async def test_a_worker_that_waits_for_temporal_stops_at_the_first_ctrl_c(unstarted, deaf_address):
    await migrate(unstarted.db)
    unstarted.configure(temporal_address=deaf_address)
    unstarted.processes.append(worker := Process(["worker"], unstarted.env, unstarted.folder / "worker.log"))
    await worker.says("waiting for Temporal")
    assert await worker.stop(signal.SIGINT) == 1
    assert unstarted.logs().count("waiting for Temporal") < 10
    assert "correct JURAT_TEMPORAL_ADDRESS" in unstarted.logs()


@pytest.mark.parametrize(
    ("arguments", "variable", "value"),
    [
        (["worker"], "JURAT_TEMPORAL_ADDRESS", ""),
        (["migrate"], "JURAT_DATABASE_URL", "jurat.db"),
        (["migrate"], "JURAT_DATABASE_URL", "postgresql://jurat:dummy-password@{}/jurat"),
    ],
)
async def test_a_role_names_the_setting_that_stops_it(command, deaf_address, arguments, variable, value):
    ran = await command(*arguments, **{variable: value.format(deaf_address)})
    assert (ran.code, len(ran.err.splitlines())) == (1, 1), ran.err
    assert variable in ran.err
    assert "dummy-password" not in ran.err
