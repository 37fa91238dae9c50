"""Reads the results that a monitor watches, over any window."""

from dataclasses import replace
from datetime import datetime

from engine.monitoring.monitors import Monitor
from engine.monitoring.summaries import Part, Ranking, Tally, minute_of, part_of
from services.context import Context
from store.monitoring import tallies
from store.monitoring.values import TallyFilter


async def filter_of(ctx: Context, monitor: Monitor) -> TallyFilter:
    config, ref = monitor.config, monitor.config.evaluator
    filters = TallyFilter(config.score, None, config.subject_kind, where=config.where)
    if ref is None:
        return replace(
            filters, outside=config.value_types, part=Part(config.choice) if config.choice else None
        )
    version = await ctx.versions.get(monitor.project_id, ref.evaluator_id, int(ref.version))
    part = part_of(version.config, config.criterion, config.choice)
    return replace(filters, evaluator_id=version.evaluator_id, version=version.version, part=part)


async def read_window(ctx: Context, monitor: Monitor, at: datetime) -> tuple[Tally, Ranking | None]:
    """Returns the totals of the window that ends at `at`, and its ranking if the monitor has a percentile."""
    filters = replace(await filter_of(ctx, monitor), since=minute_of(at - monitor.config.span))
    return await read_totals(ctx, monitor, filters)


async def read_totals(ctx: Context, monitor: Monitor, filters: TallyFilter) -> tuple[Tally, Ranking | None]:
    config, project_id = monitor.config, monitor.project_id
    async with ctx.db.read() as conn:
        tally = next(iter((await tallies.totals(conn, project_id, filters)).values()), Tally())
        if config.percent is None:
            return tally, None
        limit = config.threshold(tally.scale)
        return tally, await tallies.ranking(
            conn, project_id, filters, config.percent, limit.side, limit.limit
        )
