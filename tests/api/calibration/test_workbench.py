import json

from tests.support.calibration import JUDGE, drafted, failing_on, refusal, runs_answering, tried
from tests.support.client import COMPLETED, GROUNDED
from tests.support.spans import support_run

TRIALS, PROMPTS = "/evaluation/trials", "/evaluation/trials/prompts"


async def test_a_trial_shows_flips_and_leaves_no_version_or_result(judging, model):
    one = await judging.evaluator(GROUNDED, "grounded")
    scored, unscored = await runs_answering(judging, "It arrives on Mars.", "It arrives on Friday.")
    stored = await judging.result(one, scored)
    model.script = failing_on("Mars")
    body = drafted([scored, unscored], GROUNDED | {"instructions": "Be strict."}) | {"against": one}
    trial = await tried(judging, body)
    assert [row["draft"]["result"]["label"] for row in trial["rows"]] == ["fail", "pass"]
    assert ([row["flipped"] for row in trial["rows"]], trial["flipped"]) == ([True, False], 1)
    assert trial["rows"][0]["against"]["evaluation_id"] == stored["evaluation_id"]
    assert [result["subject_ref"] for result in await judging.items("/evaluation/results")] == [scored]
    assert [each["version_count"] for each in await judging.items("/evaluation/evaluators")] == [1]
    assert (await judging.budget())["consumed_today"] == len(model.requests) == 4
    assert (await tried(judging, body))["rows"] == trial["rows"]
    assert len(model.requests) == 4


async def test_a_trial_obeys_the_policy_and_the_budget(jurat, model):
    body = drafted(await runs_answering(jurat, "Friday."))
    assert (await tried(jurat, body))["rows"][0]["draft"]["state"] == "withheld"
    await jurat.set_policy()
    assert (await tried(jurat, body))["rows"][0]["draft"]["state"] == "over_budget"
    assert model.requests == []


async def test_nothing_starts_if_one_subject_is_missing(judging):
    body = drafted([*await runs_answering(judging, "Friday."), "0" * 32])
    assert refusal(await judging.request("POST", TRIALS, json=body)) == (404, "run_not_found")
    assert await judging.items("/evaluation/evaluations", origin="trial") == []


async def test_trying_a_draft_takes_the_scopes_to_write_it_run_it_and_feed_it(judging):
    run_ids, needed = await runs_answering(judging, "Friday."), {"configure", "evaluate", "content:read"}
    for scope in needed:
        key = await judging.with_scopes("read", *needed - {scope})
        assert (await key.request("POST", TRIALS, json=drafted(run_ids))).json()["scope"] == scope
    blind = await judging.with_scopes("configure", "evaluate")
    trial = await tried(blind, drafted(run_ids, COMPLETED, kind="EVALUATOR_KIND_DETERMINISTIC"))
    assert trial["rows"][0]["draft"]["result"]["label"] == "pass"
    assert (await blind.request("POST", PROMPTS, json=drafted(run_ids))).json()["scope"] == "content:read"
    stranger = await judging.server.project()
    assert (await stranger.request("GET", f"{TRIALS}/{trial['trial_id']}")).status_code == 404


async def test_the_prompt_shown_is_the_one_sent_with_its_cuts_and_placeholders(judging, model):
    await judging.set_policy(tool_arguments={"judge_transfer": "deny"})
    run_id = await judging.ingest(support_run(answer="Soon. " * 1000))
    body = drafted([run_id], GROUNDED | {"max_evidence_chars": 2000, "allowed_tools": ["read_step"]})
    prompt = (await judging.post(PROMPTS, body))["items"][0]["prompt"]
    assert "characters cut" in prompt["message"]
    assert '"withheld":"tool_arguments"' in prompt["message"]
    assert (model.requests, (await judging.budget())["consumed_today"]) == ([], 0)
    [row] = (await tried(judging, body))["rows"]
    assert (model.requests[0].system, model.requests[0].first_message) == (
        prompt["system"],
        prompt["message"],
    )
    assert row["draft"]["provenance"]["prompt_digest"] == prompt["digest"]


async def test_a_prompt_is_shown_only_where_it_could_be_both_sent_and_read(judging):
    body = drafted(await runs_answering(judging, "Friday."))
    await judging.set_policy(tool_arguments={"read": "deny"})
    assert refusal(await judging.request("POST", PROMPTS, json=body)) == (403, "content_withheld")
    await judging.set_policy(model_transcript={"judge_transfer": "deny"})
    [item] = (await judging.post(PROMPTS, body))["items"]
    assert item["prompt"] is None
    assert "judge_transfer" in item["reason"]


async def test_the_command_prints_each_verdict_and_the_flips(judging, model, tmp_path):
    await judging.evaluator(GROUNDED, "grounded")
    run_ids, file = await runs_answering(judging, "Friday.", "Monday."), tmp_path / "draft.json"
    config = GROUNDED | {"instructions": "Be harsh."}
    file.write_text(json.dumps({"evaluator_id": "grounded", "kind": JUDGE, "config": config}))
    model.script = failing_on("harsh")
    ran = await judging.cli("evaluators", "try", file, "--runs", *run_ids, "--against", 1)
    assert "Scored 2 of 2: 0 pass, 2 fail. 2 of 2 flipped from grounded@1." in ran.out
    shown = await judging.cli("evaluators", "try", file, "--last", 1, "--show-prompt")
    assert any(call.system in shown.out and call.first_message in shown.out for call in model.requests)


async def test_a_conversations_rubric_is_tried_on_the_newest_sessions(judging, tmp_path):
    for key in ("old", "long", "new", "long", None):
        await judging.ingest(support_run(session__id=key))
    config, file = GROUNDED | {"evidence": ["session_transcript"]}, tmp_path / "draft.json"
    file.write_text(json.dumps({"kind": JUDGE, "config": config}))
    refused = await judging.request("POST", TRIALS, json=drafted(["0" * 31 + "1"], config))
    assert "--kind session" in refused.json()["detail"]
    trial = (await judging.cli("evaluators", "try", file, "--last", 2, "--kind", "session", "--json")).json
    assert [(row["subject_ref"], row["draft"]["state"]) for row in trial["rows"]] == [
        ("long", "scored"),
        ("new", "scored"),
    ]
