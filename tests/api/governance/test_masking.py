"""Values are planted on every way in, and then looked for in every table, model request, history and log."""

import json
import sys
from contextlib import aclosing, nullcontext
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from engine.experiments.matching import match_items
from engine.experiments.scorecard import Scorecard
from engine.masking.masker import PLACEHOLDER
from jurat.client import Api
from jurat.experiments.remote import RemoteExperiment
from jurat.experiments.runner import TargetCalls, call_target
from tests.support import grpc_client, tool_server
from tests.support.client import COMPLETED, GATED, GROUNDED, RUN, SESSION, succeeded
from tests.support.databases import fresh_database
from tests.support.erasing import erase_user
from tests.support.experiments import EXACT, Experiment, dataset, json_lines
from tests.support.leaks import histories, leaks
from tests.support.masking import CARD, EMAIL, kinds_only
from tests.support.scripted_model import replies
from tests.support.server import ROOT, Server
from tests.support.spans import PROTOBUF, support_run
from tests.support.tables import tables_holding

pytestmark = pytest.mark.slow

SAID = f"I am {EMAIL}, badge EMP-123456, card\n4111 1111 1111 1111."
MASKED = "I am <email>, badge <pattern>, card\n<card>."
RULES = "[redact]\nbuiltin = ['email', 'card', 'phone', 'iban', 'secret']\npatterns = ['EMP-\\d{6}']\n"
CHECKS = f"import jurat\n\n@jurat.check\ndef quotes(run):\n    return True, {SAID!r}\n"


@pytest.fixture(scope="module")
async def masking_server(tmp_path_factory, temporal, scripted_model):
    folder = tmp_path_factory.mktemp("masking-server")
    (folder / "checks.py").write_text(CHECKS)
    command = json.dumps([sys.executable, "-m", "cli.main", "checks", "serve", str(folder / "checks.py")])
    checks = f"[tool_servers.own]\ncommand = {command}\nenv = {{ PYTHONPATH = {json.dumps(str(ROOT))} }}\n"
    command = json.dumps(tool_server.command(folder / "calls.jsonl"))
    tools = f"[tool_servers.crm]\ncommand = {command}\nenv = {{ CUSTOMER = {json.dumps(SAID)} }}\n"
    tools += f"tools.lookup = {{ requires_approval = true, approve_if = \"arguments.query != '{EMAIL}'\" }}\n"
    config = RULES + checks + tools + "[metadata_attributes]\nphone = 'customer.phone'\n"
    with fresh_database(folder) as url:
        server = Server(folder, url, scripted_model.url, temporal.address, config, grpc_port=0)
        async with aclosing(server):
            await server.start()
            yield server


@pytest.fixture
async def jurat(masking_server, model):
    return await (await masking_server.project()).allow_judging()


async def assert_nothing_leaked(jurat, model):
    places = await histories(jurat.server) | {
        "logs": jurat.server.logs(),
        "model": "".join(call.text for call in model.requests),
    }
    for value in (EMAIL, "EMP-123456", "1111 1111", CARD):
        assert await tables_holding(jurat, value) == set()
        assert leaks(value, places) == {}


async def question_of(jurat, run_id):
    return (await jurat.get(f"/runs/{run_id}/content"))["question"]


