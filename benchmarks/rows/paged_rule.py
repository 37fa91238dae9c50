"""A paged rule on all live traffic, while traces arrive as fast as Jurat takes them."""

import time

import sqlalchemy as sa

from benchmarks import copies
from benchmarks.figures import Figure, ratio
from store.tables.evaluations import evaluations
from tests.support.client import COMPLETED
from tests.support.sampling import RULES, set_rule
from tests.support.waiting import until

_TICK_SECONDS = 5


async def measure(rig):
    jurat, count = await rig.start(), rig.plan.of(60_000)
    alone = rig.plan.of(8000)
    began = time.perf_counter()
    await copies.ingest(jurat, alone)
    rate_alone = alone / (time.perf_counter() - began)
    rule = await set_rule(jurat, COMPLETED, paged=True)

    async def caught_up():
        found = await jurat.get(f"{RULES}/{rule['rule_id']}")
        return found["runs_selected"] == count and not found["backlog"]

    began = time.perf_counter()
    await copies.ingest(jurat, count)
    ingested = time.perf_counter()
    await until(caught_up, 3600)
    ended = time.perf_counter()
    async with rig.server.db.read() as conn:
        assert await conn.scalar(sa.select(sa.func.count()).where(evaluations.c.state == "scored")) == count
    name, rate = f"Paged rule on {count:,} live runs", count / (ingested - began)
    # A run waits up to a tick to be selected and another to be scored. Any longer is a backlog.
    detail = f"{count / (ended - began):,.0f} scored a second"
    yield Figure(f"{name}: behind at the end, s", ended - ingested, detail, ("under", 3 * _TICK_SECONDS))
    yield ratio("  ingestion meanwhile, to that with no rule", rate, rate_alone, "runs a second")
