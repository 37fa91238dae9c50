"""Records the histories that tests/workflows/test_replay.py replays: `python -m tests.record_histories`.

It adds those that are missing and keeps the rest, which stand for workflows that an upgrade must not strand.
A scene returns the evaluation to record, or the handle of any workflow run, which is recorded as it stands.
"""

import asyncio
import json
import os
import tempfile
import threading
from contextlib import aclosing
from pathlib import Path

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import WorkflowExecutionStatus, WorkflowHandle

from engine.evaluations.identity import WAKE_SIGNAL
from engine.usage import Usage
from tests.support.client import COMPLETED, GROUNDED, WHOLE_RUN
from tests.support.environment import own_variables
from tests.support.evaluations import asleep, awaiting_approval, mid_call
from tests.support.experiments import EXACT, Experiment, crashed, dataset, right, wrong
from tests.support.failure_kinds import ANALYSES, analysed, failures_of
from tests.support.sampling import BACKFILLS, ingest_many, start_backfill, waiting
from tests.support.scripted_model import replies
from tests.support.scripted_model.server import ScriptedModel
from tests.support.server import Server
from tests.support.spans import long_run, support_run
from tests.support.waiting import until

HISTORIES = Path(__file__).parent / "workflows/histories"


async def free(client, model):
    return await client.result(COMPLETED, await client.ingest(support_run()))


async def retried_with_tools(client, model):
    model.enqueue(
        replies.error(503), replies.text("Prose."), replies.tool_use(("list_steps", {}), ("other", {}))
    )
    return await client.result(
        GROUNDED | {"allowed_tools": ["list_steps"]}, await client.ingest(support_run())
    )


async def withheld(client, model):
    await client.set_policy(model_transcript={"judge_transfer": "deny"})
    return (await client.evaluate(GROUNDED, await client.ingest(support_run()))).json()


async def waiting_for_approval(client, model):
    [approval] = await awaiting_approval(client, model)
    await asleep(client, approval["evaluation_id"], "Wait for approval")
    return approval


async def decided_then_waited_for_money(client, model):
    first, second = await awaiting_approval(client, model, "a", "b")
    await client.set_budget(nanos=1)
    await client.decide(first)
    await client.decide(second, "reject")
    await asleep(client, first["evaluation_id"], "Wait for room in the budget")
    await client.set_budget()
    return first


async def waited_for_reserved_money(client, model):
    await client.set_budget(nanos=10**9)
    model.enqueue(replies.verdict({"grounded": 1}).when(release := threading.Event()))
    await ingest_many(client, 2)
    await start_backfill(client, GROUNDED | {"max_cost_nanos": 4 * 10**8})
    await waiting(client, "-", "money")
    both = [
        await client.evaluation(e["evaluation_id"]) for e in await client.items("/evaluation/evaluations")
    ]
    waiter = next(each for each in both if each["waits_for"])
    await asleep(client, waiter["evaluation_id"], "Wait for reserved money")
    release.set()
    return waiter


async def approval_expired(client, model):
    return (await awaiting_approval(client, model, approval_timeout_seconds=1))[0]


async def cancelled_mid_call(client, model):
    running = await mid_call(client, model)
    await client.request("POST", f"/evaluation/evaluations/{running['evaluation_id']}/cancel")
    return running


async def read_in_parts_with_more_money(client, model):
    model.enqueue(replies.text("Prose.", usage=Usage(100_000, 100)))
    config = WHOLE_RUN | {"max_evidence_chars": 8000}
    return await client.result(config, await client.ingest(long_run(9000, results=4)))


async def waiting_in_a_batch(client, model):
    model.batches.held = True
    await ingest_many(client, 1)
    await start_backfill(client, GROUNDED, batch=True)
    await until(lambda: model.batches.accepted)
    [evaluation] = await client.items("/evaluation/evaluations")
    await asleep(client, evaluation["evaluation_id"], "Wait for the batch")
    return await run_of(client, evaluation["workflow_id"])


async def batch_collected(client, model):
    await waiting_in_a_batch(client, model)
    [custom_id] = model.batches.accepted[0].calls
    run = await run_of(client, custom_id.rpartition("-")[0])
    model.batches.held = False
    return await closed(run)


async def experiment_finished(client, model):
    experiment = await judged_experiment(client)
    await experiment.finish(wrong(1), crashed(2))
    return await closed(await run_of(client, experiment.workflow_id))


