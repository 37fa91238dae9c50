"""What thousands of evaluations cost while they wait for a person, and how soon one carries on."""

import asyncio
import time
from statistics import median

import psutil

from benchmarks import copies
from benchmarks.figures import Figure
from benchmarks.load import Requester, timed
from tests.support.client import GATED
from tests.support.scripted_model import replies
from tests.support.scripted_model.judge import plausible_judge
from tests.support.waiting import until

_WATCHED_SECONDS = 30
_APPROVED = 20


async def measure(rig):
    jurat, count = await rig.start(), rig.plan.of(50_000)
    requester, evaluator = Requester(rig.server.url, jurat.key), await jurat.evaluator(GATED)
    first, *run_ids = await copies.ingest(jurat, count + 1)

    def script(call):
        rig.model.requests.clear()
        return plausible_judge(call) if call.tool_results else replies.tool_use(("test__gated", {}))

    rig.model.script = script
    await timed(lambda run_id: requester.evaluate(evaluator, run_id), [first])
    await _seconds_to_tool_call(rig, jurat, (await jurat.pending_approvals())[0])
    idle_bytes, idle_cpu = await _at_rest(rig)
    await timed(lambda run_id: requester.evaluate(evaluator, run_id), run_ids, 32)
    held_bytes, cpu = await _at_rest(rig)
    name, more = f"{count:,} awaiting approval", (held_bytes - idle_bytes) / 1e6
    yield Figure(f"{name}: more memory, MB", more, f"idle: {idle_bytes / 1e6:.0f}", ("under", 150))
    yield Figure(f"{name}: CPU, % of a core", cpu, f"idle: {idle_cpu:.2f}", ("under", idle_cpu + 2))
    # The oldest have left the worker's cache, so their histories are replayed.
    listed = await jurat.items("/evaluation/approvals", state="pending")
    chosen = sorted(listed, key=lambda approval: approval["expires_at"])[:_APPROVED]
    delays = [await _seconds_to_tool_call(rig, jurat, approval) for approval in chosen]
    detail = f"median of {len(delays)}: {median(delays):.2f}"
    yield Figure(f"{name}: slowest approval to tool call, s", max(delays), detail, ("under", 1))


async def _at_rest(rig):
    """The worker's resident bytes, and its percentage of a core."""
    worker, seconds = psutil.Process(rig.process.pid), _WATCHED_SECONDS * min(1, rig.plan.scale)
    await asyncio.sleep(seconds)
    worker.cpu_percent()
    await asyncio.sleep(seconds)
    return worker.memory_info().rss, worker.cpu_percent()


async def _seconds_to_tool_call(rig, jurat, approval):
    before, began = len(rig.server.tool_calls()), time.perf_counter()
    assert (await jurat.decide(approval)).status_code == 200
    await until(lambda: len(rig.server.tool_calls()) > before)
    seconds = time.perf_counter() - began
    await jurat.ended(approval["evaluation_id"])
    return seconds
