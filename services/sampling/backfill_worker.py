"""A worker's side of a backfill. Its cursor commits with what it scored, so any of this may be repeated."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from engine.batches import MAX_REQUESTS
from engine.evaluations.evaluation import Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import Subject, SubjectKind, SubjectName
from engine.evaluators.versions import Version
from engine.sampling.backfills import ALREADY_EVALUATED, WORKFLOW_TYPE, Backfill, BackfillState
from engine.sampling.backlog import BacklogCounts
from services.context import WorkerContext
from services.evaluations.score import ScoredBatch, ToScore, score_batch
from services.sampling.dispatcher import Dispatcher
from store.database import Connection, now
from store.evaluations import evaluations
from store.sampling import backfills, backlog

PAGE = 2000
"""A larger page rewrites less of each index for a run, but holds SQLite's one writer longer."""
PAGES_PER_ACTIVITY = 50
"""An activity scores its first page with nothing to store meanwhile, so a short one is slower."""
_SCORING_SECONDS = 80
_PAGE_SECONDS = 20
"""A page of slow checks ends early, so that progress shows and a cancellation is noticed."""
_DISPATCH_SECONDS = 480
_BUSY_PAUSE_SECONDS = 0.5


async def advance(ctx: WorkerContext, backfill_id: str, is_stopping: Callable[[], bool]) -> BackfillState:
    """Scores some pages of runs, or starts evaluations that call out for a few minutes."""
    async with ctx.db.read() as conn:
        backfill = await backfills.get(conn, backfill_id)
    if backfill is None or backfill.state is not BackfillState.RUNNING:
        return backfill.state if backfill else BackfillState.CANCELLED
    version = await ctx.versions.get(backfill.project_id, backfill.evaluator_id, backfill.version)
    work = _dispatch_for_a_while if version.config.calls_out else _score_pages
    return await work(ctx, backfill, version, is_stopping)


async def fail(ctx: WorkerContext, backfill_id: str) -> BackfillState:
    """Stops a backfill that `advance` keeps failing on. Its evaluations go on, and a resume counts them."""
    async with ctx.db.write() as conn:
        if await backfills.mark_failed(conn, backfill_id):
            await backlog.requeue_started(conn, backfill_id)
    return BackfillState.FAILED


async def revive_backfills(ctx: WorkerContext) -> None:
    """A periodic task. Starts the workflow of a running backfill if it was never started, or terminated."""
    async with ctx.db.read() as conn:
        running = await backfills.running_ids(conn)
    for backfill_id in running:
        await ctx.orchestrator.keep_running(WORKFLOW_TYPE, backfill_id, backfill_id)


async def _score_pages(
    ctx: WorkerContext, backfill: Backfill, version: Version, is_stopping: Callable[[], bool]
) -> BackfillState:
    """Scores with a free evaluator. Each page is read and scored while the one before it is stored."""
    next_page = asyncio.create_task(_score_page(ctx, backfill, version))
    deadline = time.monotonic() + _SCORING_SECONDS
    try:
        for pages_left in reversed(range(PAGES_PER_ACTIVITY)):
            page, scored = await next_page
            # A result is not stored over a delayed request, which scores the run when it is due.
            ended: Counter[str] = Counter(
                row.state if row.state is State.SCHEDULED else result.outcome.state
                for row, (_, result) in zip(page.unscored, scored, strict=True)
            )
            ended[ALREADY_EVALUATED] = page.already_scored
            async with ctx.db.write() as conn:
                if (locked := await backfills.lock(conn, backfill.backfill_id)) != backfill:
                    return locked.state
                backfill = await _save_progress(conn, locked, page.before_key, ended, not page.before_key)
                has_time = time.monotonic() < deadline and not is_stopping()
                if more := bool(pages_left and page.before_key) and has_time:
                    next_page = asyncio.create_task(_score_page(ctx, backfill, version))
                await evaluations.put_results(conn, scored, backfill.backfill_id)
            ctx.metrics.count_outcomes(Origin.BACKFILL, (result.outcome for _, result in scored))
            if not more:
                break
    finally:
        next_page.cancel()
    return backfill.state


