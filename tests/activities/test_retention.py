import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from engine.evaluations.subjects import SubjectKind
from engine.marker import own_trace_id
from engine.options import Options
from engine.pricing import Prices
from engine.scores.outside import OutsideScore
from engine.traces import packs
from engine.traces.reader import RunReader
from services.traces import erasure
from services.traces.retention import enforce_retention
from store.database import now
from store.sampling import backlog
from store.scores import outside
from store.tables import traces
from store.tables.evaluations import evaluations
from store.tenancy import projects
from store.traces import runs, spans
from store.traces.erasure import received_before, with_content_before
from store.traces.ingestion import ingest
from store.traces.spans import Settling
from tests.support.client import COMPLETED, GROUNDED
from tests.support.databases import noted_statements
from tests.support.sampling import (
    backfill_when,
    drained,
    ingest_many,
    scored_refs,
    set_rule,
    start_backfill,
)
from tests.support.scores import PASS, scorer
from tests.support.spans import chat, support_run, trace, turn_run
from tests.support.tables import holding
from tests.support.waiting import until

READER = RunReader(Prices())


async def enforce(db, **days):
    await enforce_retention(SimpleNamespace(db=db, reader=READER, options=Options(tick_seconds=600, **days)))


async def age(db, run_id, days):
    async with db.write() as conn:
        update = traces.runs.update().where(traces.runs.c.run_id == run_id)
        await conn.execute(update.values(received_at=now() - timedelta(days=days)))


@pytest.fixture
async def aged(db):
    """Runs that are 1, 10 and 100 days old, in each of two projects. Gives what is left of each."""
    names = []
    for name in ("one", "two"):
        async with db.write() as conn:
            project = await projects.create_organisation(conn, name, name)
        for days in (1, 10, 100):
            sent = support_run()
            await ingest(db, READER, project.project_id, sent.records(), Settling())
            await age(db, sent.run_id, days)
            names.append((project.project_id, sent.run_id))

    async def left():
        found = [await runs.load_with_content(db, READER, *name) for name in names]
        return [each and ("content" if each[1].answer else "facts") for each in found]

    return left


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ({}, ["content", "content", "content"]),
        ({"content_retention_days": 7}, ["content", "facts", "facts"]),
        ({"span_retention_days": 30}, ["content", "content", None]),
        ({"content_retention_days": 7, "span_retention_days": 30}, ["content", "facts", None]),
    ],
)
async def test_each_retention_takes_only_what_is_past_it(db, aged, days, expected):
    await enforce(db, **days)
    assert await aged() == expected * 2


async def test_a_span_that_cannot_be_read_is_erased_whole(db, aged):
    async with db.write() as conn:
        for run in (await conn.execute(spans.STATE)).all():
            [stored] = (await spans.get_revised(conn, {run.id: run.run_id})).values()
            stored[1] = 1, stored[1][1]._replace(payload=b"\xffprivate")
            await spans.replace(conn, {run: packs.pack(stored)}, run.pack_day)
    assert await holding(db, "private") == {"run_records"}
    await enforce(db, content_retention_days=0.5)
    assert (await aged(), await holding(db, "private")) == (["facts"] * 6, set())
    async with db.read() as conn:
        left = await spans.get_records(conn, {run.id: run.run_id for run in await conn.execute(spans.STATE)})
    assert [len(records) for records in left.values()] == [3] * 6


@pytest.mark.parametrize(
    ("setting", "gone"), [("content_retention_days", "facts"), ("span_retention_days", None)]
)
async def test_a_run_that_cannot_be_erased_holds_up_no_other(db, aged, monkeypatch, setting, gone):
    async with db.read() as conn:
        oldest = (await with_content_before(conn, now(), 1))[0].run_id
    erase_runs = erasure.erase_runs

    async def failing(db, reader, project_id, run_ids, with_spans, before):
        if oldest in run_ids:
            raise ValueError
        await erase_runs(db, reader, project_id, run_ids, with_spans, before=before)

    monkeypatch.setattr(erasure, "erase_runs", failing)
    with pytest.raises(ValueError):
        await enforce(db, **{setting: 7})
    assert await aged() == ["content", gone, "content", "content", gone, gone]