async def experiment_waiting(client, model):
    experiment = await judged_experiment(client)
    run = await run_of(client, experiment.workflow_id)

    async def is_idle():
        last = (await run.fetch_history()).events[-1]
        return last.timer_started_event_attributes.start_to_fire_timeout.seconds > 60

    await until(is_idle)
    return run


async def experiment_cancelled(client, model):
    model.enqueue(replies.hang())
    experiment = await judged_experiment(client)
    run = await run_of(client, experiment.workflow_id)
    await until(lambda: model.requests)
    await client.post(f"{experiment.path}/cancel")
    return await closed(run)


async def experiment_cancelled_in_temporal(client, model):
    run = await experiment_waiting(client, model)
    await run.cancel()
    return await closed(run)


async def experiment_continued_as_new(client, model):
    experiment = await Experiment.begin(client, await dataset(client, 200), await client.evaluator(EXACT))
    await experiment.answer(right(0))
    run = await run_of(client, experiment.workflow_id)
    for number in range(1, 200):
        await experiment.answer(right(number))
        await experiment.reaches(ended=number + 1)
        if (await run.describe()).close_time:
            break
    return await closed(run, WorkflowExecutionStatus.CONTINUED_AS_NEW)


async def backfill_finished(client, model):
    await ingest_many(client, 3)
    return await closed(await run_of(client, (await start_backfill(client, GROUNDED))["backfill_id"]))


async def backfill_running(client, model):
    run = await paused_backfill(client)
    await end_activity(client, run, "running")
    await started_activity(run)
    return run


async def backfill_cancelled(client, model):
    run = await paused_backfill(client)
    await client.post(f"{BACKFILLS}/{run.id}/cancel")
    return await closed(run)


async def backfill_cancelled_in_temporal(client, model):
    run = await paused_backfill(client)
    await run.cancel()
    return await closed(run, WorkflowExecutionStatus.CANCELED)


async def backfill_continued_as_new(client, model):
    run = await paused_backfill(client)
    while await end_activity(client, run, "running"):
        pass
    return await closed(run, WorkflowExecutionStatus.CONTINUED_AS_NEW)


async def job_finished(client, model):
    evaluator = await failures_of(client, 6)
    return await closed(await run_of(client, (await analysed(client, evaluator))["job_id"]))


async def job_running(client, model):
    evaluator = await failures_of(client, 5)
    await client.post("/evaluation/pause")
    run = await run_of(client, (await client.post(ANALYSES, {"evaluator": evaluator}))["job_id"])
    await started_activity(run)
    return run


async def job_cancelled_in_temporal(client, model):
    run = await job_running(client, model)
    await run.cancel()
    return await closed(run, WorkflowExecutionStatus.CANCELED)


async def job_continued_as_new(client, model):
    run = await job_running(client, model)
    await end_activity(client, run, "running")
    return await closed(run, WorkflowExecutionStatus.CONTINUED_AS_NEW)


async def tick_running(client, model):
    run = await run_of(client, f"{client.server.env['JURAT_TEMPORAL_TASK_QUEUE']}-tick")
    await started_activity(run)
    return run


async def tick_continued_as_new(client, model):
    run = await tick_running(client, model)
    await end_activity(client, run, None)
    return await closed(run, WorkflowExecutionStatus.CONTINUED_AS_NEW)


async def tick_cancelled(client, model):
    run = await tick_running(client, model)
    await run.cancel()
    return await closed(run, WorkflowExecutionStatus.CANCELED)


async def judged_experiment(client):
    """An experiment of three items with a free evaluator and a judge. The first item is answered."""
    evaluators = await client.evaluator(EXACT), await client.evaluator(GROUNDED)
    experiment = await Experiment.begin(client, await dataset(client, 3), *evaluators)
    await experiment.answer(right(0))
    return experiment


async def paused_backfill(client):
    await ingest_many(client, 3)
    await client.post("/evaluation/pause")
    run = await run_of(client, (await start_backfill(client, GROUNDED))["backfill_id"])
    await started_activity(run)
    return run


async def run_of(client, workflow_id):
    """A handle that stays with the workflow's current run, even after that continues as new."""
    temporal = await client.server.temporal()
    current = await temporal.get_workflow_handle(workflow_id).describe()
    return temporal.get_workflow_handle(workflow_id, run_id=current.run_id)


async def started_activity(run):
    """Waits until the run has an activity in progress, and returns its id. None if the run closes first."""

    async def found():
        described = await run.describe()
        pending = described.raw_description.pending_activities
        started = [a for a in pending if a.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED]
        return [None] if described.close_time else [each.activity_id for each in started]

    return (await until(found))[0]


