"""Reads on ten days of 100,000 runs each, beside the same reads on a Jurat that has only the last day."""

import random
from datetime import timedelta

import sqlalchemy as sa

from benchmarks.figures import Figure, p95, ratio
from benchmarks.rig import Rig
from benchmarks.rows.history import caught_up, in_turns, timed_read
from store.database import now
from store.tables.traces import runs
from tests.support.scores import FAIL, PASS, scorer
from tests.support.spans import support_run

_SAMPLES = 40
_BATCHES_A_DAY = 100
_ITS = "evaluator_id=completed&version=1"
_READS = {
    "List of runs": "/runs",
    "List of failures": f"/evaluation/results?{_ITS}&label=fail",
    "Summary of a day, by the hour": f"/evaluation/summaries?{_ITS}&every=1h&since=1d",
    "Summary of everything": f"/evaluation/summaries?{_ITS}",
    "Summary of a day, by release": f"/evaluation/summaries?{_ITS}&since=1d&group_by=release",
    "Why, on six hours": f"/evaluation/why?{_ITS}&since=6h",
    "A filtered monitor's whole window": "/evaluation/monitors/quality",
}
_MONITOR = {"monitor_id": "quality", "floor": 0.5, "window": "6h", "where": {"release": "1"}}


async def measure(rig):
    a_day = rig.plan.of(100_000)
    async with Rig(rig.plan, rig.cluster) as other:
        both = [await _history(rig, a_day, days=10), await _history(other, a_day, days=1)]
        for work, path in _READS.items():
            times = await in_turns([timed_read(jurat, lambda path=path: path) for jurat in both], _SAMPLES)
            of_many, of_few = (1000 * p95(seconds) for seconds in times)
            yield Figure(f"{work}: p95 at {10 * a_day:,} runs, ms", of_many)
            yield ratio(f"  to that at {a_day:,}", of_many, of_few, "ms", ("under", 2))


async def _history(rig, a_day, days):
    """Every run has the facts of one real run, and a result. None has spans, which no read here touches."""
    jurat, chance = await rig.start(), random.Random(1)
    scores, db = await scorer(rig.server.db, jurat.project), rig.server.db
    real = runs.c.run_id == await jurat.ingest(support_run())
    async with db.read() as conn:
        copied = runs.c["facts", "step_values", "has_root", "status", "service", "step_count"]
        facts = (await conn.execute(sa.select(*copied).where(real))).one()._asdict()
    for batch in range(days * _BATCHES_A_DAY, 0, -1):
        outcomes = chance.choices([PASS, FAIL], [9, 1], k=max(1, a_day // _BATCHES_A_DAY))
        at = now() - timedelta(days=batch / _BATCHES_A_DAY)
        run_ids = await scores.runs(len(outcomes), at, facts, release=str(batch % 5))
        async with db.write() as conn:
            await scores.put(conn, dict(zip(run_ids, outcomes, strict=True)))
    await jurat.put(
        "/evaluation/monitors", _MONITOR | {"evaluator": {"evaluator_id": "completed", "version": 1}}
    )
    await caught_up(db)
    return jurat
