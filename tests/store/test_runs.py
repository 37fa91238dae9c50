from datetime import timedelta

import pytest

from activities.evaluation.time_budget import UntimedDatabase, WorkTimer
from engine.pricing import ModelPrice, Prices
from engine.traces import limits
from engine.traces.reader import RunReader
from services.traces.erasure import erase_run
from store.database import now
from store.tenancy import projects
from store.traces import runs, spans
from store.traces.ingestion import ingest
from tests.support.captures import READER
from tests.support.spans import agent, chat, support_run, trace
from tests.support.tables import holding

SETTLING = spans.Settling(rooted=timedelta(minutes=1), rootless=timedelta(minutes=10))


@pytest.fixture
async def project(db):
    async with db.write() as conn:
        return (await projects.ensure_first(conn)).project_id


async def add(db, project, sent, some=None):
    async with db.write() as conn:
        return (await spans.add(conn, READER, project, {sent.run_id: sent.records(some)}, SETTLING)).grown


async def receive(db, project, sent, some=None):
    await ingest(db, READER, project, sent.records(some), SETTLING)
    return await get(db, project, sent)


async def get(db, project, sent):
    async with db.read() as conn:
        return await runs.get(conn, project, sent.run_id)


@pytest.mark.parametrize("start_ns", [1, 4 * 10**18])
async def test_a_run_settles_by_arrival_time_and_sooner_once_it_has_a_root(db, project, start_ns):
    sent = trace(agent(chat()), start_ns=start_ns)
    rootless = await receive(db, project, sent, sent.spans[1:])
    assert rootless.settles_at - rootless.received_at == SETTLING.rootless
    rooted, whole = await receive(db, project, sent), await receive(db, project, support_run())
    assert rooted.settles_at - rooted.received_at == whole.settles_at - whole.received_at == SETTLING.rooted
    assert (rooted.is_settled(now()), rooted.is_settled(now() + SETTLING.rooted)) == (False, True)


async def test_only_a_new_span_raises_the_revision_and_puts_settling_off(db, project):
    sent = support_run()
    first = await receive(db, project, sent, sent.spans[:2])
    assert await receive(db, project, sent, sent.spans[:2]) == first
    grown = await receive(db, project, sent)
    assert (grown.revision, grown.settles_at > first.settles_at) == (first.revision + 1, True)


async def test_facts_that_a_crash_left_underived_are_derived_later(db, project):
    sent = support_run()
    await add(db, project, sent)
    assert not (await get(db, project, sent)).is_settled(now() + timedelta(days=1))
    assert [await runs.derive_lagging(db, READER) for _ in range(2)] == [1, 0]
    assert (await get(db, project, sent)).run == sent.run()


async def test_facts_read_before_a_later_arrival_are_not_written_over_it(db, project, monkeypatch):
    sent, of_runs = support_run(), spans.get_records

    async def overtaken(*arguments):
        monkeypatch.undo()
        records = await of_runs(*arguments)
        await receive(db, project, sent)
        return records

    await add(db, project, sent, sent.spans[:1])
    monkeypatch.setattr(spans, "get_records", overtaken)
    assert await runs.derive_lagging(db, READER) == 1
    assert (await get(db, project, sent)).run == sent.run()


async def test_only_runs_larger_than_a_request_are_read_one_at_a_time(db, project, monkeypatch):
    get_records, alone = spans.get_records, []

    async def watched(*arguments):
        alone.append(db.large_read.locked())
        return await get_records(*arguments)

    await add(db, project, support_run())
    monkeypatch.setattr(spans, "get_records", watched)
    await runs.reprocess(db, READER, project, 0)
    monkeypatch.setattr(limits, "REQUEST_BYTES", 1)
    await runs.reprocess(db, READER, project, 0)
    assert alone == [False, True]


async def test_an_evaluations_step_can_derive_a_run_larger_than_a_request(db, project, monkeypatch):
    await add(db, project, sent := support_run())
    monkeypatch.setattr(limits, "REQUEST_BYTES", 1)
    async with (timer := WorkTimer(600)).running():
        stored = await runs.load(UntimedDatabase(db, timer, project), READER, project, sent.run_id)
    assert stored.run == sent.run()


async def test_a_long_run_is_not_reread_for_each_batch(db, project):
    sent = trace(agent(*(chat() for _ in range(1999))))
    batches = [await add(db, project, sent, sent.spans[start : start + 100]) for start in range(0, 2000, 100)]
    assert sum(growth.record_count for [growth] in batches if not growth.is_slight) < 2000
    assert (await runs.load(db, READER, project, sent.run_id)).run.step_count == 2000


async def test_spans_past_a_runs_limit_are_rejected(db, project, monkeypatch):
    monkeypatch.setattr(limits, "RUN_RECORDS", 3)
    sent = support_run()
    ingested = await ingest(db, READER, project, sent.records(), SETTLING)
    assert (ingested.new_records, [each.place for each in ingested.rejections]) == (3, [f"run {sent.run_id}"])


async def test_an_announced_parent_makes_a_root_and_an_experiment_run(db, project):
    announced, other = (trace(chat(), parent_span_id="ab" * 8) for _ in range(2))
    async with db.write() as conn:
        await runs.expect(conn, project, announced.run_id, "ab" * 8, experiment=1)
    assert await get(db, project, announced) is None
    stored = [await receive(db, project, sent) for sent in (announced, other)]
    assert [(each.run.has_root, each.experiment_run) for each in stored] == [(True, True), (False, False)]


async def test_reprocessing_applies_new_settings_and_keeps_the_revision(db, project):
    before = await receive(db, project, sent := trace(agent(chat(model="home-made"), app__release="2")))
    reader = RunReader(Prices({"home-made": ModelPrice(input=1, output=2)}), (), {"release": "app.release"})
    assert await runs.reprocess(db, reader, project, 0) == [before.key]
    async with db.read() as conn:
        [after] = await runs.newest(conn, project, runs.RunFilter(where={"release": "2"}), None, 10)
    assert (after.run.run_id, before.run.cost_nanos, after.run.cost_nanos) == (sent.run_id, None, 140_000)
    assert (after.revision, after.settles_at) == (before.revision, before.settles_at)


async def test_erased_content_stays_gone_through_resending_late_spans_and_reprocessing(db, project):
    sent = support_run(question="marker", answer="marker", result="marker", unknown="marker", error="marker")
    await receive(db, project, sent, sent.spans[:2])
    assert not await erase_run(db, READER, "another project", sent.run_id)
    assert await holding(db, "marker") == {"run_records"}
    assert await erase_run(db, READER, project, sent.run_id)
    await receive(db, project, sent)
    await runs.reprocess(db, READER, project, 0)
    stored, content = await runs.load_with_content(db, READER, project, sent.run_id)
    assert (stored.run, stored.content_erased, content.transcript) == (sent.run(), True, ())
    async with db.read() as conn:
        [records] = (await spans.get_records(conn, {stored.key: sent.run_id})).values()
    assert (len(records), await holding(db, "marker")) == (4, set())
