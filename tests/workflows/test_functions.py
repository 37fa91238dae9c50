"""Users' functions, served by the real `jurat checks serve` from a copy of `sample_checks.py`."""

import asyncio
import json
import shutil
import socket
import sys
from contextlib import aclosing
from pathlib import Path

import pytest

from tests.support.client import INTENT
from tests.support.databases import fresh_database
from tests.support.leaks import histories, leaks
from tests.support.problems import refused
from tests.support.receiver import Receiver
from tests.support.sampling import backfill_when, explained_as, set_rule, start_backfill
from tests.support.scripted_model import replies
from tests.support.server import ROOT, Server
from tests.support.spans import refund_run, support_run
from tests.support.tables import tables_holding
from tests.support.waiting import until

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).parents[1] / "support/sample_checks.py"
MARKER = "zq7marker"


@pytest.fixture(scope="module")
async def checks_server(tmp_path_factory, temporal, scripted_model):
    folder = tmp_path_factory.mktemp("checks-server")
    command = json.dumps([sys.executable, "-m", "cli.main", "checks", "serve", str(folder / "checks.py")])
    table = f"command = {command}\nenv = {{ PYTHONPATH = {json.dumps(str(ROOT))} }}\n"
    with Receiver() as collector, fresh_database(folder) as url:
        config = f"[tool_servers.own]\n{table}[tool_servers.hasty]\n{table}timeout_seconds = 12\n"
        server = Server(
            folder,
            url,
            scripted_model.url,
            temporal.address,
            config,
            telemetry_endpoint=collector.url,
            log_level="debug",
        )
        server.collector, server.file = collector, folder / "checks.py"
        async with aclosing(server):
            await server.start()
            yield server


@pytest.fixture
async def jurat(checks_server, model):
    shutil.copy(SAMPLE, checks_server.file)
    return await (await checks_server.project()).allow_judging()


async def function(jurat, name, server="own", **config):
    return await jurat.evaluator({"check": f"{server}__{name}", **config}, kind="code")


async def test_a_function_gives_a_boolean_a_measurement_or_a_choice_for_free(jurat):
    run_id = await jurat.ingest(refund_run(425, question="Refund me."))
    small, refunded, length = [
        await jurat.result(await function(jurat, name), run_id) for name in ("small", "refunded", "length")
    ]
    assert (small["label"], small["explanation"]) == ("fail", "Asked: Refund me.")
    assert (refunded["score"], refunded["unit"], refunded["explanation"]) == (
        425,
        "euros",
        "Saw the question: False",
    )
    assert length["choices"] == ["long"] and (await jurat.budget())["consumed_today"] == 0
    assert (await (await jurat.with_scopes("read")).evaluation(small["evaluation_id"]))["result"][
        "explanation"
    ] is None


async def test_each_fault_is_a_bounded_failure_that_spares_other_calls(jurat):
    obeys = await function(jurat, "obeys", "hasty")

    async def code_for(order):
        return (
            (await jurat.evaluate(obeys, await jurat.ingest(support_run(order)))).json().get("code", "scored")
        )

    expected = {
        "spin": "check_timeout",
        "exit": "check_crashed",
        "raise": "check_crashed",
        "quote": "invalid_value",
        "nothing": "invalid_value",
        "unsure": "unmeasured",
        "unrecorded": "unmeasured",
        "pass": "scored",
    }
    assert await asyncio.gather(*map(code_for, expected)) == list(expected.values())
    assert await code_for("pass") == "scored"


async def test_changed_code_fails_loudly_until_it_is_a_new_version(jurat):
    file, run_id = jurat.server.file, await jurat.ingest(refund_run(425))
    assert "small@1" in (await jurat.cli("checks", "add", file)).out
    exported = await jurat.post("/configuration/export", {"files": {}})
    file.write_text(file.read_text().replace("LIMIT = 100", "LIMIT = 1000"))
    refused(
        await jurat.evaluate({"evaluator_id": "small", "version": 1}, run_id),
        400,
        "code_changed",
        "jurat checks add",
    )
    assert "small@1" in str(await jurat.post("/checkup", {"wait_seconds": 60}))
    changes = (await jurat.post("/configuration/apply", exported))["changes"]
    assert {change["action"] for change in changes} == {"unchanged"}

    added = (await jurat.cli("checks", "add", file, "--json")).json["items"]
    assert {each["evaluator_id"]: each["version"] for each in added} == {
        "small": 2,
        "refunded": 1,
        "length": 1,
        "obeys": 1,
    }
    assert (await jurat.result({"evaluator_id": "small", "version": 2}, run_id))["label"] == "pass"
    file.write_text("def broken(:")
    refused(await jurat.evaluate({"evaluator_id": "length", "version": 1}, run_id), 503, "check_unavailable")
    assert "SyntaxError" in (await jurat.cli("checks", "try", file)).err


async def test_only_a_listed_check_is_called_and_only_with_what_the_policy_allows(jurat):
    run_id = await jurat.ingest(refund_run(425))
    for check in ("test__write", "nowhere__small", "own__absent"):
        body = {"evaluator_id": "a", "kind": "code", "config": {"check": check}}
        refused(
            await jurat.request("POST", "/evaluation/evaluators", json=body), 400, "invalid_request", check
        )
    forced = await function(jurat, "write", "test", code_digest=f"sha256:{'0' * 64}")
    refused(await jurat.evaluate(forced, run_id), 400, "check_not_configured")
    assert jurat.server.tool_calls() == []
    assert not [tool for tool in (await jurat.get("/evaluation/tools"))["items"] if tool["server"] == "own"]
    await jurat.set_policy(model_transcript={"judge_transfer": "deny"})
    refused(await jurat.evaluate(await function(jurat, "small"), run_id), 403, "content_withheld")
    assert (await jurat.result(await function(jurat, "refunded"), run_id))["score"] == 425


