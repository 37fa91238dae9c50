import threading

import pytest

from engine.evaluations.identity import Origin
from engine.evaluations.subjects import SubjectKind
from services.sampling.dispatcher import Dispatcher
from store.evaluators.evaluators import Versions
from store.sampling import backlog, rules
from tests.support.client import COMPLETED, GATED, GROUNDED
from tests.support.sampling import (
    drained,
    evaluations,
    explained_as,
    ingest_many,
    rule_when,
    scored_refs,
    selected,
    set_rule,
    ticks_pass,
    why,
)
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

pytestmark = pytest.mark.slow

CANCEL = "/evaluation/evaluations/cancel"
PASS = replies.verdict({"grounded": 1})


async def test_a_pause_stops_only_bulk_judging_and_resuming_works_off_the_backlog(judging, model):
    evaluator = await judging.evaluator(GROUNDED)
    judge, free = await set_rule(judging, evaluator), await set_rule(judging, COMPLETED)
    assert (await judging.post("/evaluation/pause"))["paused_by"] == "test"
    run_ids = await ingest_many(judging, 3)
    await drained(judging, free, seen=3)
    await rule_when(judging, judge, state="paused", backlog=3)
    assert ((await why(judging, run_ids[0], judge))["state"], model.requests) == ("paused", [])
    await judging.result(evaluator, run_ids[0])
    await judging.post("/evaluation/resume")
    await drained(judging, judge, seen=3)
    assert await scored_refs(judging, **evaluator) == sorted(run_ids)
    assert len(model.requests) == 3


async def test_resuming_can_skip_the_backlog(judging):
    rule = await set_rule(judging, GROUNDED)
    await judging.post("/evaluation/pause")
    skipped = await ingest_many(judging, 2)
    await rule_when(judging, rule, backlog=2)
    assert (await judging.post("/evaluation/resume", {"skip_backlog": True}))["skipped"] == 2
    later = await judging.ingest(support_run())
    await drained(judging, rule, seen=3)
    assert await scored_refs(judging) == [later]
    assert (await why(judging, skipped[0], rule))["state"] == "skipped"


async def test_lowering_the_rate_also_caps_the_backlog(judging):
    evaluator = await judging.evaluator(GROUNDED)
    rule = await set_rule(judging, evaluator)
    await judging.post("/evaluation/pause")
    run_ids = await ingest_many(judging, 20)
    await rule_when(judging, rule, backlog=20)
    await set_rule(judging, evaluator, 0.15)
    await judging.post("/evaluation/resume")
    await rule_when(judging, rule, backlog=0, running=0)
    assert await scored_refs(judging) == sorted(selected(run_ids, 0.15))


async def test_a_rule_starts_nothing_while_its_limit_of_approvals_is_pending(judging, model):
    model.enqueue(replies.tool_use(("test__gated", {"query": "A-1042"})))
    rule = await set_rule(judging, GATED, max_awaiting_approval=1)
    first = await judging.ingest(support_run())
    [approval] = await judging.pending_approvals()
    second = await judging.ingest(support_run())
    await rule_when(judging, rule, state="approval_limit", backlog=1, awaiting_approval=1)
    await ticks_pass(judging, rule)
    states = [(await why(judging, run_id, rule))["state"] for run_id in (first, second)]
    assert states == ["awaiting_approval", "approval_limit"]
    await judging.decide(approval, "reject")
    await explained_as(judging, second, rule, "scored")


async def test_cancelling_in_bulk_ends_only_what_matches_and_is_not_retried(judging, model):
    model.enqueue(replies.tool_use(("test__gated", {"query": "A-1042"})))
    answer = threading.Event()
    model.script = lambda call: PASS.when(answer)
    rule = await set_rule(judging, GATED)
    run_ids = await ingest_many(judging, 2)
    await judging.pending_approvals()
    asked = await judging.start(GROUNDED, run_ids[0])
    assert (await judging.request("POST", CANCEL, json={})).status_code == 400
    assert await judging.post(CANCEL, {"origin": "sampling"}) == {"cancelled": 2}
    assert await judging.items("/evaluation/approvals", state="pending") == []
    await rule_when(judging, rule, backlog=0, running=0, awaiting_approval=0)
    assert [(await why(judging, run_id, rule))["state"] for run_id in run_ids] == ["cancelled"] * 2
    answer.set()
    assert (await judging.ended(asked))["state"] == "scored"


