import json
import socket

import pytest
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from clients.temporal import Orchestrator
from engine.checks import CheckStatus
from server.doctor import run_checks
from server.settings import Settings
from services.doctor import CheckupRequest
from tests.support.client import GROUNDED
from tests.support.sampling import drained, rule_when, set_rule
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until


def by_status(report, status):
    return {check["name"]: check for check in report["checks"] if check["status"] == status}


async def doctor(jurat, *arguments, **env):
    ran = await jurat.cli("doctor", "--json", *arguments, **env)
    report = json.loads(ran.out)
    assert ran.code == (0 if report["healthy"] else 1), ran.err
    assert all(check["remedy"] for check in by_status(report, "failed").values())
    return report


@pytest.mark.slow
async def test_a_sound_server_passes_by_its_workers_key_and_not_the_shells(judging, model):
    report = await doctor(judging, "--wait", 60, ANTHROPIC_API_KEY="")
    names = ["server", "database", "schema", "temporal", "worker", "judge", "prices", "tool servers"]
    assert list(by_status(report, "ok")) == [*names, "policy", "budget", "bulk judging"]
    assert (report["healthy"], model.requests) == (True, [])


async def test_no_policy_and_no_budget_are_only_warnings(jurat):
    report = await jurat.post("/checkup", {"wait_seconds": 60})
    assert by_status(report, "failed") == {}
    assert (report["healthy"], list(by_status(report, "warning"))) == (True, ["policy", "budget"])


async def test_a_ping_outlives_the_replacement_of_its_connection(temporal, monkeypatch):
    client = await Client.connect(temporal.address)
    describe = client.workflow_service.describe_namespace
    faults = [RPCError("operation was canceled", RPCStatusCode.CANCELLED, b"")]

    async def cancelled_once(request):
        if faults:
            raise faults.pop()
        return await describe(request)

    monkeypatch.setattr(client.workflow_service, "describe_namespace", cancelled_once)
    await Orchestrator(client, "any").ping()
    assert not faults


async def test_refused_credentials_fail_until_a_call_works(judging, model):
    model.enqueue(replies.error(401), replies.error(401, "private-words"))
    await judging.evaluate(GROUNDED, await judging.ingest(support_run()))
    assert "credentials" in by_status(await judging.post("/checkup", {"wait_seconds": 60}), "failed")
    calling = {"wait_seconds": 60, "call_model": True}
    report = await judging.post("/checkup", calling)
    assert by_status(report, "failed")["judge"]["detail"].endswith("answered 401.")
    assert (await judging.post("/checkup", calling))["healthy"]


async def test_a_pause_is_a_warning_and_a_hold_that_needs_repair_is_a_failure(judging, model):
    async def bulk_judging():
        report = await judging.post("/checkup", {"wait_seconds": 60})
        return {check["status"]: check for check in report["checks"] if check["name"] == "bulk judging"}

    model.script = lambda call: replies.error(401)
    rule = await set_rule(judging, await judging.evaluator(GROUNDED, "grounded"))
    await judging.ingest(support_run())
    await rule_when(judging, rule, state="judge_unavailable")
    await judging.post("/evaluation/pause")
    found = await bulk_judging()
    serverless = await run_checks(Settings(database_url=judging.server.database_url), CheckupRequest())
    assert {check["detail"] for check in found.values()} <= {check.detail for check in serverless}
    assert "jurat resume" in found["warning"]["remedy"]
    assert "grounded@1" in found["failed"]["detail"] and "ANTHROPIC_API_KEY" in found["failed"]["remedy"]
    model.script = lambda call: replies.verdict({"grounded": 1})
    await judging.post("/evaluation/resume")
    await drained(judging, rule, seen=1)
    assert list(await bulk_judging()) == ["ok"]


async def test_a_checkup_takes_an_admin(jurat):
    reader = await jurat.with_scopes("read")
    assert (await reader.request("POST", "/checkup", json={})).status_code == 403


async def test_with_the_server_down_a_worker_is_still_asked(jurat):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        report = await doctor(jurat, "--wait", 60, JURAT_URL=url, ANTHROPIC_API_KEY="")
    # It sees every project, and so any hold that another test has left.
    assert by_status(report, "failed").keys() - {"bulk judging"} == {"server"}
    assert {"database", "schema", "temporal", "worker", "judge"} <= by_status(report, "ok").keys()


async def failures(**settings):
    checks = await run_checks(Settings(**settings), CheckupRequest(wait_seconds=1))
    return {check.name: check for check in checks if check.status is CheckStatus.FAILED}


async def test_each_broken_part_fails_with_its_remedy(shared_server, tmp_path):
    found = await failures(
        database_url=f"sqlite:///{tmp_path}/empty.db",
        temporal_address=shared_server.temporal_address,
        temporal_task_queue="deserted",
        judge_model="unheard-of",
        tool_servers={"orders": {"command": [f"{tmp_path}/absent"]}},
    )
    remedies = {
        "schema": "jurat migrate",
        "worker": "jurat worker",
        "judge": "ANTHROPIC_API_KEY",
        "prices": '[prices."unheard-of"]',
        "tool servers": "[tool_servers.orders]",
    }
    assert found.keys() == remedies.keys()
    assert all(remedy in found[name].remedy for name, remedy in remedies.items())


async def test_a_database_that_is_down_and_a_missing_namespace_are_told_without_the_password(temporal):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://jurat:private-word@127.0.0.1:{closed.getsockname()[1]}/jurat"
        found = await failures(
            database_url=url, temporal_address=temporal.address, temporal_namespace="absent"
        )
    assert "JURAT_DATABASE_URL" in found["database"].remedy
    assert "Create the namespace" in found["temporal"].remedy
    assert "private-word" not in repr(found)


async def test_missing_search_attributes_are_named(temporal):
    request = RegisterNamespaceRequest(
        namespace="bare", workflow_execution_retention_period={"seconds": 86400}
    )
    await (await Client.connect(temporal.address)).workflow_service.register_namespace(request)

    async def named():
        found = await failures(temporal_address=temporal.address, temporal_namespace="bare")
        return "temporal" in found and "JuratState" in found["temporal"].remedy

    await until(named)
