import json

import pytest

from engine.evaluations.evaluation import ExecutionResult, Request
from engine.evaluations.identity import Origin, workflow_id_of
from engine.evaluations.outcomes import Label, Scored
from engine.evaluations.provenance import Provenance
from engine.evaluations.subjects import SubjectKind, SubjectName
from store.evaluations import evaluations
from store.evaluators import evaluators
from tests.support.client import COMPLETED, GATED, GROUNDED
from tests.support.scripted_model import replies
from tests.support.spans import support_run
from tests.support.waiting import until

ASKS_FOR_APPROVAL = replies.tool_use(("test__gated", {"query": "A-1042"}))


async def history(jurat, evaluation_id):
    return await jurat.get(f"/evaluation/evaluations/{evaluation_id}/history")


async def entries_once(jurat, evaluation_id, last):
    """The latest execution's entries, when they have got as far as `last`."""

    async def reached():
        entries = (await history(jurat, evaluation_id))["executions"][-1]["entries"]
        return entries and last(entries[-1]) and entries

    return await until(reached)


def named(summary):
    return lambda entry: entry["summary"] == summary


async def test_a_timeline_shows_attempts_and_waits_and_only_work_uses_up_time(judging, model):
    model.enqueue(replies.error(529, retry_after=0.3), ASKS_FOR_APPROVAL)
    evaluation_id = await judging.start(GATED, await judging.ingest(support_run()))
    waiting = await entries_once(judging, evaluation_id, named("Wait for approval"))
    assert waiting[-1]["ended_at"] is None
    await judging.decide((await judging.pending_approvals())[0])
    entries = await entries_once(judging, evaluation_id, named("Ended as scored"))

    by_name = {entry["summary"]: entry for entry in entries}
    turns = [entry["detail"] for entry in entries if entry["summary"].startswith("Judge, turn")]
    assert turns == ["the model call failed", "asked for test__gated", "gave its verdict"]
    assert by_name["Tool test__gated"]["attempts"] == 1
    left = {name: entry["seconds_left"] for name, entry in by_name.items()}
    assert 300 == left["Started (on_demand)"] > left["Judge, turn 1"] > left["Ended as scored"]
    assert left["Back off before the next attempt"] <= round(left["Judge, turn 1"] - 0.3, 3)
    assert left["Wait for approval"] == left["Judge, turn 2"]
    assert all(entry["ended_at"] for entry in entries)
    assert "A-1042" not in json.dumps(entries)


@pytest.mark.slow
async def test_a_step_in_hand_shows_as_running_and_a_cancellation_shows(judging, model):
    model.enqueue(replies.hang())
    evaluation_id = await judging.start(GROUNDED, await judging.ingest(support_run()))
    await until(lambda: model.requests)
    entries = await entries_once(judging, evaluation_id, lambda entry: entry["detail"] == "running")
    assert (entries[-1]["summary"], entries[-1]["seconds"]) == ("Judge, turn 1", None)
    await judging.request("POST", f"/evaluation/evaluations/{evaluation_id}/cancel")
    entries = await entries_once(judging, evaluation_id, named("Cancelled"))
    assert any(map(named("Asked to cancel"), entries))
    [turn] = filter(named("Judge, turn 1"), entries)
    used = entries[entries.index(turn) - 1]["seconds_left"] - entries[-1]["seconds_left"]
    assert used > 0 and used == pytest.approx(turn["seconds"] - turn["queued_seconds"], abs=0.01)


async def test_the_command_shows_every_execution_with_its_link(jurat):
    judge, run_id = await jurat.evaluator(GROUNDED), await jurat.ingest(support_run())
    assert (await jurat.evaluate(judge, run_id)).status_code == 403
    await jurat.allow_judging()
    result = await jurat.result(judge, run_id)
    ran = await jurat.cli("history", result["evaluation_id"])
    first, second = ran.out.split("Execution 2 of 2")
    assert "Ended as withheld" in first and "gave its verdict" not in first
    assert "gave its verdict" in second
    assert f"http://temporal.invalid/namespaces/default/workflows/{result['workflow_id']}\n" in second


