"""Runs' records in packs and loose: reading, packing, erasing and expiring both."""

import random
import secrets
from contextlib import aclosing, asynccontextmanager
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa

from engine.evaluations.evaluation import ExecutionResult
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Label, Scored
from engine.evaluations.provenance import PolicyDecision, Provenance
from engine.options import Options
from engine.policy import ContentKind
from engine.traces import packs
from engine.traces.records import Record, Signal
from services.search.indexing import index_next_page
from services.traces.erasure import erase_run, erase_runs
from services.traces.retention import enforce_retention
from store.database import Database, now
from store.evaluations import evaluations
from store.schema import migrate
from store.tables.erasures import run_users
from store.tables.search import explanation_terms, run_terms
from store.tables.traces import run_packs, run_records, runs
from store.tenancy import projects
from store.traces import days, packing, spans
from store.traces.ingestion import ingest
from store.traces.runs import load_with_content
from tests.support.captures import READER
from tests.support.databases import POSTGRES, migrate_to, noted_statements
from tests.support.pgbouncer import PGBOUNCER, pooled
from tests.support.scores import scorer
from tests.support.spans import agent, chat, support_run, trace
from tests.support.tables import holding

on_postgres = pytest.mark.skipif(not POSTGRES, reason="Only PostgreSQL has partitions.")
SECRET = "a zebra, a zebra, a zebra and one more zebra"


async def first_project(db):
    async with db.write() as conn:
        return (await projects.ensure_first(conn)).project_id


@pytest.fixture
async def project(db):
    return await first_project(db)


