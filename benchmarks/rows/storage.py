"""What spans take on disk, and how long a day of them takes to expire."""

import asyncio
import threading
import time
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

import sqlalchemy as sa

from benchmarks import copies
from benchmarks.figures import Figure, p95, ratio
from benchmarks.load import Requester, timed
from benchmarks.rig import Rig
from engine.traces.wire.files import decode_file
from services.search.indexing import index_next_page
from store.database import now
from store.tables.traces import HOLDS_CONTENT, RUN_AWAITS_INDEX, run_records, runs
from store.traces import days, ingestion, spans
from tests.support import tau_bench
from tests.support.captures import READER
from tests.support.scores import PASS, scorer
from tests.support.waiting import until

_TURNS_A_SESSION = 4
_RUNS_A_PAGE = 1000
_PAUSE_SECONDS = 0.5
_SECONDS_A_RUN = 60 / 100_000


async def disk(rig):
    """Each way of sending has a database of its own. The figures count every table and index."""
    if not tau_bench.PATH:
        print("  The row `disk` needs JURAT_TEST_TAU_BENCH. See tests/support/tau_bench.py.")
        return
    conversations = tau_bench.conversations()
    sent = [tau_bench.as_trace(conversations[n % len(conversations)]) for n in range(rig.plan.of(2000))]
    every_span = [span for each in sent for span in each.spans]
    attribute_bytes = sum(map(_attribute_bytes, every_span))
    whole = [each.body() for each in sent]
    # The root ends last, so an exporter sends it last.
    in_parts = [each.body(part) for each in sent for part in _in_threes(each.spans[1:] + each.spans[:1])]
    for name, bodies, search in (
        ("sent whole", whole, False),
        ("in parts", in_parts, False),
        ("with search", whole, True),
    ):
        async with Rig(rig.plan, rig.cluster) as own:
            own.server.configure(search=search)
            grown = await _growth(own, bodies, search)
        per_run = (grown / len(sent) / 1000, attribute_bytes / len(sent) / 1000)
        yield ratio(f"Disk for tau-bench, to its attributes: {name}", *per_run, "KB a run", ("at most", 0.2))
        yield Figure(
            "  Bytes a span", grown / len(every_span), f"{len(every_span) / len(sent):.1f} spans a run"
        )


async def expiry(rig):
    """Two past days are stored, indexed and scored. One is deleted, and a smaller one loses its content."""
    rig.server.configure(search=True)
    jurat, count, db = await rig.start(), rig.plan.of(100_000), rig.server.db
    await rig.process.stop()  # It would drop a past day's partition before the first run was in it.
    for age, size in ((20, count), (10, count // 5)):
        await _store_day(db, jurat.project, size, age)
    while await index_next_page(SimpleNamespace(db=db, reader=READER)):
        pass
    rig.process, limits = await rig.server.start(), {}
    await copies.ingest(jurat, copies.RUNS_A_REQUEST)  # The first request loads the price table.
    for work, size, limit, age, left in (
        ("Deleting", count, "span_retention_days", 15, sa.true()),
        ("Erasing the content of", count // 5, "content_retention_days", 5, HOLDS_CONTENT),
    ):
        limits[limit], stop = age, threading.Event()
        sending = asyncio.create_task(
            asyncio.to_thread(_keep_sending, Requester(rig.server.url, jurat.key), stop)
        )
        began, used = time.perf_counter(), rig.cpu_seconds()
        try:
            assert (await jurat.request("PUT", "/retention", json=limits)).is_success
            due = (
                runs.c.project_id == jurat.project.project_id,
                runs.c.received_at < now() - timedelta(days=age),
            )
            await _until_none(db, sa.exists().where(*due, left))
        finally:
            seconds = time.perf_counter() - began
            stop.set()
        waits = await sending
        cpu = sum(rig.cpu_seconds()[part] - used[part] for part in used.keys() & {"Jurat", "PostgreSQL"})
        target = ("under", _SECONDS_A_RUN * size)
        yield Figure(f"{work} a day of {size:,} runs, s", seconds, f"{cpu:.1f} s of CPU in all", target)
        rate = len(waits) * copies.RUNS_A_REQUEST * copies.SPANS_A_RUN / seconds
        detail = f"longest {1000 * max(waits):,.0f}, at {rate:,.0f} spans/s"
        yield Figure("  An export meanwhile: p95, ms", 1000 * p95(waits), detail)


async def bytes_used(rig):
    """The bytes of all tables and indexes. Free space that new rows will take is left out."""
    if not rig.cluster:
        query = "SELECT (page_count - freelist_count) * page_size "
        query += "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    else:
        query = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
    async with rig.server.db.read() as conn:
        if rig.cluster:
            await conn.exec_driver_sql("VACUUM")  # As autovacuum would within a minute.
        return int(await conn.scalar(sa.text(query)))


async def _growth(rig, bodies, search):
    jurat, db = await rig.start(), rig.server.db
    before = await bytes_used(rig)
    await timed(Requester(rig.server.url, jurat.key).export, bodies, copies.SENDERS)
    await _until_none(db, sa.exists(run_records.select()))
    if search:
        await _until_none(db, sa.exists().where(RUN_AWAITS_INDEX))
    return await bytes_used(rig) - before


async def _until_none(db, exists):
    async def is_done():
        await asyncio.sleep(0.25)
        async with db.read() as conn:
            return not await conn.scalar(sa.select(exists))

    await until(is_done, 1800)


async def _store_day(db, project, count, age):
    """Each page's sessions are apart from the others', and each run has one result."""
    scores, run_ids = await scorer(db, project, f"of-day-{age}"), copies.new_ids(count)

    def then():
        return now() - timedelta(days=age)

    for start in range(0, count, _RUNS_A_PAGE):
        page = run_ids[start : start + _RUNS_A_PAGE]
        sessions = max(1, len(page) // _TURNS_A_SESSION)
        body = b"".join(copies.in_session(each, page[n % sessions]) for n, each in enumerate(page))
        with patch.object(spans, "now", then), patch.object(days, "now", then):
            await ingestion.ingest(
                db, READER, project.project_id, decode_file(body).records, spans.Settling()
            )
        async with db.write() as conn:
            await scores.put(conn, dict.fromkeys(page, PASS))


def _keep_sending(requester, stop):
    """Returns the seconds that each request took."""
    waits = []
    while len(waits) < 2 or not stop.wait(_PAUSE_SECONDS):
        body, began = copies.body_of(copies.new_ids(copies.RUNS_A_REQUEST)), time.perf_counter()
        requester.export(body)
        waits.append(time.perf_counter() - began)
    return waits


def _in_threes(items):
    return [items[start : start + 3] for start in range(0, len(items), 3)]


def _attribute_bytes(span):
    return sum(len(pair.key) + (len(pair.value.string_value.encode()) or 8) for pair in span.attributes)
