import asyncio
import threading
from datetime import datetime

import pytest

from engine.marker import own_trace_id
from tests.support.client import COMPLETED, GROUNDED, RUN, SESSION, STEP
from tests.support.sampling import (
    RULES,
    backfill_when,
    drained,
    evaluations,
    explained_as,
    ingest_many,
    rule_when,
    scored_refs,
    selected,
    set_rule,
    start_backfill,
    ticks_pass,
    why,
)
from tests.support.scripted_model import replies
from tests.support.spans import agent, chat, span, support_run, trace
from tests.support.waiting import until

TURNS = {"measurement": "session.run_count"}
YEAR_NS = 365 * 86_400 * 10**9


async def test_the_documented_request_makes_one_rule_and_repeats_harmlessly(jurat):
    await jurat.evaluator(COMPLETED, "task_completion")
    body = {
        "evaluator": {"evaluator_id": "task_completion", "version": 1},
        "subject_kind": RUN,
        "sampling_rate": 0.1,
        "per_tick_limit": 50,
        "enabled": True,
    }
    first = await jurat.put(RULES, body)
    by_digest = {"evaluator_id": "task_completion", "version": first["evaluator"]["digest"]}
    again = await jurat.put(RULES, body | {"evaluator": by_digest})
    assert (again["rule_id"], again["updated_at"]) == (first["rule_id"], first["updated_at"])
    [listed] = await jurat.items(RULES)
    assert (listed["sampling_rate"], listed["per_tick_limit"], listed["enabled"]) == (0.1, 50, True)


@pytest.mark.parametrize(
    ("terms", "field"),
    [
        ({"sampling_rate": 1.5}, "sampling_rate"),
        ({"per_tick_limit": -1}, "per_tick_limit"),
        ({"subject_kind": STEP}, "subject_kind"),
        ({"subject_kind": SESSION}, "subject_kind"),
        ({"idle_seconds": 5}, "idle_seconds"),
        ({"where": {"colour": "red"}}, "where"),
        ({"where": {"status": "great"}}, "where"),
        ({"filters": {"status": "great"}}, "filters.status"),
    ],
)
async def test_a_rule_that_could_never_score_is_refused(jurat, terms, field):
    body = {"evaluator": await jurat.evaluator(COMPLETED), "sampling_rate": 1, **terms}
    response = await jurat.request("PUT", RULES, json=body)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (400, field)


async def test_rules_belong_to_a_project_and_take_the_configure_scope(jurat):
    rule, other = await set_rule(jurat, COMPLETED), await jurat.server.project()
    assert await other.items(RULES) == []
    assert (await other.request("DELETE", f"{RULES}/{rule['rule_id']}")).status_code == 404
    reader = await jurat.with_scopes("read")
    assert (await reader.request("DELETE", f"{RULES}/{rule['rule_id']}")).status_code == 403
    assert (
        await other.request("GET", f"/runs/{await jurat.ingest(support_run())}/explain")
    ).status_code == 404


async def test_each_rule_scores_exactly_the_runs_under_its_rate(jurat):
    before = await jurat.ingest(support_run())
    low, high = await set_rule(jurat, COMPLETED, 0.2), await set_rule(jurat, COMPLETED, 0.5)
    run_ids = await ingest_many(jurat, 30)
    for rule in (low, high):
        await drained(jurat, rule, seen=30)
        scored = await scored_refs(jurat, evaluator_id=rule["evaluator"]["evaluator_id"])
        assert scored == sorted(selected(run_ids, rule["sampling_rate"]))
    assert (await why(jurat, min(set(run_ids) - selected(run_ids, 0.5)), high))["state"] == "not_sampled"
    assert (await why(jurat, before, await set_rule(jurat, COMPLETED)))["state"] == "before_rule"


async def test_runs_over_the_tick_limit_wait_for_later_ticks(jurat):
    rule = await set_rule(jurat, COMPLETED, per_tick_limit=2)
    run_ids = await ingest_many(jurat, 7)
    await drained(jurat, rule, seen=7)
    found = await evaluations(jurat)
    assert sorted((e["subject_ref"], e["executions"]) for e in found) == [(r, 1) for r in sorted(run_ids)]
    starts = sorted(datetime.fromisoformat(e["created_at"]) for e in found)
    assert all(
        (third - first).total_seconds() >= 0.19 for first, third in zip(starts, starts[2:], strict=False)
    )


async def test_span_clocks_far_from_the_servers_hide_no_run(jurat):
    rule, run_ids = await set_rule(jurat, COMPLETED), []
    for start_ns in (200 * YEAR_NS, 1, 56 * YEAR_NS):
        run_ids.append(await jurat.ingest(trace(agent(chat()), start_ns=start_ns)))
        await drained(jurat, rule, seen=len(run_ids))
    assert await scored_refs(jurat) == sorted(run_ids)


