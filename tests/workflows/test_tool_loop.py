import json

import pytest

from engine.judge.prompt_templates.v1 import CONCLUDE, ONE_ROUND_LEFT
from engine.usage import Usage
from tests.support import tool_server
from tests.support.captures import capture
from tests.support.client import GROUNDED, SESSION
from tests.support.evaluations import assert_settled
from tests.support.judges import tool_results, unsealed
from tests.support.scripted_model import replies
from tests.support.scripted_model.call import cache_marks, text_of
from tests.support.spans import PROTOBUF, support_run
from tests.support.waiting import until

LOOKUP = ("test__lookup", {"query": "A-1042"})
TOOL_STEP = "0000000000000003"


def allowing(*tools, **changes):
    return {**GROUNDED, "allowed_tools": tools, **changes}


def errors(call):
    return [result.get("error") for result in tool_results(call)]


@pytest.mark.slow
async def test_calls_of_one_turn_run_side_by_side_as_steps_of_their_own(judging, model):
    model.enqueue(replies.tool_use(("test__hang", {}), ("test__hang", {})))
    evaluation_id = await judging.start(allowing("test__hang"), await judging.ingest(support_run()))
    await until(lambda: len(judging.server.tool_calls()) == 2, seconds=25)
    handle = (await judging.server.temporal()).get_workflow_handle(f"evaluation-{evaluation_id}")
    pending = (await handle.describe()).raw_description.pending_activities
    assert [step.activity_type.name for step in pending] == ["run_tool", "run_tool"]
    await judging.request("POST", f"/evaluation/evaluations/{evaluation_id}/cancel")
    assert (await judging.ended(evaluation_id))["state"] == "cancelled"


async def test_results_go_back_in_order_and_later_rounds_read_the_cache(judging, model):
    model.enqueue(
        replies.tool_use(LOOKUP, ("test__lookup", {"query": "B"})),
        replies.text("Still thinking.", "pause_turn"),
        replies.tool_use(("test__lookup", {"query": "C"})),
    )
    result = await judging.result(allowing("test__lookup"), await judging.ingest(support_run()))
    assert [each["text"] for each in tool_results(model.requests[-1])] == [
        "found A-1042",
        "found B",
        "found C",
    ]
    assert [cache_marks(call.body) for call in model.requests] == [1] * 4
    made = result["provenance"]
    assert (made["attempts"], made["tool_rounds"], made["tool_calls"]) == (4, 2, 3)
    assert made["usage"]["cache_read_tokens"] > 0
    await assert_settled(judging, await judging.evaluation(result["evaluation_id"]))


async def test_a_judge_that_asks_for_ever_is_told_to_conclude_and_then_stopped(judging, model):
    model.script = lambda call: replies.tool_use(LOOKUP)
    response = await judging.evaluate(
        allowing("test__lookup", max_tool_rounds=2), await judging.ingest(support_run())
    )
    assert (response.status_code, response.json()["error_type"]) == (422, "max_tool_rounds_exceeded")
    notes = [text_of(call.body["messages"][-1]["content"]) for call in model.requests[1:]]
    assert notes == [ONE_ROUND_LEFT, CONCLUDE]
    assert len(judging.server.tool_calls()) == 2
    await assert_settled(judging, await judging.evaluation(response.json()["evaluation_id"]))


@pytest.mark.parametrize(
    ("cap", "error_type"),
    [
        ({"max_input_tokens": 50_000}, "max_input_tokens_exceeded"),
        ({"max_output_tokens": 2000}, "max_output_tokens_exceeded"),
        ({"max_cost_nanos": 130_000_000}, "max_cost_exceeded"),
    ],
)
async def test_a_judge_that_asks_for_ever_stops_short_of_its_first_cap(judging, model, cap, error_type):
    model.script = lambda call: replies.tool_use(("list_steps", {}), usage=Usage(20_000, 1000))
    response = await judging.evaluate(allowing("list_steps", **cap), await judging.ingest(support_run()))
    assert (response.status_code, response.json()["error_type"]) == (422, error_type)
    made = (await judging.evaluation(response.json()["evaluation_id"]))["provenance"]
    [(name, most)] = cap.items()
    assert 0 < (made | made["usage"])[name.removeprefix("max_")] <= most


async def test_a_judge_stops_at_its_own_timeout(judging, model):
    model.script = lambda call: replies.hang()
    response = await judging.evaluate(
        GROUNDED | {"timeout_seconds": 0.5}, await judging.ingest(support_run())
    )
    assert (response.status_code, response.json()["error_type"]) == (422, "judge_timeout_exceeded")


