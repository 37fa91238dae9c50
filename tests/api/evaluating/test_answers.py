"""Each way in which the evaluate call answers with no score."""

import threading

import pytest

from tests.support.client import COMPLETED, GATED, GROUNDED, RUN, SESSION, STEP
from tests.support.problems import refused
from tests.support.scripted_model import replies
from tests.support.spans import agent, chat, span, support_run, trace
from tests.support.waiting import until

NO_RUN, NO_SPAN = "0" * 31 + "f", "f" * 16
FIRST_SPAN = "0" * 15 + "1"


async def test_what_does_not_exist_is_404(jurat):
    evaluator, run_id = await jurat.evaluator(COMPLETED), await jurat.ingest(support_run())
    refused(await jurat.evaluate(evaluator, NO_RUN), 404, "run_not_found", NO_RUN)
    refused(await jurat.evaluate(evaluator, f"{run_id}/{NO_SPAN}", STEP), 404, "step_not_found")
    refused(await jurat.evaluate(evaluator, f"{NO_RUN}/{FIRST_SPAN}", STEP), 404, "step_not_found")
    refused(await jurat.evaluate(evaluator, "s-1", SESSION), 404, "session_not_found")
    for change in ({"version": 2}, {"evaluator_id": "other"}, {"version": "sha256:" + "0" * 64}):
        refused(await jurat.evaluate(evaluator | change, run_id), 404, "evaluator_version_not_found")
    assert await jurat.items("/evaluation/evaluations") == []


async def test_the_same_call_succeeds_once_the_run_and_its_root_have_arrived(jurat):
    evaluator, run = await jurat.evaluator(COMPLETED), support_run()
    refused(await jurat.evaluate(evaluator, run.run_id), 404, "run_not_found")
    await jurat.ingest(run, run.spans[1:])
    response = await jurat.evaluate(evaluator, run.run_id)
    refused(response, 404, "run_not_settled")
    assert int(response.headers["Retry-After"]) >= 1
    await jurat.ingest(run, run.spans[:1])
    assert (await jurat.result(evaluator, run.run_id.upper()))["subject_ref"] == run.run_id


@pytest.mark.parametrize("kind", ["SUBJECT_KIND_AGENT_TURN", "SUBJECT_KIND_DATASET_ITEM"])
async def test_an_unsupported_kind_is_not_scored_from_the_run_behind_it(jurat, kind):
    response = await jurat.evaluate(COMPLETED, await jurat.ingest(support_run()), kind)
    refused(response, 501, "subject_kind_not_supported", kind)
    assert await jurat.items("/evaluation/evaluations") == []


@pytest.mark.parametrize(
    ("kind", "ref", "more", "field"),
    [
        (STEP, NO_RUN, {}, "subject_ref"),
        (STEP, f"{NO_RUN}/", {}, "subject_ref"),
        (STEP, f"{NO_RUN}/{NO_SPAN}/1", {}, "subject_ref"),
        (RUN, f"{NO_RUN}/{NO_SPAN}", {}, "subject_ref"),
        (SESSION, "", {}, "subject_ref"),
        ("SUBJECT_KIND_UNSPECIFIED", NO_RUN, {}, "subject_kind"),
        (RUN, NO_RUN, {"force": True}, "force"),
    ],
)
async def test_a_request_that_can_name_no_subject_is_400(jurat, kind, ref, more, field):
    refused(await jurat.evaluate(COMPLETED, ref, kind, **more), 400, "invalid_request", f"{field}: ")


async def test_a_subject_with_nothing_to_measure_is_400_and_costs_nothing(judging, model):
    run_id = await judging.ingest(trace(agent(chat(model="house-model"), session__id="s-1")))
    for config, ref, kind in [
        ({"measurement": "run.cost_nanos"}, run_id, RUN),
        ({"measurement": "session.run_count"}, run_id, RUN),
        (COMPLETED, f"{run_id}/{FIRST_SPAN}", STEP),
        (COMPLETED, "s-1", SESSION),
        (GROUNDED | {"evidence": ["model_transcript", "tool_calls"]}, run_id, RUN),
        (GROUNDED | {"evidence": ["run_summary", "step_sequence"]}, "s-1", SESSION),
        (GROUNDED, await judging.ingest(trace(span("GET /health"))), RUN),
    ]:
        response = await judging.evaluate(config, ref, kind)
        problem = refused(response, 400, "unmeasured", "carries nothing this evaluator can measure")
        evaluation = await judging.evaluation(problem["evaluation_id"])
        assert (evaluation["state"], evaluation["result"]) == ("unmeasured", None)
    assert (model.requests, (await judging.budget())["consumed_today"]) == ([], 0)