async def stored_without_a_workflow(jurat, origin, job_id=None, workflow_id=None):
    """The history of a result whose workflow Temporal does not know, as after its retention."""
    name = (await jurat.evaluator(COMPLETED))["evaluator_id"]
    async with jurat.server.db.write() as conn:
        version = await evaluators.find_version(conn, jurat.project.project_id, name, 1)
        request = Request(version, SubjectName(SubjectKind.RUN, "a" * 32), origin, job_id)
        evaluation_id = request.evaluation_id()
        finding = ExecutionResult(Scored(1, Label.PASS, ""), Provenance(version.digest))
        await evaluations.put_results(
            conn, [(request, finding)], workflow_id or workflow_id_of(evaluation_id, 1)
        )
    [execution] = (await history(jurat, evaluation_id))["executions"]
    return execution


async def test_a_history_that_temporal_has_dropped_is_said_to_be(jurat):
    execution = await stored_without_a_workflow(jurat, Origin.ON_DEMAND)
    assert (execution["availability"], execution["temporal_url"]) == ("dropped", None)
    assert "retention has dropped it" in execution["note"]


async def test_a_result_from_a_page_of_a_backfill_points_to_that_workflow(jurat):
    execution = await stored_without_a_workflow(jurat, Origin.BACKFILL, "b1", "backfill-b1")
    assert (execution["availability"], execution["entries"]) == ("inside_job", [])
    assert "inside the workflow of backfill b1" in execution["note"]
    assert execution["temporal_url"].endswith("/workflows/backfill-b1")


async def test_another_project_cannot_read_a_history(jurat):
    result = await jurat.result(COMPLETED, await jurat.ingest(support_run()))
    other = await jurat.server.project()
    response = await other.request("GET", f"/evaluation/evaluations/{result['evaluation_id']}/history")
    assert response.status_code == 404


async def test_temporal_can_list_all_evaluations_awaiting_approval(judging, model):
    judge, temporal = await judging.evaluator(GATED, "careful"), await judging.server.temporal()
    scored = await judging.result(judge, await judging.ingest(support_run()))
    model.enqueue(ASKS_FOR_APPROVAL)
    run_id = await judging.ingest(support_run())
    waiting = await judging.evaluation(await judging.start(judge, run_id))

    async def lists(condition, *expected):
        query = f"JuratProject = '{judging.project.name}' AND {condition}"

        async def as_expected():
            found = {workflow.id async for workflow in temporal.list_workflows(query)}
            return found == {each["workflow_id"] for each in expected}

        await until(as_expected)

    awaiting = "JuratState = 'awaiting_approval' AND ExecutionStatus = 'Running'"
    await lists(awaiting, waiting)
    await lists(f"JuratSubject = '{run_id}'", waiting)
    await lists("JuratEvaluator = 'careful' AND JuratVersion = '1' AND JuratState = 'scored'", scored)
    await judging.decide((await judging.pending_approvals())[0])
    await lists("JuratState = 'scored'", scored, waiting)
    await lists(awaiting)


@pytest.mark.slow
async def test_a_timeline_shows_a_wait_for_a_worker_and_the_attempt_after_one_died(deploy, model):
    server = await deploy("serve")
    jurat = await (await server.project()).allow_judging()
    model.enqueue(replies.hang())
    evaluation_id = await jurat.start(GROUNDED, await jurat.ingest(support_run()))
    assert (await entries_once(jurat, evaluation_id, named("Wait for a worker")))[-1]["ended_at"] is None
    doomed = await server.start("worker")
    await until(lambda: model.requests)
    await doomed.kill()
    await server.start("worker")
    entries = await entries_once(jurat, evaluation_id, named("Ended as scored"))
    [turn] = filter(named("Judge, turn 1"), entries)
    assert (turn["attempts"], turn["last_failure"]) == (2, "worker_lost")
