"""Creates, reads and deletes monitors, and has the periodic tasks that check them."""

import asyncio
from dataclasses import replace
from datetime import datetime
from typing import Literal

import structlog

from engine.access import Caller, Scope
from engine.audit import Action, Change, without_customers
from engine.evaluators.versions import Version, VersionRef
from engine.monitoring.monitors import Monitor, MonitorConfig, MonitorState
from engine.monitoring.summaries import Ranking, Tally
from engine.scores.outside import type_of
from engine.statistics.intervals import Interval
from engine.validation import Invalid
from engine.why.findings import AlertFindings
from services import masking
from services.context import Context, WorkerContext
from services.evaluators import evaluators
from services.monitoring import recent_windows
from services.monitoring.summaries import Figures, figures
from services.monitoring.webhooks import queue_event
from services.monitoring.windows import read_window
from services.paging import Page, Paging
from services.problems import not_found
from services.revisions import require_unchanged
from services.sampling.selecting import select_by_results
from services.scores.conditions import check_where
from services.traces.runs import check_filter
from services.why import answers
from store.database import Connection, now
from store.monitoring import monitors, tallies
from store.scores import outside
from store.tenancy import audit, projects

log = structlog.get_logger(__name__)

FINDINGS_SECONDS = 10
"""The longest that an alert waits for its findings."""


class MonitorView(MonitorConfig):
    evaluator: VersionRef | None
    """Null for a monitor of an outside score."""
    state: MonitorState | Literal["paused"]
    """The state at the last periodic check. A pause keeps the stored one, so that it can still resolve."""
    changed_at: datetime
    value: Interval | None
    """The statistic over the window as it is now."""
    figures: Figures
    why: AlertFindings | None = None
    """While it fires, what explained the change when it began to. It takes the `read` scope."""


async def put(ctx: Context, caller: Caller, config: MonitorConfig, seen: str | None = None) -> MonitorView:
    """Makes the monitor, or replaces the one of the same id."""
    ref = config.evaluator
    version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version) if ref else None
    resolved = resolve(ctx, config, version)
    async with ctx.db.write() as conn:
        if (stored := await _locked(conn, caller, config.monitor_id)) != resolved:
            require_unchanged(seen, stored, "this monitor")
        await save(conn, caller, resolved)
    return await get(ctx, caller, config.monitor_id)


async def switch(ctx: Context, caller: Caller, monitor_id: str, enabled: bool) -> None:
    """Pauses or resumes a monitor, and leaves its other settings as they are now."""
    async with ctx.db.write() as conn:
        if (stored := await _locked(conn, caller, monitor_id)) is None:
            raise not_found("monitor", monitor_id)
        await _store(conn, caller, stored.model_copy(update={"enabled": enabled}))


def config_of(monitor: MonitorView) -> MonitorConfig:
    """What a save replaces, and so what a revision names."""
    return MonitorConfig(**{name: getattr(monitor, name) for name in MonitorConfig.model_fields})


async def _locked(conn: Connection, caller: Caller, monitor_id: str) -> MonitorConfig | None:
    await projects.lock_configuration(conn, caller.project_id)
    monitor = await monitors.get(conn, caller.project_id, monitor_id)
    return monitor.config if monitor else None


async def save(conn: Connection, caller: Caller, resolved: MonitorConfig) -> None:
    project_id = caller.project_id
    await check_where(conn, project_id, resolved.where)
    posted = await outside.recent_values(conn, project_id, resolved.score) if resolved.score else []
    if posted and not any(type_of(value) in resolved.value_types for value in posted):
        remedy = "Use pass_rate for booleans, mean or a percentile for numbers, and `choice` for words."
        raise Invalid("statistic", f"Each score named {resolved.score} is a {type_of(posted[0])}. {remedy}")
    await _store(conn, caller, resolved)


async def _store(conn: Connection, caller: Caller, resolved: MonitorConfig) -> None:
    project_id, before = caller.project_id, await _locked(conn, caller, resolved.monitor_id)
    await monitors.put(conn, project_id, resolved)
    if before != resolved:
        states = (before and _audited(before), _audited(resolved))
        await audit.record(
            conn, project_id, caller.actor, Change(Action.MONITOR_SET, resolved.monitor_id, *states)
        )


async def remove(conn: Connection, caller: Caller, monitor_id: str) -> None:
    if before := await _locked(conn, caller, monitor_id):
        await monitors.delete(conn, caller.project_id, monitor_id)
        change = Change(Action.MONITOR_DELETED, monitor_id, _audited(before))
        await audit.record(conn, caller.project_id, caller.actor, change)


def _audited(config: MonitorConfig) -> MonitorConfig:
    return config.model_copy(update={"where": without_customers(config.where)})


