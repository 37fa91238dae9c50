"""Work over a long history: a backfill of it, then reads and a sampling tick at two of its sizes."""

import asyncio
import os
import random
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

from benchmarks import copies, references
from benchmarks.figures import Figure, p95, ratio
from benchmarks.load import Requester
from benchmarks.rig import Rig
from engine.traces.wire.files import decode_file
from server import temporal, wiring
from server.settings import Settings
from services.sampling.sampler import sample
from store.monitoring import tallies
from store.sampling import run_queue
from store.traces import ingestion
from store.traces.spans import Settling
from tests.support.client import COMPLETED, Jurat
from tests.support.sampling import BACKFILLS, set_rule, start_backfill
from tests.support.waiting import until

_SAMPLES = 100
_TICKS = 60
_WARM_UP = 5
_READS = {
    "List of runs": "/runs",
    "List of results": "/evaluation/results?{its}",
    "List of evaluations, failed only": "/evaluation/evaluations?state=failed",
    "Summary by the hour": "/evaluation/summaries?{its}&every=1h&since=1d",
    "Explain": "/runs/{run}/explain",
}
_RUNS_A_TICK = 20
_ON_TOOL_ARGUMENTS = {
    "expression": "tool_calls.exists(c, c.name == 'lookup_order' && c.arguments.order_id.startsWith('A-'))"
}
_PEER_SCRIPT = Path(next(iter(references.__path__))) / "pydantic_evals_rate.py"


@dataclass(frozen=True)
class History:
    rig: Rig
    jurat: Jurat
    evaluator: dict
    run_ids: list[str]


async def measure(rig):
    few, many = rig.plan.of(10_000), rig.plan.of(100_000)
    large = await _history(rig, many)
    yield await _backfill(large)
    async with Rig(rig.plan, rig.cluster) as other:
        small = await _history(other, few)
        await _backfill_rate(small.jurat, small.evaluator)
        for each in (large, small):
            await set_rule(each.jurat, each.evaluator, rate=0.1)
            await caught_up(each.rig.server.db)
        works = {name: [_read(each, path) for each in (large, small)] for name, path in _READS.items()}
        times = {name: await in_turns(both, _SAMPLES) for name, both in works.items()}
        async with _ticker(large) as large_tick, _ticker(small) as small_tick:
            times["Sampling tick"] = await in_turns([large_tick, small_tick], _TICKS)
    for work, both in times.items():
        of_many, of_few = (1000 * p95(seconds) for seconds in both)
        detail = f"median {1000 * median(both[0]):.1f}"
        yield Figure(f"{work}: p95 at {many:,} runs, ms", of_many, detail, ("under", 100))
        yield ratio(f"  to that at {few:,}", of_many, of_few, "ms", ("under", 2))


async def expression(rig):
    """Both backfills cover the same runs. The expression must read each run's spans again."""
    history = await _history(rig, rig.plan.of(20_000))
    await history.jurat.set_policy()
    on_arguments = await history.jurat.evaluator(_ON_TOOL_ARGUMENTS)
    assertion = await _backfill_rate(history.jurat, history.evaluator)
    await caught_up(rig.server.db)
    rate = await _backfill_rate(history.jurat, on_arguments)
    yield ratio("Backfill by an expression, to an assertion", rate, assertion, "a second", ("at least", 0.2))


async def _history(rig, size):
    jurat = await rig.start()
    run_ids = await copies.ingest(jurat, size)
    await caught_up(rig.server.db)
    return History(rig, jurat, await jurat.evaluator(COMPLETED), run_ids)


async def _backfill(history):
    """The peer runs before and after, since a machine's speed drifts."""
    name, plan = f"Backfill of {len(history.run_ids):,} runs", history.rig.plan
    if not plan.pydantic_evals:
        return Figure(f"{name}, a second", await _backfill_rate(history.jurat, history.evaluator))
    before = await _peer_rate(plan.pydantic_evals, plan.of(10_000))
    rate = await _backfill_rate(history.jurat, history.evaluator)
    await caught_up(history.rig.server.db)
    peer = mean([before, await _peer_rate(plan.pydantic_evals, plan.of(10_000))])
    return ratio(f"{name}, to pydantic-evals", rate, peer, "a second", ("at least", 1.2))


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


async def caught_up(db):
    async def is_idle():
        await asyncio.sleep(0.5)
        async with db.read() as conn:
            return not await tallies.has_untallied(conn) and not await run_queue.any_settled(conn)

    await until(is_idle, 600)


async def in_turns(works, count):
    """Each work times itself. Taking turns, they meet the same disturbances."""
    rounds = [[await work() for work in works] for _ in range(_WARM_UP + count)]
    return list(zip(*rounds[_WARM_UP:], strict=True))


def _read(history, path):
    its = f"evaluator_id={history.evaluator['evaluator_id']}&version=1"
    return timed_read(history.jurat, lambda: path.format(its=its, run=random.choice(history.run_ids)))


def timed_read(jurat, next_path):
    requester = Requester(jurat.server.url, jurat.key)

    async def read():
        began = time.perf_counter()
        requester.request("GET", "/api/v1" + next_path())
        return time.perf_counter() - began

    return read


@asynccontextmanager
async def _ticker(history):
    """The benchmark ticks in the server's place. Each tick finds new runs, and starts a tenth of them."""
    server, project_id = history.rig.server, history.jurat.project.project_id
    await history.rig.process.stop()
    with patch.dict(os.environ, server.env):
        settings = Settings.load()
    async with (
        wiring.api_context(settings, server.db, await temporal.connect(settings)) as context,
        wiring.worker_resources(settings, context) as ctx,
    ):

        async def tick():
            records = decode_file(copies.body_of(copies.new_ids(_RUNS_A_TICK))).records
            await ingestion.ingest(server.db, ctx.reader, project_id, records, Settling())
            began = time.perf_counter()
            await sample(ctx)
            return time.perf_counter() - began

        yield tick