async def test_traces_scores_and_labels_are_masked_and_found_by_the_original(jurat, model):
    def run():
        return support_run(SAID, SAID, f'{{"card": {CARD}}}', session__id=EMAIL, user__id=EMAIL)

    server, (by_http, by_grpc, by_file) = jurat.server, (run(), run(), run())
    for _ in range(2):
        await jurat.ingest(by_http)
    await grpc_client.call(server.grpc_url, jurat.key, by_grpc.body())
    succeeded(await jurat.request("POST", "/traces/import", content=by_file.body()))
    ids = {"trace_id": bytes.fromhex(by_http.run_id), "span_id": (2).to_bytes(8)}
    log = {**ids, "event_name": "gen_ai.note", "body": {"string_value": f"zebra-log {SAID}"}}
    logs = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [log]}]}])
    await jurat.request("POST", "/v1/logs", content=logs.SerializeToString(), headers=PROTOBUF)
    assert await tables_holding(jurat, "zebra-log") >= {"run_records"}
    run_ids = {each.run_id for each in (by_http, by_grpc, by_file)}
    [question] = {await question_of(jurat, run_id) for run_id in run_ids}
    assert kinds_only(question) == MASKED
    other = await (await server.project()).allow_judging()
    theirs = await question_of(other, await other.ingest(run()))
    assert not set(PLACEHOLDER.findall(theirs)) & set(PLACEHOLDER.findall(question))

    assert (
        await jurat.run_ids(f"user_id={EMAIL.upper()}")
        == await jurat.run_ids(f"session_key={EMAIL}")
        == run_ids
    )
    assert len(await jurat.items("/runs", session_key=EMAIL)) == 3
    assert {hit["run_id"] for hit in await jurat.items("/search", q="4111-1111-1111-1111")} == run_ids
    assert await jurat.items("/search", q=PLACEHOLDER.search(theirs)[0]) == []
    rule = {"evaluator": await jurat.evaluator(COMPLETED), "subject_kind": RUN, "sampling_rate": 1.0}
    refused = await jurat.request(
        "PUT", "/evaluation/sampling-rules", json=rule | {"where": {"user_id": EMAIL}}
    )
    assert (refused.status_code, "is masked" in refused.text) == (400, True)

    score = {"name": "who", "value": EMAIL, "comment": SAID}
    await jurat.post("/scores", score | {"session_key": EMAIL, "id": EMAIL})
    auth = {"Authorization": f"Bearer {jurat.key}"}
    succeeded(
        await server.http.post(
            f"{server.url}/api/public/scores", json=score | {"sessionId": EMAIL}, headers=auth
        )
    )
    imported = [score | {"id": "i", "run_id": None, "span_id": None, "session_key": EMAIL}]
    succeeded(await jurat.request("POST", "/traces/import", content=json.dumps(imported)))
    link = await jurat.post("/score-links", {"run_id": by_http.run_id, "name": "thumbs"})
    assert (await server.http.post(link["url"], json={"value": True, "comment": SAID})).is_success
    assert [each["comment"] for each in await jurat.items("/scores")] == [question] * 4
    session = await jurat.get(f"/sessions/{EMAIL}")
    assert (len(session["runs"]), len(session["scores"]), kinds_only(session["session_key"])) == (
        3,
        3,
        "<email>",
    )
    succeeded(await jurat.request("DELETE", f"/scores/{EMAIL}"))

    await jurat.evaluator(GROUNDED, "judge", evidence=["session_transcript"])
    label = {
        "metric_name": "judge",
        "subject_kind": SESSION,
        "subject_ref": EMAIL,
        "label": "pass",
        "note": SAID,
    }
    await jurat.post("/evaluation/labels", label)
    file = json_lines([{"subject": EMAIL, "metric": "other", "label": "fail", "note": SAID}])
    succeeded(await jurat.request("POST", "/evaluation/labels/import?format=jsonl", content=file))
    assert [each["note"] for each in await jurat.items("/evaluation/labels", subject_ref=EMAIL)] == [
        question
    ] * 2
    await jurat.post("/evaluation/evaluators/judge/memory", {"version": 1, "subject_refs": [EMAIL]})
    await jurat.post("/datasets/made/runs", {"run_ids": [by_http.run_id], "expect_recorded": True})
    assert await tables_holding(jurat, PLACEHOLDER.search(question)[0]) >= {
        "memory_examples",
        "dataset_items",
    }
    await assert_nothing_leaked(jurat, model)

    assert (await jurat.cli("runs", "erase", "--session", EMAIL, "--yes")).code == 0
    assert [run["content_erased"] for run in await jurat.items("/runs")] == [True] * 3
    assert [run["content_erased"] for run in await other.items("/runs")] == [False]


