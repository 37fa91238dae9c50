"""Says why a figure changed, and lists the runs behind a finding. It calls no model."""

import asyncio
from dataclasses import dataclass, replace

from engine.access import Caller
from engine.monitoring.monitors import Monitor
from engine.validation import Invalid
from engine.why.findings import AlertFindings, Explanation, Finding
from engine.why.results import Results, Slice
from services.context import Context
from services.paging import Page, Paging, Serial
from services.problems import not_found
from services.traces.runs import check_status
from services.why import experiments, windows
from services.why.filters import require_known_values
from services.why.query import Side, Why, WhyQuery
from store.monitoring import monitors

_RESULTS_FOR_ALERT = 5_000


@dataclass(frozen=True)
class CountedRun:
    run_id: str | None
    subject_ref: str
    value: float | None
    """What it adds to the figure. For a pass rate or a share, 1 or 0."""
    state: str
    """`scored`, or why the subject has no score."""


async def why(ctx: Context, caller: Caller, query: WhyQuery) -> Why:
    results, watched, (earlier, later) = await _read(ctx, caller, query)
    explanation = await asyncio.to_thread(_explain, results)
    # With its times fixed, a link lists the same runs tomorrow.
    again = replace(query, since=later.since, until=later.until)

    def linked(findings: list[Finding]) -> list[Finding]:
        path = "/api/v1/evaluation/why/runs"
        return [replace(f, runs_url=f.slice and f"{path}?{again.encoded(slice=f.slice)}") for f in findings]

    explanation = replace(explanation, slices=linked(explanation.slices), scoring=linked(explanation.scoring))
    return Why(**vars(explanation), watched=watched, earlier=earlier, later=later)


async def runs(ctx: Context, caller: Caller, query: WhyQuery, part: str, paging: Paging) -> Page[CountedRun]:
    """Lists the later side's results in a slice, lowest first. A slice that is gone lists the earlier's."""
    attribute, equals, value = part.partition("=")
    if not equals:
        raise Invalid("slice", "Write name=value, as in a finding's `slice`.")
    check_status(attribute, value, "slice")
    start = paging.after(Serial) or 0
    results, _, _ = await _read(ctx, caller, query)
    rows = results.counted_in(Slice(attribute, value))
    rows.sort(key=lambda row: (row.value or 0, row.subject_ref))
    numbered = list(enumerate(rows[start : start + paging.fetch], start + 1))
    kept, cursor = paging.cut(numbered, lambda pair: pair[0])
    return Page(
        items=[CountedRun(row.run_id, row.subject_ref, row.value, row.state) for _, row in kept],
        next_cursor=cursor,
    )


async def for_alert(ctx: Context, monitor: Monitor) -> AlertFindings:
    chosen = await windows.of_monitor(ctx, monitor, WhyQuery(monitor_id=monitor.config.monitor_id))
    results = await windows.read(ctx, chosen, _RESULTS_FOR_ALERT)
    return (await asyncio.to_thread(_explain, results)).for_alert()


async def _read(ctx: Context, caller: Caller, query: WhyQuery) -> tuple[Results, str, tuple[Side, Side]]:
    if query.experiment_id:
        return await experiments.read(ctx, caller, query)
    if query.monitor_id:
        async with ctx.db.read() as conn:
            monitor = await monitors.get(conn, caller.project_id, query.monitor_id)
        if monitor is None:
            raise not_found("monitor", query.monitor_id, "`jurat monitors list` shows them.")
        chosen = await windows.of_monitor(ctx, monitor, query)
    else:
        await require_known_values(ctx, caller.project_id, query.where)
        chosen = await windows.of_query(ctx, caller.project_id, query)
    return await windows.read(ctx, chosen), chosen.watched, chosen.sides


def _explain(results: Results) -> Explanation:
    # Imported here, in a thread, because NumPy and SciPy would otherwise delay the server's start.
    from engine.why.explain import explain

    return explain(results)