async def test_a_round_runs_at_most_sixteen_calls(judging, model):
    model.enqueue(replies.tool_use(*[("list_steps", {})] * 17))
    result = await judging.result(allowing("list_steps"), await judging.ingest(support_run()))
    assert errors(model.requests[1]) == [None] * 16 + ["tool_not_allowed"]
    assert result["provenance"]["tool_outcomes"] == {"ran": 16, "failed": 0, "refused": 1, "rejected": 0}


async def test_calls_that_ran_failed_were_refused_and_were_rejected_are_counted_apart(judging, model):
    model.enqueue(replies.tool_use(LOOKUP, ("read_step", {}), ("invented", {}), ("test__gated", {})))
    config = allowing("test__lookup", "read_step", "test__gated")
    evaluation_id = await judging.start(config, await judging.ingest(support_run()))
    [approval] = await judging.pending_approvals()
    await judging.decide(approval, "reject")

    made = (await judging.ended(evaluation_id))["provenance"]
    [timeline] = (await judging.get(f"/evaluation/evaluations/{evaluation_id}/history"))["executions"]
    one_each = {"ran": 1, "failed": 1, "refused": 1, "rejected": 1}
    assert (made["tool_calls"], made["tool_outcomes"], timeline["tool_outcomes"]) == (4, one_each, one_each)
    details = {entry["summary"]: entry["detail"] for entry in timeline["entries"]}
    assert details["Tool test__gated"] == "rejected by a person, so not run"
    assert (details["Tool test__lookup"], details["Tool read_step"]) == ("ran", "failed")
    counts = "1 ran, 1 failed, 1 refused, 1 rejected"
    assert counts in (await judging.cli("history", evaluation_id)).out
    assert counts in (await judging.cli("evaluations", "show", evaluation_id, COLUMNS="200")).out


async def test_a_judge_finds_and_cites_what_its_evidence_had_no_room_for(judging, model):
    run = support_run(result="filler " * 20_000 + "the parcel is lost" + " filler" * 20_000)
    model.enqueue(
        replies.tool_use(("search_run", {"query": "parcel"})),
        replies.verdict({"grounded": 0}, evidence=[TOOL_STEP, "f" * 16]),
    )
    result = await judging.result(allowing("search_run", max_evidence_chars=500), await judging.ingest(run))
    assert ["the parcel is lost" in call.text for call in model.requests] == [False, True]
    assert [(ref["kind"], ref["span_id"]) for ref in result["evidence"]] == [("tool_arguments", TOOL_STEP)]
    assert (result["provenance"]["evidence_cut"], result["provenance"]["dropped_references"]) == (True, 1)


@pytest.mark.parametrize("limit", ["policy", "key"])
async def test_a_built_in_tool_shows_nothing_that_the_policy_or_the_key_keeps_out(judging, model, limit):
    run_id, evaluator = (
        await judging.ingest(support_run(result="private")),
        await judging.evaluator(allowing("read_step")),
    )
    if limit == "policy":
        await judging.set_policy(tool_arguments={"judge_transfer": "deny"})
    caller = judging if limit == "policy" else await judging.with_scopes("evaluate")
    model.enqueue(replies.tool_use(("read_step", {"span_id": TOOL_STEP})))
    await caller.result(evaluator, run_id)
    assert tool_results(model.requests[1])[0]["model_transcript"][1]["withheld"] == "tool_arguments"
    assert "private" not in model.requests[1].text


async def test_an_outside_tool_is_not_called_if_its_result_may_not_reach_the_judge(judging, model):
    await judging.set_policy(tool_arguments={"judge_transfer": "deny"})
    model.enqueue(replies.tool_use(LOOKUP))
    response = await judging.evaluate(allowing("test__lookup"), await judging.ingest(support_run()))
    assert (response.status_code, response.json()["kind"]) == (403, "tool_arguments")
    assert judging.server.tool_calls() == []


