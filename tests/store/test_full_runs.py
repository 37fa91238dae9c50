import pytest

from engine.traces import limits
from store.tenancy import projects
from store.traces import runs
from store.traces.ingestion import ingest
from store.traces.spans import Settling
from tests.support.captures import READER
from tests.support.spans import agent, chat, trace


@pytest.mark.parametrize("limit", ["RUN_RECORDS", "RUN_BYTES"])
async def test_a_full_run_says_that_it_lost_spans_and_stops_growing(db, monkeypatch, limit):
    sent = trace(agent(*(chat() for _ in range(9))))
    fits = 3 if limit == "RUN_RECORDS" else sum(record.size for record in sent.records()[:3])
    monkeypatch.setattr(limits, limit, fits)
    async with db.write() as conn:
        project_id = (await projects.ensure_first(conn)).project_id
    for some in (sent.spans[:3], None, None):
        await ingest(db, READER, project_id, sent.records(some), Settling())
    stored = await runs.load(db, READER, project_id, sent.run_id)
    assert (stored.run.lost_spans, stored.revision) == (2 if limit == "RUN_RECORDS" else 7, 2)