async def _score_page(
    ctx: WorkerContext, backfill: Backfill, version: Version
) -> tuple[backfills.BackfillPage, ScoredBatch]:
    async with ctx.db.read() as conn:
        page = await backfills.next_page(
            conn, version, backfill.terms, backfill.created_at, backfill.before_key, PAGE, with_facts=True
        )
    job_id, batch = backfill.backfill_id, []
    for row in page.unscored:
        request = Request(version, SubjectName(SubjectKind.RUN, row.run_id), Origin.BACKFILL, job_id)
        batch.append(ToScore(request, Subject(SubjectKind.RUN, row.facts), row.revision))
    scored = await score_batch(ctx, batch, job_id, _PAGE_SECONDS)
    return page.first(len(scored)), scored


async def _dispatch_for_a_while(
    ctx: WorkerContext, backfill: Backfill, version: Version, is_stopping: Callable[[], bool]
) -> BackfillState:
    """Keeps starting evaluations. It loops inside one activity, so a wait of days writes little history."""
    deadline, tick = time.monotonic() + _DISPATCH_SECONDS, ctx.options.tick_seconds
    while time.monotonic() < deadline and not is_stopping():
        batched = backfill.terms.batch
        dispatcher = Dispatcher(ctx, backfill.backfill_id, version, SubjectKind.RUN, Origin.BACKFILL, batched)
        async with ctx.db.write() as conn:
            earlier, backfill = backfill, await _dispatch(conn, dispatcher)
        await dispatcher.launch()
        if backfill.state is not BackfillState.RUNNING:
            break
        if backfill.before_key == earlier.before_key:
            is_busy = dispatcher.running > dispatcher.in_batches
            await asyncio.sleep(min(tick, _BUSY_PAUSE_SECONDS) if is_busy else tick)
    return backfill.state


async def _dispatch(conn: Connection, dispatcher: Dispatcher) -> Backfill:
    """Refills the backlog, and claims only what the budget has room for, so no run ends over budget."""
    job_id, version = dispatcher.job_id, dispatcher.version
    backfill = await backfills.lock(conn, job_id)
    if backfill.state is not BackfillState.RUNNING:
        return backfill
    terms, before_key, ended = backfill.terms, backfill.before_key, Counter[str]()
    await dispatcher.collect(conn)
    if before_key and (await backlog.counts(conn, job_id)).waiting < PAGE:
        page = await backfills.next_page(conn, version, terms, backfill.created_at, before_key, PAGE)
        await backlog.add(conn, job_id, [(row.run_id, now()) for row in page.unscored])
        before_key, ended[ALREADY_EVALUATED] = page.before_key, page.already_scored
    in_flight = MAX_REQUESTS if terms.batch else max(1, dispatcher.ctx.options.max_bulk_in_flight // 4)
    max_running = min(in_flight, dispatcher.in_batches + dispatcher.status.affordable())
    if room := dispatcher.room(max_running, terms.max_awaiting_approval):
        await dispatcher.claim(conn, await backlog.due(conn, job_id, room), room)
    ended.update(
        each.state.value if each.job_id == job_id or each.state is State.SCHEDULED else ALREADY_EVALUATED
        for each in dispatcher.done
    )
    complete = not before_key and await backlog.counts(conn, job_id) == BacklogCounts()
    return await _save_progress(conn, backfill, before_key, ended, complete)


async def _save_progress(
    conn: Connection, locked: Backfill, before_key: int, ended: Mapping[str, int], complete: bool
) -> Backfill:
    counts = dict(Counter(locked.counts) + Counter(ended))
    moved = replace(locked, before_key=before_key, counts=counts)
    if complete:
        # A run that grew or was deleted meanwhile has dropped out of the first count.
        moved = replace(moved, state=BackfillState.COMPLETED, total=sum(counts.values()), finished_at=now())
    return await backfills.save(conn, moved) if moved != locked else locked