async def test_a_tool_that_is_off_the_list_or_has_lost_its_hint_is_never_run(judging, model):
    evaluator = await judging.evaluator(allowing("test__flaky_hint"))
    asked = ["test__flaky_hint", "test__lookup", "test__gated", "test__write", "list_steps", "invented"]
    model.enqueue(replies.tool_use(*((name, {}) for name in asked)))
    tool_server.withdraw_hint(judging.server.tool_log)
    try:
        await judging.result(evaluator, await judging.ingest(support_run()))
    finally:
        tool_server.restore_hint(judging.server.tool_log)
    assert [tool["name"] for tool in model.requests[0].body["tools"]] == ["test__flaky_hint"]
    assert errors(model.requests[1]) == ["tool_not_allowed"] * len(asked)
    assert judging.server.tool_calls() == []


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (allowing("test__write", tool_policy="evaluation_safe"), "does not meet the tool_policy"),
        (allowing("test__absent"), "no tool named"),
        (allowing("test__lookup", allow_side_effects=True), "side effects"),
    ],
)
async def test_a_version_cannot_allow_an_unsafe_or_unknown_tool(jurat, config, reason):
    body = {"evaluator_id": "judge", "kind": "EVALUATOR_KIND_LLM_JUDGE", "config": config}
    response = await jurat.request("POST", "/evaluation/evaluators", json=body)
    assert response.status_code == 400 and reason in response.json()["detail"]


async def test_tools_list_shows_hints_policies_and_approval(jurat):
    rows = {line.split()[0]: line.split()[1:] for line in (await jurat.cli("tools", "list")).out.splitlines()}
    assert rows["test__gated"] == ["test", "yes", "-", "read_only,", "evaluation_safe", "yes"]
    assert rows["test__write"] == ["test", "no", "-", "-", "no"]
    assert rows["search_run"][:3] == ["(built", "in)", "yes"]


async def test_a_gate_on_a_misspelt_tool_shows_in_the_list_and_fails_the_doctor(observed):
    async def answering():
        return "test" not in (await observed.get("/evaluation/tools"))["unavailable"]

    await until(answering)
    table = "[tool_servers.test.tools.misspelt]"
    assert f"{table} in the config file names no tool" in (await observed.cli("tools", "list")).err
    checks = (await observed.post("/checkup", {"wait_seconds": 60}))["checks"]
    assert [check["status"] for check in checks if f"no tool for {table}, so" in check["detail"]] == [
        "failed"
    ]


async def test_a_stdio_tool_has_no_secrets_and_its_floods_and_failures_are_bounded(judging, model):
    tools = ["test__environment", "test__flood", "test__explode"]
    model.enqueue(replies.tool_use(*((name, {}) for name in tools)))
    await judging.result(allowing(*tools), await judging.ingest(support_run()))
    environment, flood, _ = tool_results(model.requests[1])
    assert not [name for name in json.loads(environment["text"]) if name.startswith(("JURAT", "ANTHROPIC"))]
    assert "characters cut" in flood["text"] and len(flood["text"]) < 16_000
    assert errors(model.requests[1]) == [None, None, "tool_failed"]
    assert [block["is_error"] for block in model.requests[1].tool_results] == [False, False, True]


@pytest.mark.slow
async def test_a_server_that_hangs_or_is_down_is_an_error_that_the_judge_outlives(observed, model):
    async def answering():
        return not (await observed.get("/evaluation/tools"))["unavailable"]

    await until(answering)
    tools = ["remote__hang", "remote__crash", "remote__lookup"]
    model.enqueue(*(replies.tool_use((name, {})) for name in tools))
    await observed.result(allowing(*tools), await observed.ingest(support_run()))
    assert errors(model.requests[-1]) == ["tool_timeout", "tool_unavailable", "tool_unavailable"]
    assert (await observed.get("/evaluation/tools"))["unavailable"] == {"remote": "tool_unavailable"}


async def test_a_real_session_is_judged_with_each_turn_shown_once(judging, model):
    session = capture("pydantic-ai/session")
    await judging.request("POST", "/v1/traces", content=session.files[0].read_bytes(), headers=PROTOBUF)
    runs = session.truth["runs"]
    key = runs[0]["session_key"]

    refused = await judging.evaluate(GROUNDED, key, SESSION)
    assert refused.status_code == 400 and "session_transcript" in refused.json()["detail"]
    result = await judging.result(GROUNDED | {"evidence": ["session_transcript"]}, key, SESSION)

    [call] = model.requests
    said = [e["text"] for e in unsealed(call.first_message)["session_transcript"] if e["role"] != "system"]
    for text in (run[part] for run in runs for part in ("question", "answer")):
        assert said.count(text) == 1
    assert result["evidence"][0]["run_id"] == runs[0]["run_id"]