async def end_activity(client, run, result):
    """Completes the activity in progress, which would take minutes by itself. False if the run has closed."""
    if activity_id := await started_activity(run):
        temporal = await client.server.temporal()
        names = {"workflow_id": run.id, "run_id": run.run_id, "activity_id": activity_id}
        await temporal.get_async_activity_handle(**names).complete(result)
    return activity_id is not None


async def closed(run, status=None):
    async def found():
        described = await run.describe()
        return described.close_time and described.status

    ended_as = await until(found)
    assert status in (None, ended_as), ended_as
    return run


async def delayed_then_scored(client, model):
    run_id = await client.ingest(support_run())
    return await client.ended(await client.start(COMPLETED, run_id, delay="2s"))


async def delayed_then_cancelled(client, model):
    evaluation_id = await client.start(GROUNDED, await client.ingest(support_run()), delay="3d")
    run = await run_of(client, f"evaluation-{evaluation_id}")

    async def sleeps():
        return any(
            event.HasField("timer_started_event_attributes") for event in (await run.fetch_history()).events
        )

    await until(sleeps)
    return await client.post(f"/evaluation/evaluations/{evaluation_id}/cancel")


async def function_not_offered(client, model):
    config = {"check": "test__gone", "code_digest": f"sha256:{'0' * 64}"}
    evaluator = await client.evaluator(config, kind="code")
    return await client.ended(await client.start(evaluator, await client.ingest(support_run())))


def with_local_steps(scene):
    """The same scene under another name, since its first recording has ordinary activities only."""

    async def again(client, model):
        found = await scene(client, model)
        is_left_waiting = scene is waiting_for_approval
        return await run_of(client, f"evaluation-{found['evaluation_id']}") if is_left_waiting else found

    again.__name__ = f"{scene.__name__}_with_local_steps"
    return again


async def local_step_timed_out(client, model):
    approval = await waiting_for_approval(client, model)
    run = await run_of(client, f"evaluation-{approval['evaluation_id']}")
    async with client.server.db.write():
        await run.signal(WAKE_SIGNAL)
        await started_activity(run)
    await client.decide(approval)
    return approval


SCENES = (
    *map(with_local_steps, (free, retried_with_tools, withheld, waiting_for_approval)),
    *map(with_local_steps, (decided_then_waited_for_money, cancelled_mid_call)),
    local_step_timed_out,
    delayed_then_scored,
    delayed_then_cancelled,
    function_not_offered,
    free,
    retried_with_tools,
    withheld,
    waiting_for_approval,
    decided_then_waited_for_money,
    waited_for_reserved_money,
    approval_expired,
    cancelled_mid_call,
    read_in_parts_with_more_money,
    waiting_in_a_batch,
    batch_collected,
    experiment_finished,
    experiment_waiting,
    experiment_cancelled,
    experiment_cancelled_in_temporal,
    experiment_continued_as_new,
    backfill_finished,
    backfill_running,
    backfill_cancelled,
    backfill_cancelled_in_temporal,
    backfill_continued_as_new,
    job_finished,
    job_running,
    job_cancelled_in_temporal,
    job_continued_as_new,
    tick_running,
    tick_continued_as_new,
    tick_cancelled,
)


def impersonal(fields):
    """A worker's name holds its host's, and a stack trace holds paths."""
    kept = {name: value for name, value in fields.items() if name not in ("identity", "stackTrace")}
    return kept | {"name": "sticky"} if kept.get("kind") == "TASK_QUEUE_KIND_STICKY" else kept


async def record(server, model, scene):
    model.reset()
    client = await (await server.project()).allow_judging()
    run = await scene(client, model)
    if not isinstance(run, WorkflowHandle):
        run = await run_of(client, f"evaluation-{run['evaluation_id']}")
        if scene is not waiting_for_approval:
            await closed(run)
    history = await run.fetch_history()
    events = json.loads(history.to_json(), object_hook=impersonal)["events"]
    lines = ",\n".join(json.dumps(event, separators=(",", ":")) for event in events)
    (HISTORIES / f"{scene.__name__}.json").write_text(f'{{"events":[\n{lines}\n]}}\n')


async def main(folder, model):
    async with aclosing(Server(folder, f"sqlite:///{folder}/jurat.db", model.url, None)) as server:
        await server.start()
        for scene in SCENES:
            if not (HISTORIES / f"{scene.__name__}.json").exists():
                await record(server, model, scene)


if __name__ == "__main__":
    for name in own_variables():
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        os.environ["XDG_DATA_HOME"] = folder
        asyncio.run(main(Path(folder), model))
