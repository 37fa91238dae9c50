"""`jurat why` on two windows of runs that have 20 attributes, beside one summary grouped by one of them."""

import random
import time
from datetime import timedelta
from statistics import median

import sqlalchemy as sa

from benchmarks.figures import ratio
from store.database import now
from store.tables.traces import run_metadata, runs
from tests.support.scores import FAIL, PASS, scorer

_NAMES = ("release", *(f"a{number}" for number in range(19)))
_PAGE = 1000


async def measure(rig):
    jurat, size = await rig.start(), rig.plan.of(100_000)
    await fill(await scorer(rig.server.db, jurat.project), size)
    query = {"evaluator_id": "completed", "version": 1}
    why, answer = await _timed(lambda: jurat.get("/evaluation/why", **query, since="1h"))
    assert [(each["name"], each["value"]) for each in answer["slices"][:1]] == [("release", "0")]
    grouped, _ = await _timed(lambda: jurat.get("/evaluation/summaries", **query, group_by="release"))
    yield ratio(f"Why on {size:,} runs, to one grouped summary", why, grouped, "s")


async def fill(scores, size):
    """Half of the runs arrived 90 minutes ago. Since then, a fifth of the runs pass 30 points less often."""
    chance = random.Random(1)
    for start in range(0, size, _PAGE):
        is_later = start >= size / 2
        ids = await scores.runs(_PAGE, now() - timedelta(minutes=0 if is_later else 90))
        values = {run_id: [str(chance.randrange(5)) for _ in _NAMES] for run_id in ids}
        async with scores.db.write() as conn:
            keys = await conn.execute(
                sa.select(runs.c.run_id, runs.c.id)
                .filter_by(project_id=scores.project_id)
                .where(runs.c.run_id.in_(ids))
            )
            rows = [
                {"run": key, "name": name, "value": value}
                for run_id, key in keys
                for name, value in zip(_NAMES, values[run_id], strict=True)
            ]
            await conn.execute(run_metadata.insert(), rows)
            rates = {run_id: 0.6 if is_later and own[0] == "0" else 0.9 for run_id, own in values.items()}
            await scores.put(
                conn, {run: PASS if chance.random() < rate else FAIL for run, rate in rates.items()}
            )


async def _timed(ask):
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        answer = await ask()
        seconds.append(time.perf_counter() - began)
    return median(seconds), answer
