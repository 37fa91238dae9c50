"""Requests that the provider refuses or never answers: for the account, one version, or one subject."""

import pytest

from tests.support.client import GROUNDED
from tests.support.sampling import (
    backfill_when,
    drained,
    evaluations,
    ingest_many,
    rule_when,
    scored_refs,
    set_rule,
    start_backfill,
)
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

PASS = replies.verdict({"grounded": 1})
PRIVATE = "private-words"
REJECTED = replies.error(400, PRIVATE)


async def failed_checks(jurat, **asked):
    report = await jurat.post("/checkup", {"wait_seconds": 60, **asked})
    return {check["name"]: check for check in report["checks"] if check["status"] == "failed"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("You have reached your specified workspace API usage limits.", "spend limit"),
        ("Your credit balance is too low to access the Anthropic API.", "credit balance"),
    ],
)
async def test_an_account_that_cannot_pay_holds_its_runs_and_says_why(judging, model, message, cause):
    model.script = lambda call: replies.error(400, f"{message} {PRIVATE}")
    rule = await set_rule(judging, GROUNDED)
    run_id = await judging.ingest(support_run())
    assert cause in (await rule_when(judging, rule, state="judge_unavailable"))["reason"]
    await until(lambda: len(model.requests) > 3)
    await judging.post("/evaluation/pause")
    await rule_when(judging, rule, backlog=1, running=0)
    assert (await judging.budget())["consumed_today"] == 0
    assert cause in (await failed_checks(judging))["credentials"]["remedy"]
    assert cause in (await failed_checks(judging, call_model=True))["judge"]["remedy"]
    assert PRIVATE not in judging.server.logs()
    model.script = lambda call: PASS
    await judging.post("/evaluation/resume")
    await drained(judging, rule, seen=1)
    assert await scored_refs(judging) == [run_id]


@pytest.mark.slow
async def test_rejections_across_subjects_hold_that_version_alone_and_lose_no_run(judging, model):
    model.script = lambda call: REJECTED if call.body["max_tokens"] == 777 else PASS
    broken = await judging.evaluator(GROUNDED | {"max_output_tokens": 777}, "broken")
    held, sound = await set_rule(judging, broken), await set_rule(judging, GROUNDED)
    run_ids = await ingest_many(judging, 2)
    assert "several subjects" in (await rule_when(judging, held, state="judge_unavailable"))["reason"]
    assert (await drained(judging, sound, seen=2))["state"] == "active"

    async def tried_more_often_than_a_run_may_be():
        return any(each["executions"] > 3 for each in await evaluations(judging, **broken))

    await until(tried_more_often_than_a_run_may_be)
    assert "broken@1" in (await failed_checks(judging, call_model=True))["bulk judging"]["detail"]
    model.script = lambda call: PASS
    await judging.post("/evaluation/resume")
    assert (await drained(judging, held, seen=2))["state"] == "active"
    assert await scored_refs(judging, **broken) == sorted(run_ids)
    assert (await judging.budget())["consumed_today"] == 4


@pytest.mark.slow
async def test_a_subject_that_alone_is_rejected_is_given_up_and_holds_nothing(judging, model):
    model.script = lambda call: REJECTED
    await judging.ingest(support_run())
    backfill = await start_backfill(judging, GROUNDED)
    assert (await backfill_when(judging, backfill, state="completed"))["counts"] == {"failed": 1}
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (3, 0)


@pytest.mark.slow
async def test_subjects_that_are_rejected_while_another_is_answered_are_given_up(judging, model):
    model.script = lambda call: REJECTED
    evaluator = await judging.evaluator(GROUNDED)
    rule = await set_rule(judging, evaluator)
    await ingest_many(judging, 2)
    await rule_when(judging, rule, state="judge_unavailable")
    model.script = lambda call: PASS if "sound-subject" in call.text else REJECTED
    sound = await judging.ingest(support_run(answer="sound-subject"))
    assert (await drained(judging, rule, seen=3))["state"] == "active"
    assert await scored_refs(judging) == [sound]


@pytest.mark.slow
async def test_a_lone_run_that_the_provider_never_answers_is_given_up(judging, model):
    model.script = lambda call: replies.drop() if "poison" in call.text else PASS
    await judging.ingest(support_run(answer="poison"))
    backfill = await start_backfill(judging, GROUNDED | {"max_attempts": 1})
    assert (await backfill_when(judging, backfill, state="completed"))["counts"] == {"failed": 1}
    assert sum("poison" in call.text for call in model.requests) <= 6
    [evaluation] = await evaluations(judging)
    assert evaluation["error_type"] == "provider_failed_on_subject"
