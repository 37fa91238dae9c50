"""One project's on-demand latency while another asks for ten times what the server can do."""

import asyncio
import threading
import time
from collections import Counter, deque
from functools import partial
from statistics import median

from benchmarks import copies
from benchmarks.figures import Figure, p95, ratio
from benchmarks.load import Refusal, Requester, timed
from tests.support.client import GROUNDED
from tests.support.scripted_model.judge import plausible_judge
from tests.support.waiting import until

_TIMES_CAPACITY = 10
_SENDERS = 16
_CALLS = 100
_PAUSE_SECONDS = 0.25
_SLOW = {"max_output_tokens": 777}
"""The scripted model knows the busy project's judge by this."""
_SLOW_SECONDS = 2


async def measure(rig):
    depth, calls = rig.plan.of(1000), rig.plan.of(_CALLS)
    rig.server.configure(max_queue_depth=max(depth, 32))
    quiet, busy = await rig.start(), await rig.server.project()
    await busy.set_policy()
    await busy.set_budget(10**6)
    ask = partial(Requester(rig.server.url, quiet.key).evaluate, await quiet.evaluator(GROUNDED))
    flood = partial(Requester(rig.server.url, busy.key).evaluate, await busy.evaluator(GROUNDED | _SLOW))
    own, theirs = await copies.ingest(quiet, 2 * calls + 2), deque(await copies.ingest(busy, 4 * depth + 200))
    await timed(ask, [own.pop(), own.pop()])
    idle = await asyncio.to_thread(_one_by_one, ask, own[:calls])
    capacity = (await timed(flood, [theirs.pop() for _ in range(rig.plan.of(200))], 32)).rate

    rig.model.script = lambda call: plausible_judge(call).after(
        _SLOW_SECONDS if call.max_tokens == _SLOW["max_output_tokens"] else 0
    )
    stop, answers = threading.Event(), Counter()
    sender = partial(_send, flood, theirs, _TIMES_CAPACITY * capacity, stop, answers)
    sending, began = asyncio.create_task(timed(sender, range(_SENDERS), _SENDERS)), time.perf_counter()
    try:
        await until(lambda: answers["refused"] or sending.done(), 600)
        calls_before, full_at = len(rig.model.requests), time.perf_counter()
        loaded = await asyncio.to_thread(_one_by_one, ask, own[calls:])
        served = (len(rig.model.requests) - calls_before - calls) / (time.perf_counter() - full_at)
    finally:
        stop.set()
        await sending
    offered = answers.total() / (time.perf_counter() - began)
    name = "Another project's overload"
    yield ratio(
        f"{name}: median time, to idle", 1000 * median(loaded), 1000 * median(idle), "ms", ("under", 2)
    )
    yield ratio(f"{name}: p95, to idle", 1000 * p95(loaded), 1000 * p95(idle), "ms")
    yield ratio("  its requests, to the server's capacity", offered, capacity, "a second")
    yield ratio("  its evaluations meanwhile, to that capacity", served, capacity, "a second")
    yield Figure("  its requests answered queue_full, %", 100 * answers["refused"] / answers.total())
    yield Figure("  its requests answered 503", answers["failed"], target=("under", 1))


def _one_by_one(ask, run_ids):
    seconds = []
    for run_id in run_ids:
        time.sleep(_PAUSE_SECONDS)
        began = time.perf_counter()
        ask(run_id)
        seconds.append(time.perf_counter() - began)
    return seconds


def _send(evaluate, run_ids, rate, stop, answers, number):
    """Keeps to its part of `rate`, and ignores Retry-After."""
    due = time.perf_counter() + number / rate
    while not stop.wait(max(0, due - time.perf_counter())):
        due, run_id = due + _SENDERS / rate, run_ids.popleft()
        try:
            evaluate(run_id, Prefer="respond-async")
            answers["accepted"] += 1
        except Refusal as refusal:
            if "queue_full" in str(refusal):
                run_ids.append(run_id)
                answers["refused"] += 1
            elif "_unavailable" in str(refusal):
                answers["failed"] += 1
            else:
                raise
