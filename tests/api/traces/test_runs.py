import pytest

from tests.support.spans import ANSWER, QUESTION, agent, chat, support_run, tool, trace


async def test_a_run_shows_its_facts_and_steps(jurat):
    run = await jurat.get(f"/runs/{await jurat.ingest(support_run(session__id='s-1'))}")
    assert (
        run.items()
        >= {
            "settled": True,
            "status": "AGENT_RUN_STATUS_COMPLETED",
            "session_key": "s-1",
            "duration_ms": 40,
            "step_count": 4,
            "model_calls": 2,
            "tool_calls": 1,
            "error_steps": 0,
            "input_tokens": 200,
            "output_tokens": 40,
            "cost_nanos": 200 * 3000 + 40 * 15000,
            "evaluation_call": False,
        }.items()
    )
    assert [step["tool_name"] for step in run["steps"]] == [None, None, "lookup_order", None]
    assert run["gaps"] == []


async def test_a_run_says_what_it_lacks(jurat):
    orphan = trace(agent(chat(model="home-made"), tool("search")), parent_span_id="ab" * 8)
    run = await jurat.get(f"/runs/{await jurat.ingest(orphan)}")
    codes = [gap["code"] for gap in run["gaps"]]
    assert codes == ["no_root", "no_transcript", "no_tool_content", "model_unpriced"]
    assert (run["settled"], run["status"], run["duration_ms"], run["cost_nanos"]) == (False, None, None, None)


async def test_runs_are_listed_newest_first_across_pages(jurat):
    sent = [await jurat.ingest(support_run()) for _ in range(3)]
    first = await jurat.get("/runs", limit=2)
    second = await jurat.get("/runs", limit=2, cursor=first["next_cursor"])
    assert [run["run_id"] for run in first["items"] + second["items"]] == sent[::-1]
    assert second["next_cursor"] is None


async def test_runs_are_filtered_and_grouped_by_declared_metadata(jurat):
    old = await jurat.ingest(support_run(app__release="1.0"))
    failed = await jurat.ingest(support_run(app__release="2=0", error="boom"))
    new = await jurat.ingest(trace(agent(chat(model="home-made")), resource={"app.release": "2=0"}))
    plain = await jurat.ingest(support_run())

    async def listed(**params):
        return [run["run_id"] for run in (await jurat.get("/runs", **params))["items"]]

    assert await listed(where="release=1.0") == [old]
    assert await listed(where=["release=2=0", "service=support"]) == [new, failed]
    assert await listed(status="AGENT_RUN_STATUS_FAILED") == [failed]
    assert await listed(since="1h") == [plain, new, failed, old]
    assert await listed(until="1h") == []
    groups = (await jurat.get("/run-groups", group_by="release"))["items"]
    assert [(g["value"], g["runs"], g["failed_runs"], g["priced_runs"], g["cost_nanos"]) for g in groups] == [
        ("2=0", 2, 1, 1, 1_200_000),
        ("1.0", 1, 0, 1, 1_200_000),
        (None, 1, 0, 1, 1_200_000),
    ]


@pytest.mark.parametrize(("where", "reason"), [("relase=1", "release"), ("release", "name=value")])
async def test_a_filter_that_could_match_nothing_is_refused(jurat, where, reason):
    response = await jurat.request("GET", "/runs", params={"where": where})
    assert response.status_code == 400
    assert reason in response.json()["detail"]


async def test_a_session_rolls_up_its_runs(jurat):
    for turn in ("t-1", "t-2", "t-2"):
        await jurat.ingest(support_run(session__id="chat/7 é", jurat__turn_id=turn))
    await jurat.ingest(trace(agent(chat(tokens=None, error="overloaded"), session__id="chat/7 é")))
    session = await jurat.get("/sessions/chat%2F7%20%C3%A9")
    assert (session["run_count"], session["turn_count"], session["cost_nanos"]) == (4, 2, 3_600_000)


async def test_content_is_refused_until_a_policy_and_the_key_allow_it(jurat):
    path = f"/runs/{await jurat.ingest(support_run())}/content"
    refused = await jurat.request("GET", path)
    assert (refused.status_code, refused.json()["decided_by"]) == (403, "no_policy")
    await jurat.set_policy()
    assert (await jurat.get(path))["answer"] == ANSWER
    assert (await (await jurat.with_scopes("read")).request("GET", path)).status_code == 403


async def test_denied_tool_content_is_left_out_with_the_reason(jurat):
    await jurat.set_policy(tool_arguments={"read": "deny"})
    content = await jurat.get(f"/runs/{await jurat.ingest(support_run())}/content")
    assert [passage["text"] for passage in content["transcript"]] == [QUESTION, ANSWER]
    assert list(content["withheld"]) == ["tool_arguments"]


async def test_another_project_sees_nothing_of_a_run(jurat):
    run_id = await jurat.ingest(support_run(session__id="s-1"))
    other = await jurat.server.project()
    for path in (f"/runs/{run_id}", f"/runs/{run_id}/content", "/sessions/s-1"):
        assert (await other.request("GET", path)).status_code == 404
    assert await other.items("/runs") == []
