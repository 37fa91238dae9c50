import re
from types import SimpleNamespace

import pytest

from activities.tick import PERIODIC_TASKS
from engine.options import Options
from store.columns import metadata
from tests.support.databases import POSTGRES, noted_statements

SMALL = {"tickets", "projects", "rules", "monitors", "batches", "search_purges", "project_retention"}


@pytest.mark.skipif(bool(POSTGRES), reason="PostgreSQL rightly scans empty tables.")
async def test_an_idle_tick_writes_one_row_and_scans_no_history(db):
    options = Options(content_retention_days=7, span_retention_days=30)
    ctx = SimpleNamespace(db=db, options=options, reader=None)
    with noted_statements() as statements:
        for chore in PERIODIC_TASKS:
            await chore(ctx)

    writes = [sql.split()[:3] for sql, _ in statements if not sql.startswith(("SELECT", "BEGIN"))]
    assert writes == [["INSERT", "INTO", "last_tick"]]
    async with db.read() as conn:
        plans = [
            await conn.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values) for sql, values in statements
        ]
    steps = [step.detail for plan in plans for step in plan]
    # A partial index holds only the rows that still need work.
    indexes = (index for table in metadata.tables.values() for index in table.indexes)
    partial = {index.name for index in indexes if index.dialect_options["sqlite"]["where"] is not None}
    scans = [re.match(r"SCAN (\w+)(?: USING .*INDEX (\w+))?", step) for step in steps]
    assert {scan[1] for scan in scans if scan and scan[2] not in partial} <= SMALL | {"CONSTANT"}
