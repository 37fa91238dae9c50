"""On-demand evaluations over HTTP, beside bare workflows on the same Temporal."""

import time
from collections import Counter
from functools import partial
from statistics import median

from benchmarks import copies
from benchmarks.figures import Figure, ratio
from benchmarks.load import Requester, Timing, timed
from benchmarks.references.bare_workflow import bare_workflows
from cli.stand_in.judge import plausible_judge
from tests.support.client import COMPLETED, GROUNDED

_ROUNDS = 4
_AT_ONCE = 32
_IN_FLIGHT = 150
_MODEL_SECONDS = 10
_WAVES = 4


async def free(rig):
    async with bare_workflows(rig.temporal.address, activities=1) as bare:
        own = await _evaluations(rig, await rig.start(), COMPLETED)
        yield await _latency("Free evaluation", rig, own, bare, ("under", 2))
        async for figure in _throughput("Free evaluation", rig, own, bare, 200, ("at least", 0.8)):
            yield figure


async def judged(rig):
    async with bare_workflows(rig.temporal.address, activities=5) as bare:
        own = await _evaluations(rig, await rig.start(), GROUNDED)
        yield await _latency("Judged evaluation", rig, own, bare)
        async for figure in _throughput("Judged evaluation", rig, own, bare, 100, ("at least", 0.7)):
            yield figure


async def slow_model(rig):
    """Callers join one by one over the model's time, and each asks again as soon as it is answered."""
    jurat, callers = await rig.start(), rig.plan.of(_IN_FLIGHT)
    evaluate = partial(Requester(rig.server.url, jurat.key).evaluate, await jurat.evaluator(GROUNDED))
    run_ids, overheads = await copies.ingest(jurat, callers * _WAVES + 1), []
    await timed(evaluate, [run_ids.pop()])
    rig.model.script = lambda call: plausible_judge(call).after(_MODEL_SECONDS)

    def caller(number):
        time.sleep(_MODEL_SECONDS * number / callers)
        for run_id in run_ids[number::callers]:
            began = time.perf_counter()
            evaluate(run_id)
            overheads.append((time.perf_counter() - began) / _MODEL_SECONDS - 1)

    await timed(caller, range(callers), callers)
    detail = f"{callers} in flight, up to {rig.model.peak_concurrency} of them at the model"
    yield Figure("Model taking 10 s: median overhead, %", 100 * median(overheads), detail, ("under", 10))


async def _evaluations(rig, jurat, config):
    """Gives a function that times so many evaluations, so many at once, each of a run of its own."""
    evaluate = partial(Requester(rig.server.url, jurat.key).evaluate, await jurat.evaluator(config))
    run_ids = await copies.ingest(jurat, rig.plan.of(1000) + 100)

    async def timing(count, at_once):
        return await timed(evaluate, [run_ids.pop() for _ in range(count)], at_once)

    return timing


async def _latency(name, rig, own, bare, target=None):
    await own(5, 1), await bare(5, 1)
    timings, _ = await _in_turns(rig, own, bare, rig.plan.of(25), 1)
    medians = (1000 * median(timing.each) for timing in timings)
    return ratio(f"{name}: median time, to a bare workflow", *medians, "ms", target)


async def _throughput(name, rig, own, bare, count, target):
    timings, cpu = await _in_turns(rig, own, bare, rig.plan.of(count), _AT_ONCE)
    yield ratio(f"{name}: throughput, to a bare workflow", *(t.rate for t in timings), "a second", target)
    for label, timing, used in zip(("one evaluation", "one bare workflow"), timings, cpu, strict=True):
        each = {part: 1000 * seconds / len(timing.each) for part, seconds in used.items()}
        parts = ", ".join(f"{part} {ms:.1f}" for part, ms in each.items())
        yield Figure(f"  CPU of {label}, ms", sum(each.values()), parts)


async def _in_turns(rig, own, bare, count, at_once):
    """They take turns, since Temporal slows as its database grows."""
    timings, cpu = [Timing(0, []), Timing(0, [])], [Counter(), Counter()]
    for _ in range(_ROUNDS):
        for side, timing in enumerate((own, bare)):
            cpu[side].subtract(rig.cpu_seconds())
            timings[side] += await timing(count, at_once)
            cpu[side].update(rig.cpu_seconds())
    return timings, cpu