async def test_what_tools_checks_judges_and_approvers_write_is_masked(jurat, model):
    run_id = await jurat.ingest(support_run(SAID, session__id=EMAIL))
    question = await question_of(jurat, run_id)
    model.enqueue(
        replies.tool_use(("crm__environment", {}), ("test__gated", {}), text="I will look up EMP-654321."),
        replies.verdict({"grounded": 1}, SAID),
    )
    config = GATED | {
        "allowed_tools": ["crm__environment", "test__gated"],
        "evidence": ["session_transcript"],
    }
    evaluation_id = await jurat.start(config, EMAIL, SESSION)
    [approval] = await jurat.pending_approvals()
    assert kinds_only(approval["judge_said"]) == "I will look up <pattern>."
    await assert_nothing_leaked(jurat, model)
    assert succeeded(await jurat.decide(approval, reason=SAID))["reason"] == question
    assert (await jurat.ended(evaluation_id))["result"]["explanation"] == question
    assert PLACEHOLDER.search(question)[0] in model.requests[-1].tool_results[0]["content"]
    assert len(await jurat.items("/evaluation/evaluations", subject_ref=EMAIL)) == 1
    function = await jurat.evaluator({"check": "own__quotes"}, kind="code")
    assert (await jurat.result(function, run_id))["explanation"] == question
    leaked = await jurat.evaluate({"expression": "!question.contains('4111')"}, run_id)
    assert "depends on a value that was masked" in leaked.text
    await assert_nothing_leaked(jurat, model)


async def test_an_approval_rule_and_a_filter_allow_for_what_was_masked(jurat, model):
    run_id = await jurat.ingest(support_run(EMAIL, customer__phone="4155550132"))
    assert await jurat.run_ids("phone=4155550132") == {run_id}
    assert await tables_holding(jurat, "4155550132") == set()
    model.enqueue(replies.tool_use(("crm__lookup", {"query": await question_of(jurat, run_id)})))
    await jurat.start(GROUNDED | {"allowed_tools": ["crm__lookup"]}, run_id)
    [approval] = await jurat.pending_approvals()
    model.enqueue(replies.verdict({"grounded": 1}))
    succeeded(await jurat.decide(approval, "reject"))
    await jurat.ended(approval["evaluation_id"])


async def test_an_experiment_is_masked_and_its_file_keeps_its_digest(jurat, model):
    said = {"input": SAID, "expected_output": SAID}
    items = [
        {"id": "a", **said, "reference_context": [SAID], "tags": [EMAIL], "metadata": {EMAIL: int(CARD)}},
        {"id": "b", **said, "follow_ups": [SAID], "recorded_tool_calls": [{"name": "t", "result": SAID}]},
        {
            "id": "c",
            **said,
            "simulated_user": {"goal": SAID, "max_turns": 2},
            "history": [{"role": "user", "content": SAID}],
        },
    ]
    parsed = succeeded(await jurat.request("POST", "/files/dataset", content=json_lines(items)))
    cases = await dataset(jurat, items)
    assert await dataset(jurat, items[::-1]) == cases
    assert (await jurat.get("/datasets/cases"))["newest"]["digest"] == parsed["digest"]
    assert (await jurat.post("/datasets/cases/items", {"items": items}))["created"] is False
    await jurat.post("/datasets/added/items", {"items": items})
    await jurat.post("/datasets/scratch", {"items": items})

    async def echo(task):
        await assert_nothing_leaked(jurat, model)
        return task.input

    async def run(client, dataset, **more):
        simulator = await client.evaluator({}, kind="simulated_user")
        lacks = await client.evaluator(
            {"check": "contains", "value": "4111-1111-1111-1111", "negate": True}, "lacks"
        )
        exact = await client.evaluator(EXACT, "exact")
        experiment = await Experiment.begin(
            client, dataset, exact, lacks, simulator=simulator, keep_outputs=True, **more
        )
        remote = RemoteExperiment(Api(client.server.url, client.key), experiment.name, 5, pytest.fail)
        await call_target(
            remote, TargetCalls(SimpleNamespace(opened=lambda _: nullcontext(echo)), 1, 60), items
        )
        await experiment.reaches("finished")
        scored = [each for each in await experiment.evaluations() if each["subject_kind"].endswith("ITEM")]
        labels = sorted((each["evaluator"]["evaluator_id"], each["result"]["label"]) for each in scored)
        assert labels == [("exact", "pass")] * 3 + [("lacks", "fail")] * 3
        return Scorecard.model_validate(await client.get(f"{experiment.path}/scorecard"))

    model.script = lambda call: replies.user_turn(SAID)
    other = await (await jurat.server.project()).allow_judging()
    ours, theirs = await run(jurat, cases), await run(other, await dataset(other, items))
    assert ours.items != theirs.items
    assert match_items(ours, theirs).changed == set()
    await assert_nothing_leaked(jurat, model)


