"""The index itself, with no tick: each test says when the indexer runs."""

import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from engine.access import Caller, Scope
from engine.evaluations.evaluation import ExecutionResult
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Label, Scored
from engine.evaluations.provenance import PolicyDecision, Provenance
from engine.options import Options
from engine.policy import ContentKind, Grid
from engine.search.texts import Place
from services.paging import Paging
from services.problems import Problem
from services.search import indexing, search
from services.traces.erasure import erase_run
from store.database import Database
from store.evaluations import evaluations
from store.schema import migrate
from store.search.candidates import SearchFilter
from store.tables.search import explanation_terms, run_terms
from store.tables.traces import runs as run_table
from store.tenancy import policies, projects
from store.traces import runs, spans
from store.traces.ingestion import ingest
from tests.support.captures import READER
from tests.support.client import ALLOWED
from tests.support.databases import POSTGRES, migrate_to, noted_statements
from tests.support.scores import scorer
from tests.support.spans import support_run

pytestmark = pytest.mark.slow


class Project:
    def __init__(self, db, project):
        self.db, self.project, self.id = db, project, project.project_id
        self.ctx = SimpleNamespace(db=db, reader=READER, options=Options(tick_seconds=60))

    async def add(self, *traces):
        records = [record for each in traces for record in each.records()]
        await ingest(self.db, READER, self.id, records, spans.Settling())
        return traces[0].run_id

    async def explain(self, run_id, explanation):
        request = (await scorer(self.db, self.project, f"of-{run_id}")).request(run_id, Origin.BACKFILL)
        seen = Provenance("digest", policy=PolicyDecision(tuple(ContentKind)))
        result = ExecutionResult(Scored(0, Label.FAIL, explanation), seen)
        async with self.db.write() as conn:
            await evaluations.put_results(conn, [(request, result)], "test")

    async def tick(self):
        await indexing.update_search_index(self.ctx)

    async def search(self, typed, paging=None):
        caller = Caller(self.project, "key", "key", frozenset(Scope))
        return await search.page(self.ctx, caller, typed, list(Place), SearchFilter(), paging or Paging())

    async def found(self, typed):
        return [hit.run_id for hit in (await self.search(typed)).items]

    async def terms(self):
        """Every term in the tables, and on SQLite the bytes of the FTS5 tables too."""
        async with self.db.read() as conn:
            rows = [
                await conn.scalars(sa.select(table.c.checksums)) for table in (run_terms, explanation_terms)
            ]
            held = {term for some in rows for row in some for term in row.split()}
            names = () if POSTGRES else ("run_terms_index_data", "explanation_terms_index_data")
            blocks = [await conn.scalars(sa.text(f"SELECT block FROM {name}")) for name in names]
        return held, b"".join(block for some in blocks for block in some)


async def readable_project(db):
    async with db.write() as conn:
        project = await projects.ensure_first(conn)
        await policies.put(conn, project.project_id, Grid(model_transcript=ALLOWED, tool_arguments=ALLOWED))
    return Project(db, project)


@pytest.fixture(autouse=True)
def only_the_index(monkeypatch):
    monkeypatch.setattr(search, "_FEW_UNINDEXED", 0)


@pytest.fixture
async def project(db):
    return await readable_project(db)


async def test_both_databases_find_the_same_in_any_text_of_any_length(project):
    chance = random.Random(1)
    many = [f"w{chance.randrange(10**9)}" for _ in range(51_000)]
    texts = {
        "A-1234 #W2378156 mia@example.com": "Mia@Example.com has a-1234 and #w2378156.",
        "cafe 退款 возврат": "CAFÉ: 我要退款了, Возврат",
        '"before after"': "before\0after " + "x" * 5000,
        "AND NOT NEAR* & !x:*": "x is near, and not far",
        '"the very end"': "the very the end " * 5000 + "the very end",
        f"{many[0]} fits": " ".join(many[:49_000]) + " fits",
        f"{many[-1]} overflows": " ".join(many) + " overflows",
    }
    run_ids = {typed: await project.add(support_run(result=text)) for typed, text in texts.items()}
    await project.tick()

    assert "toolong" in (await project.terms())[0]
    assert {typed: await project.found(typed) for typed in texts} == {t: [r] for t, r in run_ids.items()}
    assert await project.found("1234-A") == []


async def test_a_late_span_and_reprocessing_are_indexed_and_reported_until_then(project):
    sent = support_run(result="zebra")
    early = [record for record in sent.records() if b"zebra" not in record.payload]
    await ingest(project.db, READER, project.id, early, spans.Settling())
    await project.tick()
    await project.add(sent)

    behind = await project.search("zebra")
    assert (behind.items, behind.unindexed) == ([], 1)
    assert "The index is behind" in behind.warnings[0]
    await project.tick()
    assert await project.found("zebra") == [sent.run_id]
    assert (await project.search("zebra")).warnings == []
    await runs.reprocess(project.db, READER, project.id, 0)
    assert (await project.search("zebra")).unindexed == 1


