from datetime import datetime, timedelta

import pytest

from tests.support.client import COMPLETED, GROUNDED, REFUND_WITHIN_TOTAL, STEP
from tests.support.problems import refused
from tests.support.sampling import (
    RULES,
    backfill_when,
    evaluations,
    explained_as,
    rule_when,
    scored_refs,
    set_rule,
    start_backfill,
    ticks_pass,
    why,
)
from tests.support.spans import agent, refund_run, support_run, tool, trace
from tests.support.waiting import until


def seconds_between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


async def test_a_rule_and_a_backfill_select_by_a_tool_that_was_called(jurat):
    rule = await set_rule(jurat, COMPLETED, filters={"tool_name": "refund"})
    refund, other = await jurat.ingest(refund_run(1)), await jurat.ingest(support_run())
    await explained_as(jurat, refund, rule, "scored")
    assert "tool_name=refund" in (await explained_as(jurat, other, rule, "filtered"))["reason"]
    backfill = await start_backfill(jurat, COMPLETED, filters={"tool_name": "refund"})
    assert (await backfill_when(jurat, backfill, state="completed"))["counts"] == {"scored": 1}


@pytest.mark.slow
async def test_every_thumbs_down_is_judged_whenever_it_arrives(judging, model):
    old, liked, early = (
        await judging.ingest(support_run()),
        await judging.ingest(support_run()),
        support_run(),
    )
    rule = await set_rule(judging, GROUNDED, where={"score:thumbs": False})
    assert "arrives later" in (await explained_as(judging, old, rule, "filtered"))["reason"]
    await judging.score(early.run_id, "thumbs", False)
    await judging.score(liked, "thumbs", True)
    await ticks_pass(judging, rule, 2)
    await judging.ingest(early)
    for _ in range(2):
        await judging.score(old, "thumbs", False)
    for run_id in (old, early.run_id):
        await explained_as(judging, run_id, rule, "scored")
    assert (len(model.requests), (await why(judging, liked, rule))["state"]) == (2, "filtered")


@pytest.mark.slow
async def test_the_costly_judge_runs_where_the_cheap_check_failed_but_not_on_a_backfilled_past(
    judging, model
):
    past, cheap = await judging.ingest(refund_run(425)), await judging.evaluator(REFUND_WITHIN_TOTAL, "cheap")
    costly = await set_rule(judging, GROUNDED, where={"result:cheap": "fail"})
    await backfill_when(judging, await start_backfill(judging, cheap), state="completed")
    first = await set_rule(judging, cheap)
    good, bad = await judging.ingest(refund_run(1)), await judging.ingest(refund_run(425))
    await explained_as(judging, good, first, "scored")
    await explained_as(judging, bad, costly, "scored")
    await explained_as(judging, past, costly, "before_rule")
    assert len(model.requests) == 1


async def test_cycles_and_conditions_that_could_never_hold_are_refused(jurat):
    a, b, c = [await jurat.evaluator(COMPLETED, name) for name in "abc"]
    await set_rule(jurat, b, where={"result:a": "fail"})
    await set_rule(jurat, c, where={"result:b": "fail"})
    for where, said in (
        ({"result:c": "pass"}, "cycle"),
        ({"result:a": "fail"}, "a selects by a"),
        ({"result:gone": "fail"}, "no evaluator gone"),
        ({"result:b": "failed"}, "pass or fail"),
        ({"result:b@1": "fail"}, "no version"),
        ({"score:stars": "<low"}, "no value"),
    ):
        response = await jurat.request(
            "PUT", RULES, json={"evaluator": a, "sampling_rate": 1, "where": where}
        )
        refused(response, 400, "invalid_request", said)
    assert len(await jurat.items(RULES)) == 2
    files = {f"{x}.yaml": {"evaluator_id": x, "kind": "deterministic", "config": COMPLETED} for x in "ab"}
    files["rule.yaml"] = {"evaluator": "a", "sampling_rate": 1, "where": {"result:b": "fail"}}
    refused(
        await jurat.request("POST", "/configuration/apply", json={"files": files}),
        400,
        "invalid_request",
        "cycle",
    )
    await jurat.post("/configuration/apply", {"files": files, "prune": True})


@pytest.mark.slow
async def test_a_rule_scores_every_call_of_one_tool(judging):
    small = await judging.evaluator({"expression": "call.arguments.amount <= 100"}, "small")
    assert (
        await judging.cli("rules", "set", "small@1", "--rate", "1", "--steps", "--tool", "refund")
    ).code == 0
    [rule] = await judging.items(RULES)
    refunds = [tool("refund", arguments={"amount": amount}) for amount in (5, 500)]
    run_id = await judging.ingest(trace(agent(tool("lookup_order"), *refunds)))
    await rule_when(judging, rule, runs_selected=1, backlog=0, running=0)
    await until(lambda: scored_refs(judging, label="fail"))
    explained = (await judging.get(f"/runs/{run_id}/explain"))["rules"]
    assert [(each["subject_ref"][-1], each["evaluation"]["result"]["label"]) for each in explained] == [
        ("3", "pass"),
        ("4", "fail"),
    ]
    assert (await why(judging, await judging.ingest(support_run()), rule))["state"] == "filtered"
    body = {
        "evaluator": await judging.evaluator(REFUND_WITHIN_TOTAL),
        "sampling_rate": 1,
        "subject_kind": STEP,
    }
    refused(await judging.request("PUT", RULES, json=body), 400, "invalid_request", "`call`")
    assert small["evaluator_id"] in (await judging.cli("explain", run_id)).out


