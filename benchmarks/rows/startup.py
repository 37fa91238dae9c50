"""How soon the command answers, and how soon `jurat dev` is ready with a Temporal of its own."""

import subprocess
import sys
import time
from statistics import median

from benchmarks.figures import Figure, ratio
from benchmarks.load import timed
from benchmarks.references import phoenix


async def measure(rig):
    def run(arguments):
        subprocess.run(
            [sys.executable, *arguments], env=rig.server.env, stdout=subprocess.DEVNULL, check=True
        )

    helps, pythons = (
        await timed(run, [["-m", "cli.main", "--help"]] * 15),
        await timed(run, [["-c", ""]] * 15),
    )
    detail = f"Python alone: {median(pythons.each):.2f}"
    yield Figure("jurat --help, s", median(helps.each), detail, ("under", 0.3))
    rig.server.configure(temporal_address="")
    first, *later = [await _seconds_until_ready(rig.server) for _ in range(4)]
    yield Figure("jurat dev until ready, first start, s", first, f"later: {median(later):.2f}", ("under", 5))
    if rig.plan.phoenix:
        began = time.perf_counter()
        async with phoenix.running(rig.plan.phoenix, rig.folder):
            yield ratio("  to Phoenix's first start", first, time.perf_counter() - began, "s")


async def _seconds_until_ready(server):
    began = time.perf_counter()
    process = await server.start()
    assert (await server.http.get(f"{server.url}/readyz")).is_success
    seconds = time.perf_counter() - began
    await process.stop()
    return seconds