async def send(db, project, records, age=0):
    """As if it were `age` days ago."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (spans, days):
            patch.setattr(module, "now", lambda: now() - timedelta(days=age))
        return (await ingest(db, READER, project, records, spans.Settling())).new_records


async def stored(db, sent, revision=None):
    async with db.read() as conn:
        key = await conn.scalar(sa.select(runs.c.id).filter_by(run_id=sent.run_id))
        return (await spans.get_records(conn, {key: sent.run_id}, revision and {key: revision}))[key]


async def rows_in(db, *tables):
    async with db.read() as conn:
        return [await conn.scalar(sa.select(sa.func.count()).select_from(table)) for table in tables]


async def expire(db, **limits):
    await enforce_retention(
        SimpleNamespace(db=db, reader=READER, options=Options(tick_seconds=600, **limits))
    )


async def partitions(db):
    async with db.read() as conn:
        query = "SELECT count(*) FROM pg_inherits WHERE inhparent = 'run_packs'::regclass"
        return await conn.scalar(sa.text(query))


def test_a_repeat_far_back_is_stored_once_and_a_damaged_pack_is_one_unreadable_span():
    text = random.Random(0).randbytes(3_000_000)
    records = [(n, Record("run", f"{n}-x", Signal.LOGS, b"", b"\n", bytes([n]) + text)) for n in range(3)]
    packed = packs.pack(records)
    assert (packs.unpack("run", packed) == records, len(packed.data) < 1.01 * len(text)) == (True, True)
    for wanted in (["1-x", "1", "x"], ["1-x", *map(str, range(30))]):
        assert packs.ids_among(packed.record_ids, wanted) == {"1-x"}
    [(_, damaged)] = packs.unpack("run", packed._replace(data=packed.data[:-9] + bytes(9)))
    assert READER.without_content([damaged]) == []


async def test_a_run_sent_span_by_span_ends_as_small_as_a_whole_one_and_byte_for_byte(db, project):
    said = [secrets.token_hex(200) for _ in range(12)]
    whole, parts = (trace(agent(*(chat(question=" ".join(said[: n + 1])) for n in range(12)))) for _ in "ab")
    await send(db, project, whole.records())
    arrived = random.Random(0).sample(parts.records(), 13)
    for count, record in enumerate(arrived, 1):
        assert await send(db, project, [record, arrived[0]]) == 1
        if count == 7:
            assert await packing.pack_settled(db, 60) == 1
        assert await stored(db, parts) == arrived[:count]
    assert await packing.pack_settled(db, 60) == 1
    assert await send(db, project, arrived + whole.records()) == 0
    assert (await stored(db, parts), await stored(db, parts, revision=9)) == (arrived, arrived[:9])
    assert (await stored(db, whole), await rows_in(db, run_records)) == (whole.records(), [0])
    async with db.read() as conn:
        one, other = map(len, await conn.scalars(sa.select(run_packs.c.data).order_by(run_packs.c.run)))
    assert other < 1.05 * one < 0.15 * sum(record.size for record in arrived)


@pytest.mark.parametrize("change", ["grows", "is erased", "is deleted"])
async def test_a_run_that_changes_while_it_is_compressed_keeps_the_change(db, project, monkeypatch, change):
    sent, write = support_run(SECRET), db.write
    root, *children = sent.records()
    await send(db, project, children)

    @asynccontextmanager
    async def write_after_the_change():
        monkeypatch.undo()
        if change == "grows":
            await send(db, project, [root])
        else:
            await erase_run(db, READER, project, sent.run_id, with_spans=change == "is deleted")
        async with write() as conn:
            yield conn

    monkeypatch.setattr(db, "write", write_after_the_change)
    assert await packing.pack_settled(db, 60) == 0
    if change == "grows":
        assert await stored(db, sent) == [*children, root]
    else:
        assert await holding(db, "zebra") == set()


@pytest.mark.parametrize("with_spans", [False, True])
async def test_erasure_reaches_both_forms_and_the_search_for_text_sees_into_packs(
    db, database_url, project, with_spans
):
    sent = support_run(SECRET * 20, result="a late okapi")
    late = sent.records(sent.spans[2:3])
    await send(db, project, [record for record in sent.records() if record not in late])
    await send(db, project, late)
    async with db.read() as conn:
        data = await conn.scalar(sa.select(run_packs.c.data))
    assert (SECRET * 20).encode() not in data
    assert await holding(db, SECRET * 20) == await holding(db, "okapi") == {"run_records"}

    async def in_the_file():
        await db.aclose()  # The last connection to close empties the write-ahead log into the file.
        content = Path(sa.make_url(database_url).database).read_bytes()  # noqa: ASYNC240
        return [each in content for each in (data[-40:], b"okapi")]

    assert POSTGRES or await in_the_file() == [True, True]
    await erase_run(db, READER, project, sent.run_id, with_spans)
    assert await holding(db, "zebra") == await holding(db, "okapi") == set()
    assert POSTGRES or await in_the_file() == [False, False]


@pytest.mark.slow
async def test_released_rows_are_read_erased_and_expired_while_the_tick_moves_them(database_url, monkeypatch):
    async with aclosing(Database(database_url)) as db:
        await migrate_to(db, "0034")
        project, sent = await first_project(db), [support_run(f"word-{n}") for n in range(6)]
        async with db.write() as conn:
            for key, each in enumerate(sent, 1):
                row = {"project_id": project, "run_id": each.run_id, "revision": 1, "record_count": 4}
                times = spans.Settling().from_now() | {
                    "received_at": now() - timedelta(days=9 * (key % 3 == 0))
                }
                await conn.execute(runs.insert().values(**row, **times))
                await spans.insert(conn, [(key, 1, each.records())])
        await migrate(db)
        assert await rows_in(db, run_records, run_packs) == [24, 0]

        monkeypatch.setattr(packing, "_RUNS_A_PAGE", 3)
        assert await packing.pack_settled(db, seconds=0) == 3
        assert [await stored(db, each) for each in sent] == [each.records() for each in sent]
        assert await send(db, project, [record for each in sent for record in each.records()]) == 0
        for each in (sent[0], sent[3]):
            await erase_run(db, READER, project, each.run_id)
        await expire(db, span_retention_days=7)
        assert [n for n in range(6) if await holding(db, f"word-{n}")] == [1, 4]

        assert await packing.pack_settled(db, 60) == 1
        assert await rows_in(db, run_records, run_packs) == [0, 4]
        assert (await load_with_content(db, READER, project, sent[1].run_id))[1].question.text == "word-1"


@pytest.mark.parametrize("limit", ["span_retention_days", "content_retention_days"])
async def test_many_runs_expire_in_the_statements_that_two_take(db, project, limit):
    scores, seen = await scorer(db), Provenance("digest", policy=PolicyDecision(tuple(ContentKind)))
    result, counts = ExecutionResult(Scored(0, Label.FAIL, SECRET), seen), []
    await send(db, project, support_run(session__id="0", user__id="stays").records())
    for size in (2, 40):
        sent = [support_run(SECRET, session__id=str(n % 4), user__id="goes") for n in range(size)]
        await send(db, project, [record for each in sent for record in each.records()], age=9 + size)
        async with db.write() as conn:
            results = [(scores.request(each.run_id, Origin.BACKFILL), result) for each in sent]
            await evaluations.put_results(conn, results, "test")
        await index_next_page(SimpleNamespace(db=db, reader=READER))
        assert await holding(db, "zebra") == {"run_records", "evaluations"}
        assert await rows_in(db, run_terms, explanation_terms) == [size + 1, size]
        with noted_statements() as statements:
            await expire(db, **{limit: 7})
        assert await holding(db, "zebra") == await holding(db, "goes") == set()
        assert await rows_in(db, run_terms, explanation_terms) == [1, 0]
        counts.append(len(statements))
    assert counts[0] == counts[1]
    # Only the session that still has a run with content keeps its links to the user.
    assert await rows_in(db, run_users, evaluations.evaluations) == [1 + 10, 42]
    if not POSTGRES:
        async with db.read() as conn:
            plans = [
                (step[-1], sql)
                for sql, values in statements
                if " IN (" in sql
                for step in await conn.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)
            ]
        large = ("runs", "run_", "evaluations", "outside_scores", "labels", "answers", "dataset_items")
        of_large = [(step, sql) for step, sql in plans if step.split()[1].startswith(large)]
        slow = [sql for step, sql in of_large if step.startswith("SCAN") or step.endswith("(project_id=?)")]
        assert of_large
        assert not slow, "\n".join(slow)


async def test_a_span_that_comes_as_its_run_expires_spares_the_run(db, project):
    sent = support_run()
    await send(db, project, sent.records()[:2], age=9)
    await send(db, project, sent.records())
    cutoff = now() - timedelta(days=7)
    assert await erase_runs(db, READER, project, [sent.run_id], True, before=cutoff) is None
    assert await stored(db, sent) == sent.records()


@on_postgres
@pytest.mark.slow
@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed.")
async def test_a_day_is_dropped_once_nothing_needs_it_and_never_holds_up_a_backup(db, database_url, project):
    async with pooled(database_url, 2) as url, aclosing(Database(url)) as db:
        deleted, erased, late = support_run(), support_run(), support_run()
        await send(db, project, deleted.records(), age=40)
        await send(db, project, erased.records(), age=20)
        await send(db, project, late.records()[:2], age=41)
        await send(db, project, late.records())
        with psycopg.connect(database_url) as backup:
            backup.execute("LOCK TABLE run_packs IN ACCESS SHARE MODE")
            await expire(db, span_retention_days=30, content_retention_days=7)
            assert await partitions(db) == 4
            await send(db, project, support_run().records())
            assert await partitions(db) == 5
        await expire(db)
        assert (await partitions(db), await stored(db, late)) == (3, late.records())
        await packing.pack_settled(db, 60)
        await expire(db)
        assert (await partitions(db), await stored(db, late)) == (2, late.records())
        assert len(await stored(db, erased)) == 4


@on_postgres
async def test_a_role_that_owns_no_table_still_stores_and_expires(db, database_url, project):
    await send(db, project, support_run(SECRET).records(), age=20)
    role = f"jurat_test_{secrets.token_hex(6)}"
    url = sa.make_url(database_url).update_query_dict({"options": f"-c role={role}"})
    with psycopg.connect(database_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {role} IN ROLE pg_read_all_data, pg_write_all_data")
        try:
            async with aclosing(Database(url.render_as_string(hide_password=False))) as limited:
                kept = support_run()
                await send(limited, project, support_run(SECRET).records(), age=9)
                await send(limited, project, kept.records())
                await expire(limited, span_retention_days=7)
                assert (await holding(limited, "zebra"), await stored(limited, kept)) == (
                    set(),
                    kept.records(),
                )
                assert await partitions(limited) == 2
        finally:
            owner.execute(f"DROP ROLE {role}")
