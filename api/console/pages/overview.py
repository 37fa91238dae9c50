"""The overview page."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from fastapi import Request, Response

from api.auth import AnyCaller
from api.console import navigation
from api.console.rendering import redirect, render
from api.console.routing import pages
from api.dependencies import AppContext
from engine.access import Caller, Scope
from engine.times import parse_duration
from services.context import Context
from services.evaluations import results
from services.evaluators import evaluators
from services.monitoring import monitors, summaries
from services.monitoring.monitors import MonitorView
from services.paging import Paging
from services.sampling import backfills, rules
from services.tenancy import budget, shortfalls
from services.traces import runs
from store.traces.runs import RunFilter

router = pages()

_PERIODS = {
    "1h": timedelta(minutes=2),
    "24h": timedelta(hours=1),
    "7d": timedelta(hours=6),
    "30d": timedelta(days=1),
}
_ALL = Paging(1000)


@router.get("")
async def overview(
    request: Request, ctx: AppContext, caller: AnyCaller, window: Literal["1h", "24h", "7d", "30d"] = "24h"
) -> Response:
    if Scope.READ not in caller.scopes:
        return redirect(navigation.open_to(caller)[0].path)
    query = summaries.SummaryQuery(since=datetime.now(UTC) - parse_duration(window), every=_PERIODS[window])
    summed = await summaries.summarise(ctx, caller, query)
    firing = [each for each in (await monitors.page(ctx, caller, _ALL)).items if each.state == "firing"]
    return await render(
        request,
        "overview",
        window=window,
        windows=_PERIODS,
        summaries=summed.items,
        outside=summed.outside,
        evaluators={each.evaluator_id: each for each in (await evaluators.page(ctx, caller, _ALL)).items},
        has_runs=bool((await runs.page(ctx, caller, RunFilter(), Paging(1))).items),
        budget=await budget.get(ctx, caller),
        shortfall=await shortfalls.find(ctx, caller),
        backfills=await backfills.unfinished(ctx, caller),
        running=await results.count_running(ctx, caller),
        rules=await rules.every(ctx, caller),
        firing=await with_units(ctx, caller, firing),
        endpoint=(ctx.options.public_url or str(request.base_url)).rstrip("/"),
    )


async def with_units(
    ctx: Context, caller: Caller, monitors: Iterable[MonitorView]
) -> list[tuple[MonitorView, str | None]]:
    """Pairs each monitor with its unit: "%" for a pass rate or a share, and None for a mean of scores."""
    found = []
    for monitor in monitors:
        ref = monitor.evaluator
        version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version) if ref else None
        unit = version.config.measures_in if version else None
        found.append((monitor, "%" if monitor.statistic == "pass_rate" or monitor.choice else unit))
    return found
