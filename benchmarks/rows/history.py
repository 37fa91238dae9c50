"""Work over a long history: a backfill of it, then reads and a sampling tick at two of its sizes."""

import asyncio
import os
import random
import time
from pathlib import Path
from unittest.mock import patch

from activities.sampling import sample
from benchmarks import copies, references
from benchmarks.figures import Figure, p95, ratio
from benchmarks.load import Requester, timed
from cli.server import temporal, wiring
from cli.settings.server import Settings
from engine.traces.wire.files import decode_file
from store import ingestion, tallies
from store.spans import Settling
from tests.support.client import COMPLETED
from tests.support.sampling import BACKFILLS, RULES, set_rule, start_backfill
from tests.support.waiting import until

_SAMPLES = 100
_TICKS = 20
_RUNS_A_TICK = 20
_PEER_SCRIPT = Path(next(iter(references.__path__))) / "pydantic_evals_rate.py"


async def measure(rig):
    jurat, sizes = await rig.start(), (rig.plan.of(10_000), rig.plan.of(100_000))
    run_ids, times = [], []
    for size in sizes:
        run_ids += await copies.ingest(jurat, size - len(run_ids))
        evaluator = await jurat.evaluator(COMPLETED)
        rate = await _backfill_rate(jurat, evaluator)
        rule = await set_rule(jurat, evaluator, rate=0.1)
        await until(lambda: _tallied(rig.server.db), 600)
        times.append(
            {**await _reads(rig, jurat, evaluator, run_ids), "Sampling tick": await _ticks(rig, jurat)}
        )
        await jurat.request("DELETE", f"{RULES}/{rule['rule_id']}")
    name = f"Backfill of {sizes[1]:,} runs"
    if rig.plan.pydantic_evals:
        peer = await _peer_rate(rig.plan.pydantic_evals, rig.plan.of(10_000))
        yield ratio(f"{name}, to pydantic-evals", rate, peer, "a second", ("at least", 1))
    else:
        yield Figure(f"{name}, a second", rate)
    for work, seconds in times[1].items():
        large, small = 1000 * p95(seconds), 1000 * p95(times[0][work])
        yield Figure(f"{work}: p95 at {sizes[1]:,} runs, ms", large, target=("under", 100))
        yield ratio(f"  to that at {sizes[0]:,}", large, small, "ms", ("under", 2))


async def _backfill_rate(jurat, evaluator):
    began = time.perf_counter()
    backfill = await start_backfill(jurat, evaluator)
    while backfill["state"] == "running":
        await asyncio.sleep(0.2)
        backfill = await jurat.get(f"{BACKFILLS}/{backfill['backfill_id']}")
    assert backfill["counts"]["scored"] == backfill["total"]
    return backfill["total"] / (time.perf_counter() - began)


async def _peer_rate(python, count):
    process = await asyncio.create_subprocess_exec(
        python, "-I", _PEER_SCRIPT, str(count), env={}, stdout=asyncio.subprocess.PIPE
    )
    return float((await process.communicate())[0])


async def _tallied(db):
    async with db.read() as conn:
        return not await tallies.has_untallied(conn)


async def _reads(rig, jurat, evaluator, run_ids):
    its = f"evaluator_id={evaluator['evaluator_id']}&version=1"
    paths = {
        "List of runs": "/runs",
        "List of results": f"/evaluation/results?{its}",
        "List of evaluations, failed only": "/evaluation/evaluations?state=failed",
        "Summary by the hour": f"/evaluation/summaries?{its}&every=1h&since=1d",
        "Explain": "/runs/{}/explain",
    }
    requester, times = Requester(rig.server.url, jurat.key), {}
    for name, path in paths.items():
        asked = [f"/api/v1{path.format(random.choice(run_ids))}" for _ in range(_SAMPLES + 5)]
        times[name] = (await timed(lambda each: requester.request("GET", each), asked)).each[5:]
    return times


async def _ticks(rig, jurat):
    """The benchmark ticks in the server's place. Each tick finds new runs, and starts a tenth of them."""
    await rig.process.stop()
    with patch.dict(os.environ, rig.server.env):
        settings = Settings.load()
    db, times = rig.server.db, []
    async with (
        wiring.api_context(settings, db, await temporal.connect(settings)) as context,
        wiring.worker_resources(settings, context) as res,
    ):
        for _ in range(_TICKS + 2):
            records = decode_file(copies.body_of(copies.new_ids(_RUNS_A_TICK))).records
            await ingestion.ingest(db, res.reader, jurat.project.project_id, records, Settling())
            began = time.perf_counter()
            await sample(res)
            times.append(time.perf_counter() - began)
    rig.process = await rig.server.start()
    return times[2:]