async def test_an_unmeasured_subject_is_tried_again_when_asked(jurat):
    evaluator, run = await jurat.evaluator({"measurement": "run.cost_nanos"}), trace(agent(chat()))
    problem = refused(
        await jurat.evaluate(evaluator, await jurat.ingest(run, run.spans[:1])), 400, "unmeasured"
    )
    result = await jurat.result(evaluator, await jurat.ingest(run))
    assert (result["evaluation_id"], result["score"]) == (problem["evaluation_id"], run.run().cost_nanos)


@pytest.mark.parametrize("selector", ["model_transcript", "tool_calls"])
async def test_a_rubric_that_reads_a_runs_content_is_refused_over_a_session(judging, model, selector):
    await judging.ingest(support_run(session__id="s-1"))
    response = await judging.evaluate(GROUNDED | {"evidence": ["run_summary", selector]}, "s-1", SESSION)
    refused(response, 400, "content_rubric_over_session", SESSION)
    assert model.requests == []


async def test_the_same_request_is_409_while_it_runs(judging, model):
    model.enqueue(replies.verdict({"grounded": 1}).when(release := threading.Event()))
    evaluator, run_id = await judging.evaluator(GROUNDED), await judging.ingest(support_run())
    evaluation_id = await judging.start(evaluator, run_id)
    await until(lambda: model.requests)
    for headers in (None, {"Prefer": "respond-async"}):
        problem = refused(await judging.evaluate(evaluator, run_id, headers=headers), 409, "already_running")
        assert problem["evaluation_id"] == evaluation_id
    release.set()
    assert (await judging.ended(evaluation_id))["state"] == "scored"


async def test_the_same_request_is_202_while_it_awaits_approval(judging, model):
    model.enqueue(replies.tool_use(("test__gated", {"query": "A-1042"})))
    evaluator, run_id = await judging.evaluator(GATED), await judging.ingest(support_run())
    first, again = [await judging.evaluate(evaluator, run_id) for _ in range(2)]
    assert (again.status_code, again.json()) == (202, first.json())
    assert again.headers["Location"].endswith(f"/evaluations/{first.json()['evaluation_id']}")


@pytest.mark.parametrize(
    ("reply", "changes", "status", "error_type", "calls"),
    [
        (replies.error(401), {}, 400, "credentials_refused", 1),
        (replies.error(429, retry_after=3600), {}, 503, "provider_unavailable", 1),
        (replies.error(529), {}, 503, "provider_unavailable", 2),
        (replies.drop(), {}, 503, "provider_unavailable", 2),
        (replies.text("I would give it 0.9."), {}, 502, "unusable_reply", 2),
        (replies.text("", "refusal"), {}, 422, "model_refusal", 1),
        (None, {"max_input_tokens": 10}, 422, "max_input_tokens_exceeded", 0),
        (None, {"max_cost_nanos": 10}, 422, "max_cost_exceeded", 0),
        (
            replies.tool_use(("test__gated", {"query": "A"})),
            GATED | {"hitl_mode": "fail"},
            422,
            "approval_required",
            1,
        ),
    ],
)
async def test_a_failed_judge_has_its_own_status_and_no_score(
    judging, model, reply, changes, status, error_type, calls
):
    model.script = lambda _: reply
    response = await judging.evaluate(
        GROUNDED | changes | {"max_attempts": 2}, await judging.ingest(support_run())
    )
    problem = refused(response, status, error_type)
    assert ("Retry-After" in response.headers) == (status == 503)
    evaluation = await judging.evaluation(problem["evaluation_id"])
    assert (evaluation["state"], evaluation["error_type"]) == ("failed", problem["error_type"])
    assert (len(model.requests), await judging.items("/evaluation/results")) == (calls, [])
    assert (await judging.budget())["reserved_nanos"] == 0
