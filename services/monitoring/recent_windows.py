"""Saves a monitor whose window is slow to read from reading all of it at every tick.

Tallies cannot answer a filter, a criterion or a percentile, so such a window is read row by row. Its older
part is remembered, and a tick reads only the latest minutes. That gives an estimate, which misses late
results for older runs until the whole window is read again. No monitor changes state on an estimate.
"""

import time
from dataclasses import replace
from datetime import datetime

from engine.monitoring.monitors import Monitor, OlderPart
from engine.monitoring.summaries import Ranking, Tally, minute_of
from services.context import WorkerContext
from services.monitoring.windows import filter_of, read_totals, read_window

SLOW_SECONDS = 0.1
"""A window that is read faster than this is read whole at every tick."""
_RECENT_MINUTES = 5
_REST_FACTOR = 50
"""The whole window is read again after this many times as long as it took."""
_MAX_REST_SECONDS = 300


async def estimate(ctx: WorkerContext, monitor: Monitor) -> tuple[Tally, Ranking | None] | None:
    """Returns None if the whole window is to be read. The ranking has no percentile."""
    older = ctx.older_parts.get(_key(monitor))
    if older is None or older.config != monitor.config or older.expires_at < time.monotonic():
        return None
    tally, ranking = await read_totals(
        ctx, monitor, replace(await filter_of(ctx, monitor), since=older.until)
    )
    if ranking and older.ranking:
        ranking = Ranking(ranking.count + older.ranking.count, ranking.within + older.ranking.within, None)
    return older.tally + tally, ranking


async def read_whole(ctx: WorkerContext, monitor: Monitor, at: datetime) -> tuple[Tally, Ranking | None]:
    """Reads the whole window, and remembers its older part if that was slow."""
    ctx.older_parts.pop(_key(monitor), None)
    began = time.monotonic()
    (tally, ranking), seconds = await read_window(ctx, monitor, at), time.monotonic() - began
    since, until = minute_of(at - monitor.config.span), minute_of(at) - _RECENT_MINUTES
    filters = replace(await filter_of(ctx, monitor), since=since, until=until)
    if seconds >= SLOW_SECONDS and since < until and (filters.needs_rows or ranking):
        totals = await read_totals(ctx, monitor, filters)
        expires_at = time.monotonic() + min(seconds * _REST_FACTOR, _MAX_REST_SECONDS)
        ctx.older_parts[_key(monitor)] = OlderPart(monitor.config, until, *totals, expires_at)
    return tally, ranking


def _key(monitor: Monitor) -> tuple[str, str]:
    return monitor.project_id, monitor.config.monitor_id
