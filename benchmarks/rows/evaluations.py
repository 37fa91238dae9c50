"""On-demand evaluations over HTTP, beside bare workflows on the same Temporal."""

import asyncio
import time
from collections import Counter
from functools import partial
from statistics import median

from benchmarks import copies
from benchmarks.figures import Figure, ratio
from benchmarks.load import Requester, Timing, timed
from benchmarks.references.bare_workflow import LOCAL, bare_workflows
from tests.support.client import COMPLETED, GROUNDED
from tests.support.scripted_model.judge import plausible_judge

_ROUNDS = 4
_AT_ONCE = 32
_IN_FLIGHT = 150
_MODEL_SECONDS = 10
_WAVES = 4


async def free(rig):
    async for figure in _beside_bare("Free evaluation", rig, COMPLETED, [LOCAL], 200, ("under", 2)):
        yield figure


async def judged(rig):
    async for figure in _beside_bare("Judged evaluation", rig, GROUNDED, _judged_shape(0), 100):
        yield figure


def _judged_shape(model_seconds):
    return [LOCAL, LOCAL, LOCAL, model_seconds, LOCAL]


async def _beside_bare(name, rig, config, shape, count, latency_target=None):
    """The targets are against ordinary activities. A workflow of the same shape shows what Jurat adds."""
    async with (
        bare_workflows(rig.temporal.address, [0] * len(shape)) as bare,
        bare_workflows(rig.temporal.address, shape) as shaped,
    ):
        own = await _evaluations(rig, await rig.start(), config)
        await shaped(5, 1)
        yield await _latency(name, rig, own, bare, latency_target)
        timings, cpu = await _in_turns(rig, (own, bare, shaped), rig.plan.of(count), _AT_ONCE)
    rate, bare_rate, shaped_rate = (timing.rate for timing in timings)
    yield ratio(f"{name}: throughput, to a bare workflow", rate, bare_rate, "a second", ("at least", 1))
    yield ratio("  to one with the same local steps", rate, shaped_rate, "a second")
    labels = ("one evaluation", "one bare workflow", "one with the same local steps")
    for label, timing, used in zip(labels, timings, cpu, strict=True):
        yield _cpu(label, used, len(timing.each))


async def slow_model(rig):
    jurat, most = await rig.start(), rig.plan.of(_IN_FLIGHT)
    evaluate = partial(Requester(rig.server.url, jurat.key).evaluate, await jurat.evaluator(GROUNDED))
    run_ids = await copies.ingest(jurat, 2 * most * _WAVES)
    await timed(evaluate, [run_ids.pop()])
    rig.model.script = lambda call: plausible_judge(call).after(_MODEL_SECONDS)
    name = "Model taking 10 s: median overhead"
    for callers, target in ((most // 2, None), (most, ("under", 10))):
        before = rig.cpu_seconds()
        overhead = await _overhead(lambda: evaluate(run_ids.pop()), callers)
        used = {part: seconds - before[part] for part, seconds in rig.cpu_seconds().items()}
        detail = f"up to {rig.model.peak_concurrency} at the model"
        yield Figure(f"{name}, {callers} in flight, %", overhead, detail, target)
    yield _cpu("one evaluation", used, most * _WAVES)
    for label, waits in (
        ("a bare workflow", [0, 0, 0, _MODEL_SECONDS, 0]),
        ("one with the same local steps", _judged_shape(_MODEL_SECONDS)),
    ):
        yield Figure(f"  that of {label}, {most} in flight, %", await _bare_overhead(rig, waits, most))


async def _bare_overhead(rig, waits, callers):
    loop = asyncio.get_running_loop()
    async with bare_workflows(rig.temporal.address, waits) as bare:
        return await _overhead(lambda: asyncio.run_coroutine_threadsafe(bare(1, 1), loop).result(), callers)


async def _overhead(ask, callers):
    """Callers join one by one over the model's time, and each asks again as soon as it is answered."""
    overheads = []

    def caller(number):
        time.sleep(_MODEL_SECONDS * number / callers)
        for _ in range(_WAVES):
            began = time.perf_counter()
            ask()
            overheads.append((time.perf_counter() - began) / _MODEL_SECONDS - 1)

    await timed(caller, range(callers), callers)
    return 100 * median(overheads)


async def _evaluations(rig, jurat, config):
    """Gives a function that times so many evaluations, so many at once, each of a run of its own."""
    evaluate = partial(Requester(rig.server.url, jurat.key).evaluate, await jurat.evaluator(config))
    run_ids = await copies.ingest(jurat, rig.plan.of(1000) + 100)

    async def timing(count, at_once):
        return await timed(evaluate, [run_ids.pop() for _ in range(count)], at_once)

    return timing


async def _latency(name, rig, own, bare, target=None):
    await own(5, 1), await bare(5, 1)
    timings, _ = await _in_turns(rig, (own, bare), rig.plan.of(25), 1)
    medians = (1000 * median(timing.each) for timing in timings)
    return ratio(f"{name}: median time, to a bare workflow", *medians, "ms", target)


def _cpu(label, seconds_by_part, count):
    each = {part: 1000 * seconds / count for part, seconds in seconds_by_part.items()}
    parts = ", ".join(f"{part} {ms:.1f}" for part, ms in each.items())
    return Figure(f"  CPU of {label}, ms", sum(each.values()), parts)


async def _in_turns(rig, sides, count, at_once):
    """They take turns, since Temporal slows as its database grows."""
    timings, cpu = [Timing(0, []) for _ in sides], [Counter() for _ in sides]
    for _ in range(_ROUNDS):
        for side, timing in enumerate(sides):
            cpu[side].subtract(rig.cpu_seconds())
            timings[side] += await timing(count, at_once)
            cpu[side].update(rig.cpu_seconds())
    return timings, cpu
