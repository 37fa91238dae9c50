import pytest
import sqlalchemy as sa

from tests.support.client import GROUNDED
from tests.support.problems import refused
from tests.support.spans import ANSWER, QUESTION, agent, chat, support_run, trace

NO_TRANSFER, NO_READ = {"judge_transfer": "deny"}, {"read": "deny"}
DENIED = NO_TRANSFER | NO_READ
EVERYTHING = GROUNDED | {"evidence": ["run_summary", "model_transcript", "tool_calls"]}
TOOL_RESULT = "Parcel 77 left the depot"


async def assert_withheld(jurat, model, kind, decided_by):
    response = await jurat.evaluate(EVERYTHING, await jurat.ingest(support_run()))
    problem = refused(response, 403, "content_withheld", kind, "judge_transfer", "jurat policy set")
    assert "A-1042" not in response.text
    evaluation = await jurat.evaluation(problem["evaluation_id"])
    assert (evaluation["state"], evaluation["result"], evaluation["executions"]) == ("withheld", None, 1)
    assert evaluation["refusal"] == {"kind": kind, "boundary": "judge_transfer", "decided_by": decided_by}
    assert (model.requests, (await jurat.budget())["consumed_today"]) == ([], 0)


@pytest.mark.parametrize("kind", ["model_transcript", "tool_arguments"])
async def test_one_denied_kind_refuses_the_whole_evaluation_whatever_may_be_read(judging, model, kind):
    await judging.set_policy(**{kind: NO_TRANSFER})
    await assert_withheld(judging, model, kind, "policy")


async def test_no_policy_refuses_before_the_budget_is_asked(jurat, model):
    await assert_withheld(jurat, model, "model_transcript", "no_policy")


@pytest.mark.parametrize("stored", ["{", '{"model_transcript": {"judge_transfer": "sometimes"}}'])
async def test_an_unreadable_policy_refuses_until_it_is_set_again(judging, model, stored):
    async with judging.server.db.write() as conn:
        damage = sa.text("UPDATE content_policies SET grid = :grid WHERE project_id = :project")
        await conn.execute(damage, {"grid": stored, "project": judging.project.project_id})
    await assert_withheld(judging, model, "model_transcript", "policy_unreadable")
    assert await judging.get("/content-policy") == {"model_transcript": DENIED, "tool_arguments": DENIED}


async def test_an_absent_cell_denies_and_an_unknown_one_is_refused(judging):
    await judging.put("/content-policy", {"model_transcript": {"read": "allow"}})
    for grid in (
        {"prompts": {}},
        {"tool_arguments": {"export": "allow"}},
        {"tool_arguments": {"read": True}},
    ):
        refused(await judging.request("PUT", "/content-policy", json=grid), 400, "invalid_request", *grid)
    expected = {"model_transcript": DENIED | {"read": "allow"}, "tool_arguments": DENIED}
    assert await judging.get("/content-policy") == expected


async def test_asking_again_puts_the_question_to_the_policy_again(judging):
    await judging.set_policy(model_transcript=NO_TRANSFER)
    evaluator, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    refused(await judging.evaluate(evaluator, run_id), 403, "content_withheld")
    await judging.set_policy()
    assert (await judging.evaluate(evaluator, run_id)).json()["already_evaluated"] is False


async def test_a_rubric_that_reads_no_content_needs_no_policy_and_sends_none(jurat, model):
    await jurat.set_budget()
    await jurat.result(
        GROUNDED | {"evidence": ["run_summary", "step_sequence"]}, await jurat.ingest(support_run())
    )
    assert "lookup_order" in model.requests[0].first_message
    assert "A-1042" not in str(model.requests[0].body)


async def test_the_policy_is_asked_only_about_what_the_run_recorded(judging):
    await judging.set_policy(tool_arguments=NO_TRANSFER)
    run_id = await judging.ingest(trace(agent(chat(question=QUESTION, answer=ANSWER))))
    assert (await judging.result(EVERYTHING, run_id))["provenance"]["policy"]["transferred"] == [
        "model_transcript"
    ]


async def test_a_transcript_shows_placeholders_for_tool_content_that_may_not_leave(judging, model):
    await judging.set_policy(tool_arguments=NO_TRANSFER)
    result = await judging.result(GROUNDED, await judging.ingest(support_run(result=TOOL_RESULT)))
    assert result["provenance"]["policy"]["placeholders"] == ["tool_arguments"]
    assert ANSWER in model.requests[0].first_message
    assert TOOL_RESULT not in str(model.requests[0].body)


async def test_content_that_may_not_be_read_is_still_judged_and_its_explanation_hidden(judging, model):
    await judging.set_policy(tool_arguments=NO_READ)
    result = await judging.result(EVERYTHING, await judging.ingest(support_run(result=TOOL_RESULT)))
    assert TOOL_RESULT in model.requests[0].first_message
    assert (result["score"], result["explanation"]) == (0.9, None)
    assert "tool_arguments.read" in result["explanation_withheld"]
    await judging.set_policy()
    assert (await judging.items("/evaluation/results"))[0]["explanation"]
    [seen] = await (await judging.with_scopes("read")).items("/evaluation/results")
    assert (seen["explanation"], seen["explanation_withheld"]) == (
        None,
        "This key lacks the content:read scope.",
    )


async def test_a_narrow_keys_judge_is_told_what_it_lacks_and_a_full_evaluation_supersedes_it(judging, model):
    evaluator, run_id = await judging.evaluator(EVERYTHING), await judging.ingest(support_run())
    narrow = await judging.with_scopes("evaluate")
    first = await narrow.result(evaluator, run_id)
    assert "withheld from you: model_transcript, tool_arguments" in model.requests[0].first_message
    assert "A-1042" not in str(model.requests[0].body)
    assert first["narrowed"]
    assert await narrow.result(evaluator, run_id) == first
    full = await judging.result(evaluator, run_id)
    assert ANSWER in model.requests[1].first_message
    marks = [(each["narrowed"], each["superseded"]) for each in await judging.items("/evaluation/results")]
    assert marks == [(False, False), (True, True)]
    again = await narrow.result(evaluator, run_id)
    assert (again["evaluation_id"], again["explanation"], len(model.requests)) == (
        full["evaluation_id"],
        None,
        2,
    )


async def test_a_narrow_key_does_not_narrow_a_rubric_that_reads_no_content(judging, model):
    evaluator = await judging.evaluator(GROUNDED, evidence=["run_summary"])
    result = await (await judging.with_scopes("evaluate")).result(
        evaluator, await judging.ingest(support_run())
    )
    assert not result["narrowed"]
    assert (await judging.evaluate(evaluator, result["subject_ref"])).json()["already_evaluated"]


async def test_a_narrow_key_is_still_refused_by_the_policy(judging):
    await judging.set_policy(model_transcript=NO_TRANSFER)
    evaluator, narrow = await judging.evaluator(GROUNDED), await judging.with_scopes("evaluate")
    refused(await narrow.evaluate(evaluator, await judging.ingest(support_run())), 403, "content_withheld")