async def test_runs_that_the_budget_refused_are_scored_once_it_has_room(judging):
    await judging.set_budget(2)
    rule = await set_rule(judging, GROUNDED)
    run_ids = await ingest_many(judging, 4)
    await rule_when(judging, rule, state="over_budget", over_budget=2, running=0)
    await ticks_pass(judging, rule)
    assert [e["executions"] for e in await evaluations(judging, state="over_budget")] == [1, 1]
    await judging.set_budget(4)
    await rule_when(judging, rule, over_budget=0, running=0)
    assert await scored_refs(judging) == sorted(run_ids)


async def test_refused_credentials_hold_the_rule_spend_nothing_and_name_the_repair(judging, model):
    model.script = lambda call: replies.error(401)
    rule = await set_rule(judging, GROUNDED)
    run_ids = await ingest_many(judging, 1)
    assert "ANTHROPIC_API_KEY" in (await rule_when(judging, rule, state="judge_unavailable"))["reason"]
    model.script = lambda call: replies.error(401).after(0.1)
    run_ids += await ingest_many(judging, 5)
    await until(lambda: len(model.requests) >= 5)
    assert model.peak_concurrency == 1
    assert (await judging.budget())["consumed_today"] <= 1
    model.script = lambda call: PASS
    assert (await drained(judging, rule, seen=6))["state"] == "active"
    assert await scored_refs(judging) == sorted(run_ids)
    assert (await judging.budget())["consumed_today"] == 6


async def test_a_long_outage_uses_up_neither_the_budget_nor_the_retries(judging, model):
    await judging.set_budget(1)
    model.script = lambda call: replies.error(503)
    rule = await set_rule(judging, GROUNDED | {"max_attempts": 1})
    run_id = await judging.ingest(support_run())
    await until(lambda: len(model.requests) > 4)
    model.script = lambda call: PASS
    assert (await explained_as(judging, run_id, rule, "scored"))["evaluation"]["executions"] > 4
    assert (await judging.budget())["consumed_today"] == 1


async def test_a_retry_after_that_outlasts_the_evaluation_holds_the_rule_as_long(judging, model):
    model.enqueue(replies.error(429, retry_after=3600))
    rule = await set_rule(judging, GROUNDED)
    await judging.ingest(support_run())
    await rule_when(judging, rule, state="judge_unavailable", backlog=1)
    await ticks_pass(judging, rule, 4)
    assert len(model.requests) == 1
    await judging.post("/evaluation/resume")
    await drained(judging, rule, seen=1)
    assert len(await scored_refs(judging)) == 1


async def test_a_tick_that_dies_after_its_commit_and_is_repeated_makes_one_result_and_charge(judging, model):
    rule, db = await set_rule(judging, GROUNDED), judging.server.db
    await judging.post("/evaluation/pause")
    run_id = await judging.ingest(support_run())
    await rule_when(judging, rule, backlog=1)
    version = await Versions(db).get(judging.project.project_id, rule["evaluator"]["evaluator_id"], 1)
    async with db.read() as conn:
        due = await backlog.due(conn, rule["rule_id"], 10)
    never_launched = Dispatcher(None, rule["rule_id"], version, SubjectKind.RUN, Origin.SAMPLING)
    for _ in range(2):
        async with db.write() as conn:
            await rules.lock(conn, judging.project.project_id)
            await never_launched.claim(conn, due, 10)
    await drained(judging, rule, seen=1)
    assert await scored_refs(judging) == [run_id]
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (1, 1)
