import asyncio
import threading
from collections import Counter

import pytest

from tests.support.client import COMPLETED, GROUNDED
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

BUDGET = "/evaluation/budget"
DOLLAR = 10**9


@pytest.mark.slow
async def test_with_a_cap_of_5_exactly_5_of_50_reach_the_model(judging, model):
    await judging.set_budget(5)
    evaluator = await judging.evaluator(GROUNDED)
    runs = [await judging.ingest(support_run()) for _ in range(50)]

    async def status(run_id):
        """An overloaded machine may answer that the client should retry, which must not pass the cap."""
        while (code := (await judging.evaluate(evaluator, run_id)).status_code) in (503, 504):
            pass
        return code

    assert Counter(await asyncio.gather(*map(status, runs))) == {200: 5, 429: 45}
    assert len(model.requests) == len(await judging.items("/evaluation/results")) == 5
    assert (await judging.budget())["consumed_today"] == 5


async def test_twenty_requests_for_one_subject_give_one_result_and_one_charge(judging, model):
    evaluator, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    responses = await asyncio.gather(*(judging.evaluate(evaluator, run_id) for _ in range(20)))
    answers = Counter((each.status_code, each.json().get("already_evaluated")) for each in responses)
    assert (answers[200, False], answers[200, True] + answers[409, None]) == (1, 19)
    assert len(model.requests) == len(await judging.items("/evaluation/evaluations")) == 1
    assert (await judging.budget())["consumed_today"] == 1


async def test_with_no_budget_no_judge_runs_and_waiting_is_not_advised(jurat, model):
    await jurat.set_policy()
    response = await jurat.evaluate(GROUNDED, await jurat.ingest(support_run()))
    problem = refused(response, 429, "over_budget", "jurat budget set")
    assert "Retry-After" not in response.headers
    assert (await jurat.evaluation(problem["evaluation_id"]))["state"] == "over_budget"
    assert (model.requests, (await jurat.budget())["daily_paid_evaluation_cap"]) == ([], None)


async def test_a_spent_budget_stops_only_judges_and_only_until_it_is_raised(judging):
    await judging.set_budget(1)
    run_id, judge = await judging.ingest(support_run()), await judging.evaluator(GROUNDED)
    await judging.result(GROUNDED, run_id)
    response = await judging.evaluate(judge, run_id)
    assert refused(response, 429, "over_budget")["limit"] == "daily_paid_evaluation_cap"
    assert 0 < int(response.headers["Retry-After"]) <= 86_400
    for free in (COMPLETED, {"reference": ["CANONICAL_OPERATION_CHAT"]}):
        assert (await judging.result(free, run_id))["score"] == 1
    await judging.set_budget(2)
    await judging.result(judge, run_id)
    assert (await judging.budget())["consumed_today"] == 2


async def test_money_is_reserved_at_the_judges_cap_and_settled_at_its_cost(judging, model):
    await judging.set_budget(nanos=DOLLAR * 3 // 2)
    model.enqueue(replies.verdict({"grounded": 1}).when(release := threading.Event()))
    judge = await judging.evaluator(GROUNDED, max_cost_nanos=DOLLAR)
    first, second = [await judging.ingest(support_run()) for _ in range(2)]
    running = await judging.start(judge, first)
    await until(lambda: model.requests)
    assert (await judging.budget())["reserved_nanos"] == DOLLAR
    assert refused(await judging.evaluate(judge, second), 429, "over_budget")["limit"] == "money_reserved"
    release.set()
    results = [(await judging.ended(running))["result"], await judging.result(judge, second)]
    budget = await judging.budget()
    assert (budget["consumed_today"], budget["reserved_nanos"]) == (2, 0)
    assert budget["cost_today_nanos"] == sum(result["provenance"]["cost_nanos"] for result in results)
    await judging.set_budget(nanos=DOLLAR)
    response = await judging.evaluate(judge, await judging.ingest(support_run()))
    assert refused(response, 429, "over_budget")["limit"] == "daily_cost_cap_nanos"


async def test_a_fourth_execution_takes_a_new_charge(judging, model):
    await judging.set_budget(1)
    model.script = lambda _: replies.error(401)
    judge, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    assert [(await judging.evaluate(judge, run_id)).status_code for _ in range(4)] == [400, 400, 400, 429]
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (3, 1)


async def test_an_organisations_projects_share_the_budget_that_its_first_sets(judging):
    await judging.set_budget(1)
    sibling, stranger = await judging.server.project(judging.project.name), await judging.server.project()
    response = await sibling.request("PUT", BUDGET, json={"daily_paid_evaluation_cap": 9})
    refused(response, 403, "not_first_project")
    await sibling.set_policy()
    await sibling.result(GROUNDED, await sibling.ingest(support_run()))
    refused(await judging.evaluate(GROUNDED, await judging.ingest(support_run())), 429, "over_budget")
    theirs, ours = await sibling.budget(), await judging.budget()
    assert [each.pop("project")["consumed_today"] for each in (theirs, ours)] == [1, 0]
    assert theirs == ours
    assert (await stranger.budget()).items() >= {
        "daily_paid_evaluation_cap": None,
        "consumed_today": 0,
    }.items()


@pytest.mark.parametrize("cap", [None, -1, 1.5, True, "many", 10**30])
async def test_a_cap_that_is_no_count_is_refused(jurat, cap):
    response = await jurat.request("PUT", BUDGET, json={"daily_paid_evaluation_cap": cap})
    refused(response, 400, "invalid_request", "daily_paid_evaluation_cap")