async def test_a_sessions_due_runs_go_together_and_its_newer_one_stays(db, monkeypatch):
    async with db.write() as conn:
        project_id = (await projects.ensure_first(conn)).project_id
    sent = {(key, days): turn_run(days, "q", "a", session=key) for key in "ab" for days in (30, 20, 1)}
    for (_, days), each in sent.items():
        await ingest(db, READER, project_id, each.records(), Settling())
        await age(db, each.run_id, days)
    erase_runs, batches = erasure.erase_runs, []

    async def noting(db, reader, project_id, run_ids, with_spans, before):
        batches.append([name for name, each in sent.items() if each.run_id in run_ids])
        await erase_runs(db, reader, project_id, run_ids, with_spans, before=before)

    monkeypatch.setattr(erasure, "erase_runs", noting)
    monkeypatch.setattr("services.traces.retention._RUNS_AT_ONCE", 2)
    await enforce(db, span_retention_days=7)
    assert batches == [[("a", 30), ("a", 20)], [("b", 30), ("b", 20)]]


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_judges_trace_that_arrives_in_mid_erasure_is_erased_too(db, monkeypatch, is_cancelled):
    scores, sent, write, writes = await scorer(db), support_run(), db.write, []
    await ingest(db, READER, scores.project_id, sent.records(), Settling())
    await scores.execute(sent.run_id, PASS)
    await age(db, sent.run_id, 10)
    async with db.read() as conn:
        trace_id = own_trace_id(await conn.scalar(sa.select(evaluations.c.workflow_id)))

    @asynccontextmanager
    async def write_after_the_trace():
        writes.append(None)
        if len(writes) == 2:
            monkeypatch.setattr(db, "write", write)
            call = trace(chat(question="private"), run_id=trace_id)
            await ingest(db, READER, scores.project_id, call.records(), Settling())
            if is_cancelled:
                enforcing.cancel()
        async with write() as conn:
            yield conn

    monkeypatch.setattr(db, "write", write_after_the_trace)
    enforcing = asyncio.create_task(enforce(db, content_retention_days=7))
    await asyncio.wait([enforcing])
    assert enforcing.cancelled() is is_cancelled
    assert (await runs.load(db, READER, scores.project_id, trace_id)).content_erased
    assert await holding(db, "private") == set()


async def test_an_idle_round_reads_no_run(db, aged):
    async with db.read() as conn:
        if conn.dialect.name == "postgresql":
            pytest.skip("PostgreSQL rightly scans so small a table.")
        with noted_statements() as statements:
            for find in (with_content_before, received_before):
                assert await find(conn, now() - timedelta(days=365), 20) == []
        plans = [
            (await conn.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)).all()
            for sql, values in statements
        ]
    of_runs = [step[-1] for plan in plans for step in plan if " runs" in step[-1]]
    assert len(of_runs) == 2
    assert all(step.startswith("SEARCH") and "INDEX" in step for step in of_runs), of_runs


async def test_scores_outlive_their_run_and_its_explanations_do_not(judging):
    run_id = await judging.ingest(support_run())
    judged, free = await judging.result(GROUNDED, run_id), await judging.result(COMPLETED, run_id)
    await age(judging.server.db, run_id, 100)

    await enforce(judging.server.db, span_retention_days=30)

    assert (await judging.request("GET", f"/runs/{run_id}")).status_code == 404
    kept, erased = await judging.items("/evaluation/results", subject_ref=run_id)
    assert kept == free
    assert (erased["score"], erased["explanation"], erased["stale"]) == (judged["score"], None, False)
    assert (await judging.result(judged["evaluator"], run_id))["evaluation_id"] == judged["evaluation_id"]


@pytest.mark.parametrize("bulk", ["rule", "backfill"])
@pytest.mark.slow
async def test_runs_that_expire_in_a_backlog_cost_nothing_and_block_nothing(judging, model, bulk):
    db = judging.server.db
    await judging.post("/evaluation/pause")
    rule = await set_rule(judging, GROUNDED) if bulk == "rule" else None
    deleted, erased, kept = await ingest_many(judging, 3)
    backfill = None if rule else await start_backfill(judging, GROUNDED)

    async def all_wait():
        async with db.read() as conn:
            return (
                await backlog.counts(conn, rule["rule_id"] if rule else backfill["backfill_id"])
            ).waiting == 3

    await until(all_wait)
    await age(db, deleted, 100)
    await age(db, erased, 10)
    await enforce(db, content_retention_days=7, span_retention_days=30)
    await judging.post("/evaluation/resume")
    await (drained(judging, rule, seen=3) if rule else backfill_when(judging, backfill, state="completed"))
    assert await scored_refs(judging) == [kept]
    assert (len(model.requests), (await judging.budget())["consumed_today"]) == (1, 1)


async def test_a_comment_expires_by_its_own_age_when_its_run_never_arrives(db):
    async with db.write() as conn:
        project_id = (await projects.create_organisation(conn, "one", "one")).project_id
        for days in (1, 10):
            subject = (SubjectKind.RUN, f"{days:032}")
            posted = now() - timedelta(days=days)
            await outside.put(
                conn, OutsideScore(project_id, str(days), "stars", *subject, 2.0, "Slow.", "key", posted)
            )
    await enforce(db, content_retention_days=7)
    async with db.read() as conn:
        left = await outside.newest(conn, project_id, outside.ScoreFilter(), limit=2)
    assert [(each.score.value, each.score.comment) for each in left] == [(2, None), (2, "Slow.")]