@pytest.mark.parametrize("with_spans", [False, True])
async def test_an_erasure_leaves_no_term_even_in_the_fts_tables(project, with_spans):
    kept = await project.add(support_run())
    await project.explain(kept, "It is fine.")
    await project.tick()
    others, _ = await project.terms()
    run_id = await project.add(support_run("Is my zebra late?", "Your zebra is lost."))
    await project.explain(run_id, "It lost a zebra.")
    await project.tick()
    held, stored = await project.terms()
    # FTS5 leaves out the start that a term shares with the one before.
    ends = {term[-6:] for term in held if len(term) > 6} - {term[-6:] for term in others}
    own = [end.encode() for end in ends]
    assert POSTGRES or any(term in stored for term in own)
    assert await project.found("zebra") == [run_id, run_id]

    await erase_run(project.db, READER, project.id, run_id, with_spans)

    assert (await project.terms())[0] == others
    await project.tick()
    held, stored = await project.terms()
    assert (held, [term for term in own if term in stored]) == (others, [])
    assert await project.found("fine") == await project.found("friday") == [kept]


@pytest.mark.parametrize("is_explained", [True, False])
async def test_what_is_erased_while_the_indexer_reads_it_is_not_indexed(project, monkeypatch, is_explained):
    run_id = await project.add(support_run())
    if is_explained:
        await project.explain(run_id, "It lost a zebra.")
    write = project.db.write

    @asynccontextmanager
    async def write_after_an_erasure():
        monkeypatch.setattr(project.db, "write", write)
        await erase_run(project.db, READER, project.id, run_id)
        async with write() as conn:
            yield conn

    monkeypatch.setattr(project.db, "write", write_after_an_erasure)
    await indexing.index_next_page(project.ctx)
    assert (await project.terms())[0] == set()
    await project.tick()
    assert (await project.terms())[0] == set()
    assert (await project.search("zebra")).unindexed == 0


async def test_turning_search_off_deletes_the_index_and_turning_it_on_catches_up(project):
    run_id = await project.add(support_run("zebra"))
    await project.explain(run_id, "A zebra.")
    await project.tick()

    project.ctx.options = Options(search=False, tick_seconds=60)
    await project.tick()

    assert (await project.terms())[0] == set()
    with pytest.raises(Problem, match="search_off"):
        await project.search("zebra")
    project.ctx.options = Options(tick_seconds=60)
    assert (await project.search("zebra")).unindexed == 2
    await project.tick()
    assert await project.found("zebra") == [run_id, run_id]


async def test_a_run_of_the_last_release_is_found_after_the_upgrade(database_url):
    db, sent = Database(database_url), support_run("zebra")
    await migrate_to(db, "0024")
    project = await readable_project(db)
    async with db.write() as conn:
        row = {"project_id": project.id, "run_id": sent.run_id, "id": 1, **spans.Settling().from_now()}
        await conn.execute(run_table.insert().values(row))
        await spans.insert(conn, [(1, 0, sent.records())])
    await migrate(db)

    assert (await project.search("zebra")).unindexed == 1
    await project.tick()
    assert await project.found("zebra") == [sent.run_id]
    await db.aclose()


async def test_what_was_indexed_with_longer_terms_is_indexed_again(database_url):
    db = Database(database_url)
    await migrate_to(db, "0038")
    project = await readable_project(db)
    run_id = await project.add(support_run("zebra"))
    await project.explain(run_id, "It lost a zebra.")
    async with db.write() as conn:
        for owners, table in (("runs", run_terms), ("evaluations", explanation_terms)):
            await conn.exec_driver_sql(f"UPDATE {owners} SET awaiting_index = false")
            await conn.exec_driver_sql(f"INSERT INTO {table.name} VALUES (1, 'b0123abcd')")
    await migrate(db)

    with pytest.raises(sa.exc.DBAPIError, match="terms"):
        async with db.write() as conn:  # As a worker of the old release would.
            await conn.exec_driver_sql("INSERT INTO run_terms (owner, terms) VALUES (1, 'b0123abcd')")
    assert (await project.search("zebra")).unindexed == 2
    await project.tick()
    assert await project.found("zebra") == [run_id, run_id]
    assert "b0123abcd" not in (await project.terms())[0]
    await db.aclose()


@pytest.mark.skipif(not POSTGRES, reason="It is about PostgreSQL's planner.")
async def test_postgresql_searches_by_the_index_and_keeps_no_term_in_its_statistics(project):
    await project.add(*(support_run("zebra") for _ in range(5)))
    await project.tick()
    with noted_statements() as statements:
        assert len(await project.found("zebra")) == 5
    sql, values = next(each for each in statements if "run_terms" in each[0])
    async with project.db.write() as conn:
        await conn.exec_driver_sql("ANALYZE run_terms")
        await conn.exec_driver_sql("SET LOCAL enable_seqscan = off")
        plan = (await conn.exec_driver_sql(f"EXPLAIN {sql}", values)).scalars().all()
        kept = await conn.exec_driver_sql("SELECT attname FROM pg_stats WHERE tablename ~ '^run_terms'")
    assert any("Index Scan on run_terms_index" in step for step in plan), plan
    assert kept.scalars().all() == ["owner"]


async def test_a_page_that_runs_out_of_time_can_be_continued(project, monkeypatch):
    sent = [support_run("zebra") for _ in range(3)]
    await project.add(*sent)
    await project.tick()
    monkeypatch.setattr(search, "_SECONDS_A_PAGE", -1)

    pages = [await project.search("zebra")]
    while cursor := pages[-1].next_cursor:
        pages.append(await project.search("zebra", Paging(cursor=cursor)))

    assert sorted([hit.run_id for hit in page.items] for page in pages) == sorted([s.run_id] for s in sent)