async def test_rules_and_backfills_call_it_and_try_shows_a_crash(jurat):
    past = [await jurat.ingest(refund_run(amount)) for amount in range(95, 105)]
    small = await function(jurat, "small")
    assert (await backfill_when(jurat, await start_backfill(jurat, small), state="completed"))["counts"] == {
        "scored": 10
    }
    assert await jurat.run_ids(f"result:{small['evaluator_id']}=fail") == set(past[6:])
    rule = await set_rule(jurat, small, delay="0.2s")
    await explained_as(jurat, await jurat.ingest(refund_run(1)), rule, "scored")
    tried = await jurat.cli(
        "checks", "try", jurat.server.file, await jurat.ingest(refund_run(1, question="raise it"))
    )
    assert tried.code == 1 and "ValueError: raise it" in tried.out and "small: True" in tried.out


async def test_no_new_kind_leaks_content_and_erasure_reaches_what_they_derive(jurat, model):
    sent = {order: refund_run(MARKER, MARKER, f"{order} {MARKER}") for order in ("raise", "quote", "unsure")}
    sent["ordinary"] = refund_run(1, question=MARKER, session__id="s-1")
    runs = {order: await jurat.ingest(run) for order, run in sent.items()}
    obeys, failures = await function(jurat, "obeys"), []
    for order in ("raise", "quote", "unsure"):
        failures.append(await jurat.evaluate(obeys, runs[order]))
    for expression in (
        "dyn(question)",
        "run.metadata[question] == ''",
        "int(question) > 1",
        "answer.matches('[' + question)",
    ):
        failures.append(await jurat.evaluate({"expression": expression}, runs["ordinary"]))
    model.enqueue(replies.classification(MARKER), replies.classification("other", explanation=MARKER))
    failures.append(await jurat.evaluate(INTENT | {"max_attempts": 1}, runs["ordinary"]))
    assert (await jurat.result(INTENT, runs["ordinary"]))["explanation"] == MARKER
    delayed = await jurat.ended(
        await jurat.start(await function(jurat, "small"), runs["ordinary"], delay="0.1s")
    )
    assert MARKER in delayed["result"]["explanation"]
    await jurat.score(runs["ordinary"], "thumbs", False, comment=MARKER)
    await jurat.post("/scores", {"session_key": "s-1", "name": "stars", "value": 1, "comment": MARKER})
    failures.append(
        await jurat.request(
            "POST", "/scores", json={"run_id": runs["raise"], "name": "a", "value": MARKER * 9}
        )
    )
    assert [response.status_code for response in failures] == [502, 422, 400, 422, 400, 400, 400, 502, 400]

    count = len(await jurat.items("/evaluation/evaluations"))

    async def listed():
        found = await histories(jurat.server, f"JuratProject = '{jurat.project.name}'")
        return len(found) == count and found

    def telemetry():
        body = b"".join(post.body for post in jurat.server.collector.posts)
        return delayed["evaluation_id"].encode() in body and body.decode(errors="replace")

    places = {**await until(listed), "telemetry": await until(telemetry), "logs": jurat.server.logs()}
    places["error bodies"] = "".join(response.text for response in failures)
    assert leaks(MARKER, places) == {}
    assert await tables_holding(jurat, MARKER) == {"run_records", "evaluations", "outside_scores"}
    for run_id in runs.values():
        await jurat.request("DELETE", f"/runs/{run_id}/content")
    assert await tables_holding(jurat, MARKER) == set()


async def test_an_erasure_stops_a_function_that_is_running(jurat, tmp_path):
    began, release = tmp_path / "began", tmp_path / "release"
    jurat.server.file.write_text(
        "import jurat, pathlib, time\n@jurat.check\ndef slow(run):\n"
        f"    pathlib.Path({str(began)!r}).touch()\n"
        f"    while not pathlib.Path({str(release)!r}).exists(): time.sleep(0.01)\n"
        "    return True, run.question\n"
    )
    run_id = await jurat.ingest(support_run("Is private-word here?"))
    evaluation_id = await jurat.start(await function(jurat, "slow"), run_id)
    await until(began.exists)
    assert (await jurat.request("DELETE", f"/runs/{run_id}/content")).json()["evaluations_stopped"] == 1
    release.touch()
    assert (await jurat.ended(evaluation_id))["missing"] == ["content_erased"]
    assert await tables_holding(jurat, "private-word") == set()


async def test_the_file_is_served_over_http_to_whoever_has_the_token(deploy, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = (sys.executable, "-m", "cli.main", "checks", "serve", SAMPLE, "--port", str(port))
    env = {"PYTHONPATH": str(ROOT), "JURAT_CHECKS_TOKEN": "right"}
    served = await asyncio.create_subprocess_exec(*command, env=env)
    try:
        config = "".join(
            f'[tool_servers.{token}]\nurl = "http://127.0.0.1:{port}/mcp"\n'
f'headers = {{ Authorization = "Bearer {token}" }}\n'
            for token in ("right", "wrong")
        )
        jurat = await (await (await deploy(config=config)).project()).allow_judging()
        await until(lambda: jurat.items("/evaluation/checks"))
        assert (await jurat.get("/evaluation/checks"))["unavailable"] == {"wrong": "tool_unauthorized"}
        result = await jurat.result(
            await function(jurat, "small", "right"), await jurat.ingest(refund_run(425))
        )
        assert result["label"] == "fail"
    finally:
        served.terminate()
        await served.wait()
