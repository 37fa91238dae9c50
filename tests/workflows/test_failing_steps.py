"""Steps that can never succeed, because of a fault in Jurat's code or in what it stored."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from activities.contracts.evaluation import OutcomeInput, StepInput
from activities.evaluation import lifecycle
from services.evaluations import reconciler
from services.experiments import worker as experiment_worker
from services.sampling import backfill_worker
from services.traces.erasure import erase_run
from store.database import StoreUnavailable
from store.evaluations import approvals, evaluations
from store.experiments import datasets
from store.sampling import backfills
from store.tenancy import policies
from tests.support.client import COMPLETED, GROUNDED
from tests.support.databases import fresh_database
from tests.support.evaluations import assert_settled, awaiting_approval, claim_only
from tests.support.experiments import EXACT, Experiment, dataset, right
from tests.support.in_process import api_without_worker, worker_here
from tests.support.sampling import BACKFILLS, backfill_when, ingest_many, scored_refs, start_backfill
from tests.support.spans import support_run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def deployment(tmp_path_factory, temporal, scripted_model):
    folder = tmp_path_factory.mktemp("failing-steps")
    with fresh_database(folder) as url:
        async with api_without_worker(folder, url, scripted_model.url, temporal.address) as made:
            yield made


@pytest.fixture
async def client(deployment, model):
    return await (await deployment.server.project()).allow_judging()


@pytest.fixture
async def attempts(deployment):
    async with worker_here(deployment.ctx) as noted:
        yield noted


def broken(*_):
    raise KeyError("a bug")


async def spoil_conversations(db):
    async with db.write() as conn:
        await conn.execute(sa.text("UPDATE conversations SET brief = '[]'"))


async def assert_failed_and_settled(client, evaluation_id):
    evaluation = await client.ended(evaluation_id)
    assert (evaluation["state"], evaluation["error_type"]) == ("failed", "internal_error")
    await assert_settled(client, evaluation)
    return evaluation


async def test_a_verdict_that_cannot_be_recorded_fails_its_evaluation(client, attempts, monkeypatch):
    monkeypatch.setattr("services.evaluations.finish.final_outcome", broken)
    monkeypatch.setattr("services.evaluations.finish.queue_event", broken)
    evaluation_id = await client.start(GROUNDED, await client.ingest(support_run()))
    made = (await assert_failed_and_settled(client, evaluation_id))["provenance"]
    assert (made["attempts"], made["cost_nanos"] > 0) == (1, True)


async def test_an_approval_that_cannot_be_read_fails_its_evaluation(client, model, attempts, monkeypatch):
    decided, _ = await awaiting_approval(client, model, "first", "second")
    monkeypatch.setattr(approvals, "expire_overdue", broken)
    await client.decide(decided)
    await assert_failed_and_settled(client, decided["evaluation_id"])


async def test_a_conversation_that_cannot_be_read_fails_its_evaluation(client, model, attempts):
    decided, _ = await awaiting_approval(client, model, "first", "second")
    await spoil_conversations(client.server.db)
    await client.decide(decided)
    await assert_failed_and_settled(client, decided["evaluation_id"])


async def test_the_reconciler_ends_an_unreadable_evaluation_that_has_no_workflow(deployment, client):
    ctx = deployment.ctx
    evaluation = await claim_only(
        client, await client.evaluator(GROUNDED), await client.ingest(support_run())
    )
    for step in (lifecycle.load_subject, lifecycle.check_policy, lifecycle.charge_budget):
        await step(ctx, StepInput(evaluation.execution, 60))
    await spoil_conversations(ctx.db)
    async with ctx.db.write() as conn:
        await evaluations.request_wake(conn, evaluations.with_id(evaluation.evaluation_id))
    await reconciler.reconcile(ctx)
    assert (await client.evaluation(evaluation.evaluation_id))["error_type"] == "internal_error"
    assert (await client.budget())["reserved_nanos"] == 0


async def test_the_last_resort_records_an_erasure_and_a_span_as_any_ending_does(
    deployment, client, monkeypatch
):
    ctx, run_id, spans = deployment.ctx, await client.ingest(support_run()), []
    evaluation = await claim_only(client, await client.evaluator(GROUNDED), run_id)
    await erase_run(ctx.db, ctx.reader, evaluation.project_id, run_id)
    monkeypatch.setattr(ctx.telemetry, "evaluation", lambda scope, _, state, **__: spans.append(state))
    await lifecycle.record_failure(ctx, OutcomeInput(evaluation.execution, None))
    assert (await client.evaluation(evaluation.evaluation_id))["missing"] == ["content_erased"]
    assert spans == ["unmeasured"]


async def test_outages_do_not_count_toward_giving_a_step_up(client, attempts, monkeypatch):
    get, failures = policies.get, [KeyError, *[StoreUnavailable] * 11]  # One is for the local attempt.

    async def failing(*arguments):
        if failures:
            raise failures.pop()
        return await get(*arguments)

    monkeypatch.setattr(policies, "get", failing)
    evaluation = await client.ended(await client.start(GROUNDED, await client.ingest(support_run())))
    assert (evaluation["state"], attempts.latest["check_policy"]) == ("scored", 12)


async def test_a_backfill_that_cannot_go_on_stands_failed_until_it_is_resumed(deployment, client, attempts):
    ctx, run_ids = deployment.ctx, await ingest_many(client, 3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backfills, "next_page", broken)
        backfill = await start_backfill(client, COMPLETED)
        failed = await backfill_when(client, backfill, state="failed")
    assert "`jurat backfills resume`" in failed["reason"]
    workflow = ctx.orchestrator.client.get_workflow_handle(backfill["workflow_id"])
    assert await workflow.result() == "failed"
    ended = await workflow.describe()
    await backfill_worker.revive_backfills(ctx)
    assert (await workflow.describe()).run_id == ended.run_id

    await client.post(f"{BACKFILLS}/{backfill['backfill_id']}/resume")
    await backfill_when(client, backfill, state="completed", reason=None)
    assert await scored_refs(client) == sorted(run_ids)


async def failed_experiment(client):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets, "get_items", broken)
        experiment = await Experiment.begin(client, await dataset(client, 2), await client.evaluator(EXACT))
        await experiment.answer(right(0), right(1), last=True)
        await experiment.reaches("failed")
    return experiment


async def test_an_experiment_that_cannot_go_on_keeps_its_outputs_until_it_is_resumed(
    deployment, client, attempts, monkeypatch
):
    experiment = await failed_experiment(client)
    assert "`jurat experiments resume`" in (await client.get(experiment.path))["failure_reason"]
    workflow = deployment.ctx.orchestrator.client.get_workflow_handle(experiment.workflow_id)
    assert await workflow.result() == "failed"
    ended = await workflow.describe()
    monkeypatch.setattr(experiment_worker, "_WORKFLOW_GRACE", timedelta(0))
    await experiment_worker.revive_experiments(deployment.ctx)
    assert (await workflow.describe()).run_id == ended.run_id

    resumed = await client.cli("experiments", "resume", experiment.name)
    assert resumed.code == 0, resumed.err
    assert [result["score"] for result in await client.items("/evaluation/results")] == [1, 1]


async def test_a_failed_experiment_can_be_cancelled(client, attempts):
    experiment = await failed_experiment(client)
    cancelled = await client.post(f"{experiment.path}/cancel")
    assert (cancelled["state"], cancelled["failure_reason"]) == ("cancelled", None)
