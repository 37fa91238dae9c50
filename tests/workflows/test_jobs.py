"""What every type of job inherits, tried on a job of the test's own."""

import json

import pytest
import sqlalchemy as sa

from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.defaults import define
from engine.evaluators.kinds import EvaluatorKind, parse_config
from engine.failures.proposal import Proposal
from engine.jobs.job import JobState, JobType
from engine.judge.entries import EvidenceEntry
from engine.judge.prompt_templates.failure_kinds_v1 import TEMPLATE
from engine.policy import ContentKind
from services.jobs import jobs, worker
from services.traces.erasure import erase_run
from store.database import now
from store.jobs.jobs import get
from store.schema import all_tables
from tests.support.client import GROUNDED
from tests.support.databases import fresh_database
from tests.support.in_process import api_without_worker, worker_here
from tests.support.scripted_model.replies import text
from tests.support.spans import support_run
from tests.support.waiting import until


@pytest.mark.slow
async def test_a_job_asks_tries_and_is_erased(tmp_path, temporal, scripted_model, model, monkeypatch):
    tried = []

    async def gather():
        return [EvidenceEntry("failures", {}, "MARKER in", (ContentKind.TOOL_ARGUMENTS,))]

    async def steps(running):
        proposal = await running.ask(Proposal, gather)
        fields = {"choices": [proposal.kinds[0].name, "other"], "evidence": ["model_transcript"]}
        kind = EvaluatorKind.CLASSIFIER
        draft = define(kind, parse_config(kind, fields), running.ctx.judge_defaults, {}, now())
        tried.append(await running.try_draft(draft, SubjectKind.RUN, run_ids[1:]))

    monkeypatch.setitem(worker.STEPS, JobType.FAILURE_KINDS, steps)
    model.enqueue(text("no JSON"), text(json.dumps({"kinds": [{"name": "MARKER out", "description": ""}]})))
    with fresh_database(tmp_path) as url:
        async with api_without_worker(tmp_path, url, scripted_model.url, temporal.address) as made:
            ctx, client = made.ctx, await (await made.server.project()).allow_judging()
            await client.set_budget(3)
            run_ids = [await client.ingest(support_run()) for _ in range(4)]
            name = (await client.evaluator(GROUNDED))["evaluator_id"]
            async with ctx.db.read() as conn:
                project_id = await conn.scalar(sa.text("SELECT project_id FROM evaluators"))
            version = await ctx.versions.get(project_id, name, 1)
            task = jobs.define_task(ctx, version, TEMPLATE, jobs.ModelChoice())
            job = jobs.new_job(JobType.FAILURE_KINDS, version, task, Proposal(kinds=()))

            async def ended():
                async with ctx.db.read() as conn:
                    found = await get(conn, job.job_id)
                return found.finished_at and found

            async with worker_here(ctx):
                await jobs.start(ctx, job, [SubjectName(SubjectKind.RUN, run_ids[0])])
                job = await until(ended)
            assert job.state is JobState.COMPLETED, job.reason
            assert [each.choices for each in tried[0].results.values()] == [("MARKER out",)] * 2
            assert "budget of paid evaluations is spent" in tried[0].stopped
            assert (await jobs.view(ctx, job)).cost_nanos == (await client.budget())["cost_today_nanos"] > 0
            assert await client.items("/evaluation/evaluations") == []
            assert "MARKER" not in str(await client.items("/evaluation/evaluations", origin="job"))
            assert (await erase_run(ctx.db, ctx.reader, project_id, run_ids[0])).jobs == 1
            async with ctx.db.read() as conn:
                for table in all_tables().tables:
                    assert "MARKER" not in str((await conn.execute(sa.text(f"SELECT * FROM {table}"))).all())
