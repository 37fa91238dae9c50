from engine.marker import own_trace_id
from tests.support.client import GROUNDED, SESSION
from tests.support.erasing import erase_user
from tests.support.leaks import decoded_history, histories, leaks
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.tables import tables_holding
from tests.support.waiting import until

MARKER = "zq7marker"
TOOLS = ["test__lookup", "test__explode", "test__gated", "read_step", "search_run"]


async def test_content_reaches_no_history_log_error_body_or_telemetry(observed, observed_server, model):
    key, said = f"session-{MARKER}", {"query": MARKER}
    run_id = await observed.ingest(support_run(MARKER, f"{MARKER}!", MARKER, session__id=key))
    calls = [(name, said) for name in (*TOOLS, "test__gated", MARKER)]
    model.enqueue(
        replies.error(500, MARKER),
        replies.text(MARKER, stop_reason=MARKER),
        replies.tool_use(*calls, ("list_steps", {MARKER: 1})),
        replies.verdict({MARKER: MARKER}),
        replies.verdict({"grounded": 1}, MARKER, [MARKER]),
    )
    config = GROUNDED | {"evidence": ["session_transcript"], "allowed_tools": [*TOOLS, "list_steps"]}
    evaluation_id = await observed.start(config, key, SESSION)
    first, second = await observed.pending_approvals(2)
    failures = [await observed.decide(first, "approve", MARKER * 1000)]
    await observed.decide(first, "approve", MARKER)
    await observed.decide(second, "reject", MARKER)
    failures.append(await observed.decide(second, "approve", MARKER))
    assert (await observed.ended(evaluation_id))["result"]["explanation"] == MARKER
    assert sum(MARKER in block["content"] for block in model.requests[-1].tool_results) >= 4

    for ending in (
        replies.error(400, MARKER),
        replies.error(401, MARKER),
        replies.raw(MARKER),
        replies.text(MARKER, "refusal"),
    ):
        model.enqueue(ending)
        failures.append(await observed.evaluate(GROUNDED | {"max_attempts": 1}, run_id))
    await observed.put(
        f"/evaluation/budget/projects/{observed.project.name}", {"daily_paid_evaluation_cap": 1}
    )
    failures.append(await observed.evaluate(GROUNDED, run_id))
    await observed.set_policy(model_transcript={"judge_transfer": "deny"})
    failures.append(await observed.evaluate(config, key, SESSION))
    assert [response.status_code for response in failures] == [400, 409, 502, 400, 502, 422, 429, 403]

    workflow_ids = {each["workflow_id"] for each in await observed.items("/evaluation/evaluations")}

    def telemetry():
        sent = b"".join(post.body for post in observed_server.collector.posts)
        whole = sent.count(b"gen_ai.evaluation.result") >= len(workflow_ids)
        return whole and all(bytes.fromhex(own_trace_id(each)) in sent for each in workflow_ids) and sent

    async def listed():
        found = await histories(observed.server, f"JuratProject = '{observed.project.name}'")
        return set(found) == workflow_ids and found

    places = {
        **await until(listed),
        "telemetry": (await until(telemetry)).decode(errors="replace"),
        "logs": observed.server.logs(),
        "error bodies": "".join(response.text for response in failures),
    }
    audited = str(await observed.items("/audit"))
    assert leaks(MARKER, places | {"audit log": audited}) == {}
    assert set(leaks(evaluation_id, places)) == {f"evaluation-{evaluation_id}", "telemetry", "logs"}
    assert "approval.approved" in audited


async def test_an_erased_users_id_and_session_are_left_nowhere_but_in_the_runs_facts(observed):
    user, key = f"{MARKER}-user/a@example.com", f"{MARKER}-session"
    await observed.result(GROUNDED, await observed.ingest(support_run(user__id=user, session__id=key)))
    receipt = await erase_user(observed, user)
    assert receipt["removed"]["runs"] == 1
    assert (await observed.request("DELETE", f"/sessions/{key}/content")).is_success
    places = {**await histories(observed.server), "logs": observed.server.logs(), "receipt": str(receipt)}
    assert leaks(MARKER, places) == {}
    assert await tables_holding(observed, user) == set()
    assert await tables_holding(observed, key) == {"runs", "run_records"}


async def test_the_scan_sees_into_payloads(observed):
    temporal = await observed.server.temporal()
    handle = await temporal.start_workflow("Leaky", {"said": MARKER}, id="leaky", task_queue="nobody")
    await handle.terminate()
    assert MARKER not in (await handle.fetch_history()).to_json()
    assert list(leaks(MARKER, {"history": await decoded_history(temporal, "leaky")})) == ["history"]
