"""The periodic task that keeps the full-text index up to date, or empties it if search is turned off."""

import asyncio
import time
from collections.abc import Sequence
from datetime import timedelta
from itertools import accumulate

from engine.search import terms, texts
from engine.traces.limits import MIB
from services.context import Context
from services.search.run_texts import read_runs
from store.database import Row
from store.search import index, purging

_RUNS_A_PAGE = 100
_BYTES_A_PAGE = 4 * MIB
_RESULTS_A_PAGE = 200
_SHARE_OF_A_TICK = 0.5
"""With the pause of one tick that follows, a backlog leaves two thirds of the time to other work."""


async def update_search_index(ctx: Context) -> None:
    deadline = time.monotonic() + ctx.options.tick_seconds * _SHARE_OF_A_TICK
    step = index_next_page if ctx.options.search else _empty_next_page
    while await step(ctx) and time.monotonic() < deadline:
        pass
    await purging.purge_if_due(ctx.db, timedelta(seconds=ctx.options.tick_seconds))


async def index_next_page(ctx: Context) -> int:
    """Indexes some of the newest runs and results that await it, and returns how many."""
    async with ctx.db.read() as conn:
        runs = await index.awaiting_runs(conn, _RUNS_A_PAGE)
        results = await index.awaiting_results(conn, _RESULTS_A_PAGE)
    done = 0
    if results:
        written = await asyncio.to_thread(
            lambda: {e.serial: terms.of_texts(e.project_id, texts.of_evaluation(e)) for e in results}
        )
        async with ctx.db.write() as conn:
            locked = await index.lock_unchanged_results(conn, results)
            await index.put(conn, index.EXPLANATIONS, locked, written)
        done += len(locked)
    return done + (await _index_runs(ctx, runs) if runs else 0)


async def _index_runs(ctx: Context, runs: Sequence[Row]) -> int:
    sizes = accumulate(run.record_bytes for run in runs)
    page = runs[: max(1, sum(size <= _BYTES_A_PAGE for size in sizes))]
    projects = {run.id: run.project_id for run in page}
    written = await read_runs(ctx, page, lambda key, found: terms.of_texts(projects[key], found))
    async with ctx.db.write() as conn:
        locked = await index.lock_unchanged_runs(conn, page)
        await index.put(conn, index.RUNS, locked, written)
    return len(locked)


async def _empty_next_page(ctx: Context) -> int:
    async with ctx.db.read() as conn:
        filled = [each for each in (index.RUNS, index.EXPLANATIONS) if not await index.is_empty(conn, each)]
    if not filled:
        return 0
    async with ctx.db.write() as conn:
        return await index.take_out(conn, filled[0], _RUNS_A_PAGE)