async def test_a_customer_is_found_whether_their_runs_came_masked_or_not(deploy):
    server = await deploy("serve")
    jurat, run_ids = await server.project(), set()
    for builtin in (None, ["email"], []):
        if builtin is not None:
            server.configure(redact={"builtin": builtin})
            await server.start("serve")
        run_ids.add(await jurat.ingest(support_run(session__id=EMAIL, user__id=EMAIL)))
        assert await jurat.run_ids(f"user_id={EMAIL}") == run_ids
        assert {run["run_id"] for run in (await jurat.get(f"/sessions/{EMAIL}"))["runs"]} == run_ids
    assert {kinds_only(run["session_key"]) for run in await jurat.items("/runs")} == {EMAIL, "<email>"}


async def test_a_customer_is_erased_whether_their_runs_came_masked_or_not(deploy):
    server = await deploy("serve", "worker")
    by_user, by_session = await server.project(), await server.project()
    for builtin in (None, ["email"]):
        if builtin:
            server.configure(redact={"builtin": builtin})
            await server.start("serve")
        await by_user.ingest(support_run(user__id=EMAIL))
        await by_session.ingest(support_run(session__id=EMAIL))

    assert (await erase_user(by_user, EMAIL))["removed"]["runs"] == 2
    assert len(succeeded(await by_session.request("DELETE", f"/sessions/{EMAIL}/content"))["runs"]) == 2


async def test_the_preview_reads_each_kind_of_file_and_stores_nothing(jurat, tmp_path):
    files = {
        "run.pb": support_run(SAID).body(),
        "cases.jsonl": json_lines([{"id": "a", "input": SAID}]).encode(),
        "notes.txt": f"Notes\n{SAID} {CARD}".encode(),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    listed = (await jurat.cli("masking", "preview", *files, "--json", cwd=tmp_path)).json["items"]
    assert [each["read_as"] for each in listed] == ["traces", "a dataset", "plain text"]
    for each in listed:
        assert [found["value"] for found in each["values"]] == [EMAIL, "EMP-123456", "4111 1111 1111 1111"]
    assert [(found["first_at"], found["mentions"]) for found in listed[2]["values"]][1:] == [
        ("line 2", 1),
        ("line 3", 2),
    ]
    assert await jurat.items("/runs") == await jurat.items("/datasets") == []
    (tmp_path / "ids.csv").write_text("id,input\nother@example.com,Hello\n")
    assert "Ids are never masked" in (await jurat.cli("datasets", "import", tmp_path / "ids.csv")).err
    refused = await jurat.cli("masking", "preview", "notes.txt", "--pattern", "(", cwd=tmp_path)
    assert (refused.code, "not an RE2 pattern" in refused.err) == (2, True)