async def test_nothing_is_judged_or_charged_until_a_late_root_has_arrived(judging, model):
    rule, run = await set_rule(judging, GROUNDED), support_run()
    await judging.ingest(run, run.spans[1:])
    await ticks_pass(judging, rule)
    found = await why(judging, run.run_id, rule)
    assert (found["state"], "root span has not arrived" in found["reason"]) == ("not_settled", True)
    assert (model.requests, (await judging.budget())["consumed_today"]) == ([], 0)
    await judging.ingest(run, run.spans[:1])
    await explained_as(judging, run.run_id, rule, "scored")


async def test_a_run_that_gains_its_first_step_late_is_sampled_then_and_only_once(jurat):
    rule, run = await set_rule(jurat, COMPLETED), trace(span("POST /chat", agent(chat())))
    await jurat.ingest(run, run.spans[:1])
    await drained(jurat, rule, seen=1)
    assert (await why(jurat, run.run_id, rule))["state"] == "not_an_agent_run"
    for count in (2, 3):
        await jurat.ingest(run, run.spans[:count])
        await drained(jurat, rule, seen=count)
    assert [(e["state"], e["executions"]) for e in await evaluations(jurat)] == [("scored", 1)]


async def test_a_filter_that_matches_nothing_is_reported_by_the_rule_and_the_run(jurat):
    rule = await set_rule(jurat, COMPLETED, filters={"status": "completed"}, where={"release": "v2"})
    assert rule["state"] in ("no_runs", "no_worker")
    run_id = await jurat.ingest(support_run(app__release="v1"))
    assert "release=v2" in (await rule_when(jurat, rule, state="no_match"))["reason"]
    found = await why(jurat, run_id, rule)
    assert (found["state"], "release=v2" in found["reason"], "status" in found["reason"]) == (
        "filtered",
        True,
        False,
    )
    matching = await jurat.ingest(support_run(app__release="v2"))
    assert (await drained(jurat, rule, seen=2))["state"] == "active"
    assert await scored_refs(jurat) == [matching]


async def test_a_rule_and_a_backfill_take_only_the_run_that_passes_all_four_filters(jurat):
    def run(service="shop", environment="production", name="support", error=None):
        resource = {"service.name": service, "deployment.environment.name": environment}
        return trace(agent(chat(), name=name, error=error), resource=resource)

    filters = {"service": "shop", "environment": "production", "agent_name": "support", "status": "completed"}
    rule = await set_rule(jurat, COMPLETED, filters=filters)
    for other in (run(service="crm"), run(environment="staging"), run(name="sales"), run(error="Crashed")):
        await jurat.ingest(other)
    wanted = await jurat.ingest(run())
    await drained(jurat, rule, seen=5)
    await backfill_when(jurat, await start_backfill(jurat, COMPLETED, filters=filters), state="completed")
    assert await scored_refs(jurat) == [wanted, wanted]


async def test_a_lone_provider_span_is_sampled_only_by_a_rule_that_opts_in(jurat):
    plain, keen = (
        await set_rule(jurat, COMPLETED),
        await set_rule(jurat, COMPLETED, include_provider_span_only=True),
    )
    run_id = await jurat.ingest(trace(chat(scope="com.anthropic.sdk.python")))
    await explained_as(jurat, run_id, keen, "scored")
    assert (await why(jurat, run_id, plain))["state"] == "provider_span_only"


@pytest.mark.parametrize("off", [{"enabled": False}, {"per_tick_limit": 0}, {"rate": 0}])
async def test_a_rule_that_is_off_scores_nothing_then_or_later(jurat, off):
    evaluator = await jurat.evaluator(COMPLETED)
    rule = await set_rule(jurat, evaluator, **off)
    missed = await jurat.ingest(support_run())
    assert (rule["state"], (await why(jurat, missed, rule))["state"]) == ("disabled", "disabled")
    await set_rule(jurat, evaluator)
    taken = await jurat.ingest(support_run())
    await drained(jurat, rule, seen=1)
    assert await scored_refs(jurat) == [taken]
    assert "was last enabled" in (await why(jurat, missed, rule))["reason"]


@pytest.mark.slow
async def test_an_unmeasured_run_is_retried_after_a_pause_and_when_it_grows(jurat):
    rule = await set_rule(jurat, {"measurement": "run.cost_nanos"})
    run = trace(agent(chat()))
    await jurat.ingest(run, run.spans[:1])
    await rule_when(
        jurat, rule, backlog=1, last_unscored={"missing": ["run.cost_nanos"], "state": "unmeasured"}
    )
    found = await explained_as(jurat, run.run_id, rule, "unmeasured")
    assert "run.cost_nanos" in found["reason"]

    async def retried():
        return (await evaluations(jurat))[0]["executions"] >= 2

    await until(retried)
    await jurat.ingest(run)
    await explained_as(jurat, run.run_id, rule, "scored")