def resolve(ctx: Context, config: MonitorConfig, version: Version | None) -> MonitorConfig:
    """Validates a monitor against its evaluator, if it has one, and returns it as it is stored."""
    masking.require_unmasked(ctx, config.where)
    where = {check_filter(ctx, name): value for name, value in sorted(config.where.items())}
    evaluator = VersionRef(evaluator_id=version.evaluator_id, version=version.version) if version else None
    fitted = config.fitted_to(version.definition if version else None)
    return fitted.model_copy(update={"evaluator": evaluator, "where": where})


async def get(ctx: Context, caller: Caller, monitor_id: str) -> MonitorView:
    async with ctx.db.read() as conn:
        monitor = await monitors.get(conn, caller.project_id, monitor_id)
    if monitor:
        return await _view(ctx, caller, monitor)
    raise not_found("monitor", monitor_id, "`jurat monitors list` shows them.")


async def page(ctx: Context, caller: Caller, paging: Paging) -> Page[MonitorView]:
    async with ctx.db.read() as conn:
        found = await monitors.list_for_project(conn, caller.project_id, paging.after(str), paging.fetch)
    return paging.page([await _view(ctx, caller, monitor) for monitor in found], lambda view: view.monitor_id)


async def delete(ctx: Context, caller: Caller, monitor_id: str, seen: str | None = None) -> MonitorView:
    view = await get(ctx, caller, monitor_id)
    async with ctx.db.write() as conn:
        require_unchanged(seen, await _locked(conn, caller, monitor_id), "this monitor")
        await remove(conn, caller, monitor_id)
    return view


async def _view(ctx: Context, caller: Caller, monitor: Monitor) -> MonitorView:
    tally, ranking = await read_window(ctx, monitor, now())
    return MonitorView(
        **dict(monitor.config),
        state=monitor.state if monitor.config.enabled else "paused",
        changed_at=monitor.changed_at if monitor.config.enabled else monitor.configured_at,
        value=monitor.config.value_in(tally, ranking),
        figures=Figures(**figures(tally)),
        why=monitor.findings if Scope.READ in caller.scopes else None,
    )


async def check_monitors(ctx: WorkerContext) -> None:
    """Checks every monitor that is not paused. A change of state and its webhook event are one write."""
    async with ctx.db.read() as conn:
        every = [each for each in await monitors.list_all(conn) if each.config.enabled]
    changes = []
    try:
        for seen in every:
            at = now()
            estimate = await recent_windows.estimate(ctx, seen)
            if estimate and await _after(seen, at, *estimate) == seen:
                continue
            tally, ranking = await recent_windows.read_whole(ctx, seen, at)
            if (found := await _after(seen, at, tally, ranking)) != seen:
                changes.append(asyncio.create_task(_record(ctx, seen, found, tally, ranking)))
    finally:
        await asyncio.gather(*changes)


async def _after(seen: Monitor, at: datetime, tally: Tally, ranking: Ranking | None) -> Monitor:
    # In a thread, since the first interval imports SciPy, and heartbeats must not wait for that.
    return await asyncio.to_thread(seen.after, tally, at, ranking)


async def _record(
    ctx: WorkerContext, seen: Monitor, found: Monitor, tally: Tally, ranking: Ranking | None
) -> None:
    if found.state is MonitorState.FIRING:
        found = replace(found, findings=await _findings(ctx, found))
    async with ctx.db.write() as conn:
        if await monitors.update_state(conn, seen, found) and found.announced is not seen.announced:
            await queue_event(ctx, conn, found.project_id, found.event(tally, ranking))
            log.info("monitor changed", monitor_id=found.config.monitor_id, state=found.state)


async def _findings(ctx: WorkerContext, monitor: Monitor) -> AlertFindings | None:
    """Returns None if the search fails or is slow, since the alert matters more."""
    search = asyncio.create_task(answers.for_alert(ctx, monitor))
    try:
        # Shielded, so that the alert does not also wait for a cancelled query to end.
        return await asyncio.wait_for(asyncio.shield(search), FINDINGS_SECONDS)
    except Exception as error:
        log.warning("monitor not explained", monitor_id=monitor.config.monitor_id, exc_info=error)
        return None
    finally:
        search.cancel()


async def fold_tallies(ctx: WorkerContext) -> None:
    """Adds new ledger entries to the tallies. Each passes here once, so rules learn of results here too."""
    async with ctx.db.read() as conn:
        behind = await tallies.has_untallied(conn)
    while behind:
        async with ctx.db.write() as conn:
            entries = await tallies.fold(conn)
            await select_by_results(conn, entries)
        behind = len(entries) == tallies.FOLD_PAGE