async def test_a_rules_delay_holds_nothing_and_an_earlier_result_does_not_stand_in(judging, model):
    judge = await judging.evaluator(GROUNDED)
    rule, run_id = await set_rule(judging, judge, delay="3d"), await judging.ingest(support_run())
    waiting, run = await explained_as(judging, run_id, rule, "delayed"), await judging.get(f"/runs/{run_id}")
    assert seconds_between(run["received_at"], waiting["due_at"]) == timedelta(days=3).total_seconds()
    assert await evaluations(judging) == []
    early = await judging.result(judge, run_id)
    assert (await why(judging, run_id, rule))["state"] == "delayed"

    shorter = seconds_between(run["received_at"], early["created_at"]) + 0.5
    await set_rule(judging, judge, delay=f"{shorter:.3f}s")
    late = (await explained_as(judging, run_id, rule, "scored"))["evaluation"]["result"]
    assert seconds_between(run["received_at"], late["created_at"]) >= shorter
    assert [each["superseded"] for each in await judging.items("/evaluation/results")] == [False, True]


async def test_a_request_with_a_delay_waits_uncharged_and_can_be_cancelled(judging, model):
    judge, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    answers = [(await judging.evaluate(judge, run_id, delay="3d")) for _ in range(2)]
    assert [each.status_code for each in answers] == [202, 202] and answers[0].json() == answers[1].json()
    [shown] = (await judging.get(f"/runs/{run_id}/explain"))["other_evaluations"]
    assert (shown["state"], shown["due_at"]) == ("scheduled", answers[0].json()["due_at"])
    refused(await judging.evaluate(judge, run_id, delay="1d"), 409, "already_running")
    await judging.evaluate(free := await judging.evaluator(COMPLETED), run_id, delay="3d")
    for version in (judge, free):
        backfill = await start_backfill(judging, version)
        assert (await backfill_when(judging, backfill, state="completed"))["counts"] == {"scheduled": 1}
    assert (model.requests, (await judging.budget())["consumed_today"]) == ([], 0)
    await judging.post(f"/evaluation/evaluations/{shown['evaluation_id']}/cancel")
    assert (await judging.ended(shown["evaluation_id"]))["state"] == "cancelled"

    ended = await judging.ended(await judging.start(judge, run_id, delay="0.5s"))
    assert ended["state"] == "scored" and seconds_between(ended["due_at"], ended["started_at"]) >= 0
    assert (await judging.evaluate(judge, run_id, delay="3d")).json()["state"] == "scheduled"
    history = await judging.get(f"/evaluation/evaluations/{ended['evaluation_id']}/history")
    assert "End the delay" in str(history)


@pytest.mark.slow
async def test_a_rule_keeps_a_run_that_a_delayed_request_holds(jurat):
    version, run_id = await jurat.evaluator(COMPLETED), await jurat.ingest(support_run())
    rule, waiting = (
        await set_rule(jurat, version, where={"score:thumbs": False}),
        await jurat.start(version, run_id, delay="3d"),
    )
    await jurat.score(run_id, "thumbs", False)
    await rule_when(jurat, rule, backlog=1)
    await ticks_pass(jurat, rule, 2)
    await jurat.post(f"/evaluation/evaluations/{waiting}/cancel")
    await explained_as(jurat, run_id, rule, "scored")


@pytest.mark.slow
async def test_only_the_runs_own_current_score_selects_it(jurat):
    rule, sent = await set_rule(jurat, COMPLETED, where={"score:thumbs": False}), support_run()
    await jurat.score(sent.run_id, "thumbs", False)
    await jurat.score(sent.run_id, "thumbs", True, id="second")
    await jurat.score(sent.run_id, "thumbs", False, span_id="0" * 15 + "1")
    await explained_as(jurat, await jurat.ingest(sent), rule, "filtered")
    await ticks_pass(jurat, rule, 2)
    await jurat.request("DELETE", "/scores/second")
    await explained_as(jurat, sent.run_id, rule, "scored")
    await jurat.evaluator({"expression": "step.duration_ms < 5"}, "of_steps")
    for where, said in (("score:thumbs!=true", "`!=`"), ("result:of_steps=fail", "whole runs")):
        refused(await jurat.request("GET", "/runs", params={"where": where}), 400, "invalid_request", said)


async def test_a_rule_with_a_delay_scores_a_run_once_however_it_grows(jurat):
    rule, sent = await set_rule(jurat, COMPLETED, delay="0.1s"), support_run()
    await jurat.ingest(sent, sent.spans[:-1])
    await explained_as(jurat, sent.run_id, rule, "scored")
    await jurat.ingest(sent)
    await rule_when(jurat, rule, runs_selected=2, backlog=0, running=0)
    assert len(await evaluations(jurat)) == 1