async def test_a_withheld_run_costs_nothing_and_is_not_retried(judging, model):
    await judging.set_policy(model_transcript={"judge_transfer": "deny"})
    rule = await set_rule(judging, GROUNDED)
    run_id = await judging.ingest(support_run())
    assert "model_transcript" in (await drained(judging, rule, seen=1))["reason"]
    found = await why(judging, run_id, rule)
    assert (found["state"], found["evaluation"]["refusal"]["decided_by"]) == ("withheld", "policy")
    assert (model.requests, (await judging.budget())["consumed_today"]) == ([], 0)


async def test_an_automatic_check_needs_no_read_cell(judging):
    await judging.set_policy(model_transcript={"read": "deny"}, tool_arguments={"read": "deny"})
    rule = await set_rule(judging, GROUNDED)
    found = await explained_as(judging, await judging.ingest(support_run()), rule, "scored")
    assert found["evaluation"]["result"]["explanation"] is None


async def test_requests_that_race_a_tick_make_one_result_and_one_charge(judging, model):
    evaluator, answer = await judging.evaluator(GROUNDED), threading.Event()
    model.script = lambda call: replies.verdict({"grounded": 1}).when(answer)
    rule = await set_rule(judging, evaluator)
    run_id = await judging.ingest(support_run())
    headers = {"Prefer": "respond-async"}
    asked = await asyncio.gather(*(judging.evaluate(evaluator, run_id, headers=headers) for _ in range(20)))
    assert {response.status_code for response in asked} <= {202, 409}
    await rule_when(judging, rule, running=1)
    assert (await why(judging, run_id, rule))["state"] == "running"
    answer.set()
    await drained(judging, rule, seen=1)
    assert await scored_refs(judging) == [run_id]
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (1, 1)


async def test_marked_judge_calls_are_never_sampled(judging, model):
    rule = await set_rule(judging, GROUNDED, include_provider_span_only=True)
    by_attribute = await judging.ingest(support_run(jurat__evaluation_call=True))
    by_trace_id = await judging.ingest(trace(chat(answer="A verdict."), run_id=own_trace_id("evaluation-1")))
    await drained(judging, rule, seen=2)
    for run_id in (by_attribute, by_trace_id):
        assert (await why(judging, run_id, rule))["state"] == "evaluation_call"
    assert model.requests == []


@pytest.mark.slow
async def test_the_daily_cap_ends_a_loop_of_unmarked_judge_calls(judging, model):
    await judging.set_budget(3)
    rule = await set_rule(judging, GROUNDED)
    for exported in range(1, 5):
        run_id = await judging.ingest(support_run())
        await drained(judging, rule, seen=exported)
    assert (await why(judging, run_id, rule))["state"] == "over_budget"
    assert len(model.requests) == 3


async def test_an_idle_session_is_scored_once_by_the_hash_of_its_key(jurat):
    evaluator, keys = await jurat.evaluator(TURNS), [f"chat-{number}" for number in range(8)]
    rule = await set_rule(jurat, evaluator, 0.5, subject_kind=SESSION, idle_seconds=3600)
    run_ids = {key: await jurat.ingest(support_run(session__id=key)) for key in keys}
    chosen = sorted(selected(keys, 0.5))
    await rule_when(jurat, rule, runs_seen=8, backlog=len(chosen))
    assert (await why(jurat, run_ids[chosen[0]], rule))["state"] == "session_not_idle"
    assert (await why(jurat, await jurat.ingest(support_run()), rule))["state"] == "no_session"
    await jurat.ingest(support_run(session__id=chosen[0]))
    await rule_when(jurat, rule, runs_seen=10)
    assert await evaluations(jurat) == []
    await set_rule(jurat, evaluator, 0.5, subject_kind=SESSION, idle_seconds=0.3)
    await rule_when(jurat, rule, backlog=0, running=0)
    scores = {result["subject_ref"]: result["score"] for result in await jurat.items("/evaluation/results")}
    assert scores == {key: 2 if key == chosen[0] else 1 for key in chosen}
    assert 0 < len(chosen) < len(keys)


async def test_a_judge_rule_reads_an_idle_sessions_turns(judging, model):
    rubric = GROUNDED | {"evidence": ["session_transcript"]}
    rule = await set_rule(judging, rubric, subject_kind=SESSION, idle_seconds=0.2)
    await ingest_many(judging, 2, session__id="chat-1", answer="It left the depot today.")
    await drained(judging, rule, seen=2)
    assert await scored_refs(judging) == ["chat-1"]
    assert "It left the depot today." in model.requests[0].first_message


async def test_explain_says_that_a_score_is_stale_once_its_run_has_grown(jurat):
    rule, sent = await set_rule(jurat, COMPLETED), support_run()
    run_id = await jurat.ingest(sent, sent.spans[:2])
    assert (await explained_as(jurat, run_id, rule, "scored"))["reason"] == "Scored 1 (pass)."
    await jurat.ingest(sent)
    assert "so it is stale" in (await why(jurat, run_id, rule))["reason"]
