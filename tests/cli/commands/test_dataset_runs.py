import json
import sys

import pytest

from tests.support.client import REFUND_WITHIN_TOTAL
from tests.support.experiments import item, json_lines
from tests.support.spans import tool, turn_run

AGENT = """
import json, os, sys, time, urllib.request

task = json.load(sys.stdin)
order = task["history"][0]["content"].split()[-1]
total = task["recorded_tool_calls"][0]["result"]
if order == "crashing":
    sys.exit(1)
amount = {"broken": 900, "flaky": 900 if task["repetition"] == 2 else 1}.get(order, 1)
_, trace_id, parent, _ = os.environ["TRACEPARENT"].split("-")


def span(number, parent, operation, **more):
    known = {"gen_ai.operation.name": operation}
    known |= {"gen_ai.tool." + k.replace("_", "."): v for k, v in more.items()}
    return {
        "traceId": trace_id, "spanId": f"{number:016x}", "parentSpanId": parent, "name": operation,
        "startTimeUnixNano": time.time_ns(), "endTimeUnixNano": time.time_ns() + 10**6,
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in known.items()],
    }


top, asked = f"{1:016x}", json.dumps({"amount": amount})
spans = [
    span(1, parent, "invoke_agent"),
    span(2, top, "execute_tool", name="lookup_order", call_result=json.dumps(total)),
    span(3, top, "execute_tool", name="refund", call_arguments=asked, call_result="ok"),
]
if order != "untraced":
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()
    name, value = urllib.parse.unquote(os.environ["OTEL_EXPORTER_OTLP_HEADERS"]).split("=", 1)
    url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
    request = urllib.request.Request(url, body, {name: value, "Content-Type": "application/json"})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
print("Refunded.")
"""


async def over_refund(jurat, evaluator, order):
    tools = [
        tool("lookup_order", arguments={"id": order}, result='{"total": 40}'),
        tool("refund", arguments={"amount": 900}, result="ok"),
    ]
    built = turn_run(
        1, "Please refund it", "Done.", f"I ordered {order}", "I see.", tools=tools, session=order
    )
    await jurat.result(evaluator, await jurat.ingest(built))
    return built.run_id


@pytest.mark.slow
async def test_only_the_cases_that_fail_again_join_the_dataset_and_the_file(jurat, tmp_path):
    await jurat.set_policy()
    refunds = await jurat.evaluator(REFUND_WITHIN_TOTAL, "refunds")
    orders = ("broken", "flaky", "fixed", "crashing", "untraced")
    ids = {order: await over_refund(jurat, refunds, order) for order in orders}
    (tmp_path / "agent.py").write_text(AGENT)
    suite = tmp_path / "suite.jsonl"
    suite.write_text(before := json_lines([item(1, topic="mine"), item(0)]))
    add = ["datasets", "add-runs", "cases", "--export", suite]
    verify = ["--verify", "--command", f"{sys.executable} agent.py", "--trace-wait", "0.5"]
    verify += ["--judge-wait", "5"]

    dry = await jurat.cli(*add, "--failed", "refunds", "--dry-run", *verify, cwd=tmp_path)
    assert (dry.code, dry.out.count("would be added"), suite.read_text()) == (0, 10, before)
    assert await jurat.items("/experiments") == []

    ran = await jurat.cli(*add, "--failed", "refunds", *verify, "--repetitions", 2, "--json", cwd=tmp_path)
    assert ran.code == 1, ran.err
    answer = json.loads(ran.out)
    assert [(run["change"], run["verification"]["detail"]) for run in answer["runs"]] == [
        ("added", "failed 2 of 2"),
        ("added", "failed 1 of 2, passed 1 of 2"),
        ("not_added", "passed 2 of 2"),
        ("not_added", "2 of 2 could not be told: the target crashed (error)"),
        ("not_added", "2 of 2 could not be told: no whole trace arrived"),
    ]
    [about_traces] = [note for note in answer["notes"] if "flush" in note]
    assert " ".join(about_traces.split()) in " ".join(ran.err.split())
    confirmed = [ids["broken"], ids["flaky"]]
    assert [each["id"] for each in await jurat.items("/datasets/cases/versions/1/items")] == confirmed
    assert [
        json.loads(line)["id"] for line in suite.read_text().removeprefix(before).splitlines()
    ] == confirmed
    assert [each["dataset_id"] for each in await jurat.items("/datasets")] == ["cases"]
    scratch = await jurat.request("GET", f"/datasets/{answer['experiment_id']}/versions/1/items")
    assert "I ordered" not in scratch.text

    by_id = [*verify, "--evaluator", "refunds@1"]
    untold = await jurat.cli(*add, ids["crashing"], ids["broken"], *by_id, cwd=tmp_path)
    assert (untold.code, "already there" in untold.out, "Reproduced 0 of 1" in untold.out) == (3, True, True)
    anew = await jurat.cli(*add[:-1], "new.csv", ids["broken"], *by_id, cwd=tmp_path)
    assert (anew.code, "Wrote 1 item to new.csv" in anew.out) == (0, True), anew.err
    known = await jurat.cli(*add, ids["broken"], *by_id, cwd=tmp_path)
    assert (known.code, "Nothing was verified" in known.err) == (0, True)
    assert (await jurat.cli(*add, ids["broken"], "--verify")).code == 2
