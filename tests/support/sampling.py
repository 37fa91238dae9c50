"""Rules and backfills, driven over HTTP."""

import asyncio
import hashlib
from datetime import datetime

from store.database import now
from tests.support.spans import PROTOBUF, support_run
from tests.support.waiting import until

RULES, BACKFILLS = "/evaluation/sampling-rules", "/evaluation/backfills"


def selected(refs, rate):
    """The documented hash, worked out apart from the product's code."""
    return {r for r in refs if int.from_bytes(hashlib.sha256(r.encode()).digest()[:8]) < rate * 2**64}


async def set_rule(jurat, evaluator, rate=1, **terms):
    """`evaluator` is a reference, or a config to make a new evaluator of."""
    return await jurat.put(RULES, {"evaluator": await _ref(jurat, evaluator), "sampling_rate": rate, **terms})


async def start_backfill(jurat, evaluator, **terms):
    return await jurat.post(BACKFILLS, {"evaluator": await _ref(jurat, evaluator), **terms})


async def ingest_many(jurat, count, **more):
    traces = [support_run(**more) for _ in range(count)]
    body = b"".join(trace.body() for trace in traces)
    assert (await jurat.request("POST", "/v1/traces", content=body, headers=PROTOBUF)).status_code == 200
    return [trace.run_id for trace in traces]


async def rule_when(jurat, rule, **wanted):
    return await _when(jurat, f"{RULES}/{rule['rule_id']}", wanted)


async def drained(jurat, rule, seen):
    """A rule's counts are read before its backlog, so only the next answer has them all."""
    await rule_when(jurat, rule, runs_seen=seen, backlog=0, running=0)
    return await rule_when(jurat, rule)


async def backfill_when(jurat, backfill, **wanted):
    return await _when(jurat, f"{BACKFILLS}/{backfill['backfill_id']}", wanted)


async def why(jurat, run_id, rule):
    found = await jurat.get(f"/runs/{run_id}/explain")
    return next(each for each in found["rules"] if each["rule_id"] == rule["rule_id"])


async def explained_as(jurat, run_id, rule, state):
    async def reached():
        found = await why(jurat, run_id, rule)
        return found["state"] == state and found

    return await until(reached)


async def ticks_pass(jurat, rule, count=3):
    """For showing that something does not happen."""
    for _ in range(count):
        await _tick_after(jurat, rule, now())


async def evaluations(jurat, **wanted):
    return await jurat.items("/evaluation/evaluations", **wanted)


async def waits(jurat, **wanted):
    """What each running evaluation waits for, in the order of their names."""
    found = await evaluations(jurat, state="running", **wanted)
    return sorted([(await jurat.evaluation(each["evaluation_id"]))["waits_for"] or "-" for each in found])


async def waiting(jurat, *expected, **wanted):
    async def reached():
        return await waits(jurat, **wanted) == list(expected)

    await until(reached)


async def scored_refs(jurat, **wanted):
    return sorted(result["subject_ref"] for result in await jurat.items("/evaluation/results", **wanted))


async def _tick_after(jurat, rule, moment):
    async def ticked():
        at = (await jurat.get(f"{RULES}/{rule['rule_id']}"))["last_tick_at"]
        return at and datetime.fromisoformat(at) > moment

    await until(ticked)


async def _ref(jurat, evaluator):
    return evaluator if "evaluator_id" in evaluator else await jurat.evaluator(evaluator)


async def _when(jurat, path, wanted):
    async def reached():
        await asyncio.sleep(0.05)
        found = await jurat.get(path)
        return wanted.items() <= found.items() and found

    try:
        return await until(reached)
    except TimeoutError:
        raise AssertionError(f"Never {wanted}: {await jurat.get(path)}") from None
