"""More work than the money, the provider or the slots allow."""

import asyncio
import threading
import time
from itertools import pairwise

import pytest

from engine.admission.tickets import Stage
from jurat import Client
from store.evaluations import unfinished
from tests.support.client import GATED, GROUNDED
from tests.support.problems import refused
from tests.support.sampling import (
    drained,
    evaluations,
    ingest_many,
    rule_when,
    scored_refs,
    set_rule,
    waiting,
    waits,
    why,
)
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

pytestmark = pytest.mark.slow

DOLLAR = 10**9
PASS = replies.verdict({"grounded": 1})
PROFILES = """
[models.slow]
model = "slow-judge"
free = true
base_url = "{url}"
api_key = "dummy"

[models.limited]
model = "limited-judge"
free = true
base_url = "{url}"
api_key = "dummy"
requests_per_minute = 240
max_concurrent_calls = 2
"""


async def test_a_rule_leaves_money_for_callers_and_says_that_it_waits(judging, model):
    await judging.set_budget(nanos=DOLLAR)
    release = threading.Event()
    model.script = lambda call: PASS if "asked-for" in call.text else PASS.when(release)
    asked_for = await judging.ingest(support_run(answer="asked-for"))
    small, large = [await judging.evaluator(GROUNDED, max_cost_nanos=n * DOLLAR // 10) for n in (4, 8)]
    rule = await set_rule(judging, await judging.evaluator(GROUNDED, max_cost_nanos=4 * DOLLAR // 10))
    run_ids = await ingest_many(judging, 4)
    await until(lambda: model.requests)
    await waiting(judging, "-", "money", "money", "money")
    await rule_when(judging, rule, state="waiting_for_money")
    assert sum(["waits for money" in (await why(judging, each, rule))["reason"] for each in run_ids]) == 3
    assert (await judging.result(small, asked_for))["score"] == 1

    # This one fits only once the rule's evaluation has ended, and then goes before the rule's next.
    caller = asyncio.create_task(judging.result(large, asked_for))
    await waiting(judging, "money", **large)
    release.set()
    await caller
    assert ["asked-for" in call.text for call in model.requests[:3]] == [False, True, True]
    await drained(judging, rule, seen=4)
    assert await scored_refs(judging, origin="sampling") == sorted(run_ids)
    assert (await judging.budget())["reserved_nanos"] == 0


async def test_those_that_wait_for_money_respect_a_hold(judging, model):
    await judging.set_budget(nanos=DOLLAR)
    fail = threading.Event()
    model.script = lambda call: replies.error(503, retry_after=3600).when(fail)
    rule = await set_rule(judging, GROUNDED | {"max_cost_nanos": 6 * DOLLAR // 10})
    run_ids = await ingest_many(judging, 4)
    await waiting(judging, "-", "money", "money", "money")
    fail.set()
    await rule_when(judging, rule, state="judge_unavailable", backlog=1, running=3)
    await judging.set_budget(nanos=100 * DOLLAR)
    await waiting(judging, "hold", "hold", "hold")
    assert len(model.requests) == 1
    model.script = lambda call: PASS
    await judging.post("/evaluation/resume")
    await drained(judging, rule, seen=4)
    assert "connection test" in model.requests[1].text
    assert await scored_refs(judging) == sorted(run_ids)


async def test_a_probe_that_hangs_costs_little_and_the_others_say_that_they_are_held(judging, model):
    await judging.set_budget(nanos=DOLLAR)
    fail = threading.Event()
    model.enqueue(replies.error(503, retry_after=3600).when(fail), replies.hang())
    rule = await set_rule(judging, GROUNDED | {"max_cost_nanos": 6 * DOLLAR // 10})
    await ingest_many(judging, 3)
    await waiting(judging, "-", "money", "money")
    fail.set()
    await rule_when(judging, rule, state="judge_unavailable")
    await judging.post("/evaluation/resume")
    await until(lambda: len(model.requests) == 2)
    assert "connection test" in model.requests[1].text
    said = await waits(judging)
    await judging.post("/evaluation/pause")
    assert (await judging.cli("evaluations", "cancel-all", "--all")).code == 0
    await waiting(judging)
    assert 0 < (await judging.budget())["cost_today_nanos"] < DOLLAR // 50
    assert said == ["-", "hold"]


async def test_a_429_uses_no_attempt_and_none_of_bulk_works_time(judging, model):
    judge = await judging.evaluator(GROUNDED, max_attempts=1)
    model.enqueue(*[replies.error(429)] * 3)
    result = await judging.result(judge, await judging.ingest(support_run()))
    assert result["provenance"]["attempts"] == 4

    model.reset()
    model.enqueue(replies.error(429, retry_after=3), replies.error(429))
    rule = await set_rule(judging, judge)
    await judging.ingest(support_run())
    await drained(judging, rule, seen=1)
    [evaluation] = await evaluations(judging, origin="sampling")
    assert (evaluation["state"], evaluation["executions"]) == ("scored", 1)
    assert model.requests[1].received_at - model.requests[0].received_at >= 3
    history = await judging.get(f"/evaluation/evaluations/{evaluation['evaluation_id']}/history")
    entries = history["executions"][0]["entries"]
    throttled = [(a, b) for a, b in pairwise(entries) if b["detail"] == "the provider asked for fewer calls"]
    assert [a["seconds_left"] - b["seconds_left"] for a, b in throttled] == [0, 0]
    assert not any("Back off" in entry["summary"] for entry in entries)


async def test_a_burst_leaves_slots_for_others_and_a_full_queue_is_refused(deploy, model):
    config = PROFILES.format(url=model.url)
    server = await deploy(config=config, max_concurrent_model_calls=5, max_queue_depth=7)
    busy, other = [await (await server.project()).allow_judging() for _ in range(2)]
    gates = []

    def script(call):
        if call.body["model"] != "slow-judge":
            return PASS
        gates.append(threading.Event())
        return PASS.when(gates[-1])

    model.script = script
    model.enqueue(replies.tool_use(("test__gated", {"query": "resumed"})))
    await busy.start(GATED | {"model_profile": "slow"}, await busy.ingest(support_run()))
    [approval] = await busy.pending_approvals()
    slow, run_ids = await busy.evaluator(GROUNDED, model_profile="slow"), await ingest_many(busy, 7)
    started = [await busy.start(slow, run_id) for run_id in run_ids[:6]]
    caller = asyncio.create_task(busy.result(slow, await busy.ingest(support_run(answer="waited-for"))))
    await waiting(busy, *"----", *["capacity"] * 3)
    await until(lambda: len(gates) == 4)
    assert "Queued for capacity" in " ".join((await busy.cli("explain", run_ids[5])).out.split())
    response = await busy.evaluate(slow, run_ids[6])
    refused(response, 429, "queue_full", "JURAT_MAX_QUEUE_DEPTH")
    assert response.headers["Retry-After"] == "5"
    client, statuses = Client(server.url, busy.key), []
    client.api._http.event_hooks["response"].append(lambda answer: statuses.append(answer.status_code))
    patient = asyncio.create_task(asyncio.to_thread(client.evaluate, f"{slow['evaluator_id']}@1", run_ids[6]))
    await until(lambda: 429 in statuses)
    assert (await other.result(GROUNDED, await other.ingest(support_run())))["score"] == 1

    await busy.decide(approval)
    await waiting(busy, *"----", *["capacity"] * 4)
    await busy.request("POST", f"/evaluation/evaluations/{started[5]}/cancel")
    assert (await busy.ended(started[5]))["state"] == "cancelled"
    for freed, words in enumerate(("resumed", "waited-for")):
        gates[freed].set()
        await until(lambda freed=freed: len(gates) == 5 + freed)
        assert words in str(model.requests[-1].body)
    model.script = lambda call: PASS
    for gate in gates:
        gate.set()
    assert ((await caller)["score"], (await patient).state) == (1, "scored")
    client.close()
    await waiting(busy)


async def test_asking_for_a_run_that_a_rule_has_queued_moves_it_ahead(deploy, model):
    server = await deploy(config=PROFILES.format(url=model.url).replace("calls = 2", "calls = 1"))
    jurat, release = await (await server.project()).allow_judging(), threading.Event()
    model.script = lambda call: PASS.when(release)
    judge = await jurat.evaluator(GROUNDED, model_profile="limited")
    rule = await set_rule(jurat, judge)
    await ingest_many(jurat, 3)
    await rule_when(jurat, rule, running=3)
    await until(lambda: model.requests)
    last = await jurat.ingest(support_run(answer="asked-for"))

    async def three_are_queued():
        return [wait == "-" for wait in await waits(jurat)] == [True] + [False] * 3

    await until(three_are_queued)
    async with server.db.read() as conn:
        assert (await unfinished.read(conn)).tickets[Stage.QUEUED][0] == 3
    refused(await jurat.evaluate(judge, last), 409, "already_running")
    release.set()
    await drained(jurat, rule, seen=4)
    assert ["asked-for" in call.text for call in model.requests] == [False, True, False, False]


async def test_two_workers_keep_to_a_profiles_limits_together(deploy, model):
    server = await deploy("dev", "worker", config=PROFILES.format(url=model.url))
    jurat, release = await (await server.project()).allow_judging(), threading.Event()
    model.script = lambda call: PASS.when(release)
    rule = await set_rule(jurat, GROUNDED | {"model_profile": "limited"})
    await ingest_many(jurat, 8)
    await until(lambda: len(model.requests) == 2)

    async def six_are_queued():
        return [wait == "-" for wait in await waits(jurat)] == [True] * 2 + [False] * 6

    await until(six_are_queued)
    released_at = time.monotonic()
    release.set()
    await drained(jurat, rule, seen=8)
    assert (len(model.requests), model.peak_concurrency) == (8, 2)
    assert model.requests[-1].received_at - released_at >= 5 * 60 / 240
