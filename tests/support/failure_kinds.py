"""Failures to find kinds in, and the jobs that find them, driven over HTTP."""

import asyncio

from tests.support.sampling import backfill_when, ingest_many, start_backfill
from tests.support.waiting import until

ANALYSES = "/evaluation/failure-kinds"
NO_TOOLS = {"assertions": [{"field": "run.tool_calls", "op": "lte", "number": 0}]}


async def failures_of(jurat, count, evaluator=None):
    """Has a new free evaluator fail so many new runs, and any that were there. Gives its reference."""
    await ingest_many(jurat, count)
    evaluator = await jurat.evaluator(NO_TOOLS, evaluator and evaluator["evaluator_id"])

    async def settled():
        plan = await start_backfill(jurat, evaluator, dry_run=True)
        return not plan["unsettled"]

    await until(settled)
    await backfill_when(jurat, await start_backfill(jurat, evaluator), state="completed")
    return evaluator


async def analysed(jurat, evaluator, **terms):
    return await ended(jurat, await jurat.post(ANALYSES, {"evaluator": evaluator, **terms}))


async def ended(jurat, job):
    async def found():
        await asyncio.sleep(0.05)
        now = await jurat.get(f"{ANALYSES}/{job['job_id']}")
        return now["finished_at"] and now

    return await until(found)
