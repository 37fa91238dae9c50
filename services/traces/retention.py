"""Retention: a periodic task that deletes old runs, and erases the content of less old ones."""

import time
from collections import defaultdict
from datetime import datetime, timedelta

import structlog

from services.context import WorkerContext
from services.traces import erasure
from store.database import Row, StoreUnavailable, now
from store.experiments import kept_outputs
from store.scores import outside
from store.tenancy import retention
from store.traces import derivation, former_sessions, spans
from store.traces.days import drop_empty
from store.traces.erasure import due_in_sessions, received_before, with_content_before

log = structlog.get_logger(__name__)

_PAGE = 20
_RUNS_AT_ONCE = 1000
_RUNS_OF_SESSIONS = 4 * _RUNS_AT_ONCE
_TICKS_A_TURN = 6
_COMMENTS_A_TICK = 5000


async def enforce_retention(ctx: WorkerContext) -> bool:
    """Deletes and erases what is due, and returns whether it ran out of time.

    If a run cannot be erased, it deals with the others and then raises.
    """
    began = time.monotonic()
    async with ctx.db.read() as conn:
        limits = await retention.all_limits(conn, ctx.options)
    errors: list[Exception] = []
    for only, kept in limits:
        errors += await _expire(ctx, only, kept.span_retention_days, with_spans=True)
        errors += await _expire(ctx, only, kept.content_retention_days, with_spans=False)
        await _expire_comments(ctx, only, kept.content_days)
        await _expire_outputs(ctx, only, kept.content_days)
    errors += await _recheck_old_runs(ctx)
    await drop_empty(ctx.db)
    if errors:
        raise errors[0]
    return time.monotonic() - began > ctx.options.tick_seconds * _TICKS_A_TURN


async def _expire_comments(ctx: WorkerContext, only: str | None, days: float | None) -> None:
    """Erases outside scores' comments by their own age too, since their run may never have arrived."""
    if days:
        cutoff = now() - timedelta(days=days)
        async with ctx.db.read() as conn:
            if not await outside.has_comments_before(conn, cutoff, only):
                return
        async with ctx.db.write() as conn:
            await outside.erase_comments_before(conn, cutoff, _COMMENTS_A_TICK, only)


async def _expire_outputs(ctx: WorkerContext, only: str | None, days: float | None) -> None:
    """Deletes the outputs that a project's setting kept by their own age too, since they may have no run."""
    if days:
        async with ctx.db.read() as conn:
            due = await kept_outputs.due(conn, now() - timedelta(days=days), only, _PAGE)
        for serial in due:
            async with ctx.db.write() as conn:
                await kept_outputs.expire(conn, serial)


async def _recheck_old_runs(ctx: WorkerContext) -> list[Exception]:
    """Finds the former sessions of runs that an earlier release stored, and repeats their erasures."""
    deadline, after = time.monotonic() + ctx.options.tick_seconds, 0
    errors: list[Exception] = []
    while time.monotonic() < deadline:
        async with ctx.db.read() as conn:
            page = await former_sessions.to_recheck(conn, after, _PAGE)
        if not page:
            break
        for after, project_id, run_id, is_erased in page:
            recheck = erasure.erase_run if is_erased else derivation.recover_former_sessions
            try:
                await recheck(ctx.db, ctx.reader, project_id, run_id)
            except StoreUnavailable:
                raise
            except Exception as error:
                log.error("run could not be rechecked", project_id=project_id, run_id=run_id)
                errors.append(error)
            else:
                async with ctx.db.write() as conn:
                    await former_sessions.mark_rechecked(conn, after)
    return errors


async def _expire(
    ctx: WorkerContext, only: str | None, days: float | None, with_spans: bool
) -> list[Exception]:
    """Erases runs older than `days`, for a few ticks at most, so that other limits get their turn.

    `only` is a project's id, or None for every project.
    """
    if days is None:
        return []
    find = received_before if with_spans else with_content_before
    deadline, count = time.monotonic() + ctx.options.tick_seconds * _TICKS_A_TURN, 0
    failed: dict[str, Exception] = {}
    while time.monotonic() < deadline:
        cutoff = now() - timedelta(days=days)
        async with ctx.db.read() as conn:
            due = await find(conn, cutoff, _RUNS_AT_ONCE, failed, only)
        if not due:
            break
        by_project = defaultdict[str, list[Row]](list)
        for run in next(spans.group_by_size(due, erasure.BYTES_AT_ONCE)):
            by_project[run.project_id].append(run)
        for project_id, oldest in by_project.items():
            async with ctx.db.read() as conn:
                others = await due_in_sessions(conn, oldest, cutoff, with_spans, _RUNS_OF_SESSIONS)
            run_ids = _by_session([*oldest, *(run for run in others if run.run_id not in failed)])
            errors = await _erase(ctx, project_id, run_ids, with_spans, cutoff)
            count += len(run_ids) - len(errors)
            failed |= errors
    if count:
        log.info("old runs deleted" if with_spans else "old content erased", runs=count)
    return list(failed.values())


def _by_session(due: list[Row]) -> list[str]:
    """Picks a batch that keeps each session's runs together.

    A run that goes before the rest of its session must have its spans read, to link it to its users.
    """
    sessions = defaultdict[object, dict[str, Row]](dict)
    for run in due:
        sessions[run.session_key or (run.run_id,)][run.run_id] = run
    ordered = [run for members in sessions.values() for run in members.values()][:_RUNS_AT_ONCE]
    return [run.run_id for run in next(spans.group_by_size(ordered, erasure.BYTES_AT_ONCE))]


async def _erase(
    ctx: WorkerContext, project_id: str, run_ids: list[str], with_spans: bool, cutoff: datetime
) -> dict[str, Exception]:
    """Returns the runs that could not be erased. It halves a batch that fails, to erase all the others."""
    try:
        await erasure.erase_runs(ctx.db, ctx.reader, project_id, run_ids, with_spans, before=cutoff)
        return {}
    except StoreUnavailable:
        raise
    except Exception as error:
        if len(run_ids) == 1:
            log.error("run could not be erased", project_id=project_id, run_id=run_ids[0])
            return {run_ids[0]: error}
    failed = await _erase(ctx, project_id, run_ids[: len(run_ids) // 2], with_spans, cutoff)
    return failed | await _erase(ctx, project_id, run_ids[len(run_ids) // 2 :], with_spans, cutoff)
