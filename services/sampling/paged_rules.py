"""A periodic task that scores the backlogs of *paged* rules a page at a time, with no workflow for each.

A page is read and scored outside any transaction. Its results commit with the change to its entries, so a
crash loses only work. An entry that a page cannot settle, such as one with a result, goes the usual way.
"""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace

import structlog

from engine.evaluations.delays import not_ended_early
from engine.evaluations.evaluation import Evaluation, Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import Subject, SubjectKind, SubjectName
from engine.evaluators.versions import Version
from engine.monitoring.events import outcome_event
from engine.sampling.backlog import BacklogEntry, EntryState, needs_evaluation
from engine.sampling.rules import Rule
from engine.sampling.selection import is_sampled
from services.context import WorkerContext
from services.evaluations.finish import send_telemetry
from services.evaluations.score import ScoredBatch, ToScore, score_batch
from services.monitoring.webhooks import queue_event
from services.sampling import sampler, selecting
from services.sampling.dispatcher import Dispatcher
from store.database import Connection, now
from store.evaluations import evaluations, subjects
from store.sampling import backlog, rules, run_queue
from store.traces import runs

log = structlog.get_logger(__name__)

PAGE = 500
_PAGE_SECONDS = 5
"""A page of slow checks ends early, so that its results show."""
_PAGES_AT_ONCE = 4
_WORK_SECONDS = 60
"""The task then returns even under steady traffic, so that its metric shows that it is alive."""


async def score_paged_rules(ctx: WorkerContext) -> None:
    """Each rule works in a task of its own, so that one with a slow check does not keep the rest waiting."""
    deadline, turns = time.monotonic() + _WORK_SECONDS, asyncio.Semaphore(_PAGES_AT_ONCE)
    working: dict[str, asyncio.Task[None]] = {}
    try:
        while True:
            async with ctx.db.read() as conn:
                busy = await rules.with_work(conn)
            for rule in busy:
                if rule.terms.paged and rule.rule_id not in working:
                    working[rule.rule_id] = asyncio.create_task(_catch_up(ctx, rule, turns, deadline))
            if working:
                await asyncio.wait(working.values(), timeout=ctx.options.tick_seconds)
            if not (working := {rule_id: task for rule_id, task in working.items() if not task.done()}):
                return
    finally:
        for task in working.values():
            task.cancel()


async def _catch_up(ctx: WorkerContext, rule: Rule, turns: asyncio.Semaphore, deadline: float) -> None:
    """Scores pages until the backlog runs low. It then refills it, which the sampler does too slowly."""
    try:
        while True:
            async with turns:
                has_more = await _score_page(ctx, rule) or (rule.is_on and await _refill(ctx))
            if not has_more or time.monotonic() > deadline:
                return
    except Exception as error:
        log.warning("rule failed to tick", rule_id=rule.rule_id, exc_info=error)


async def _refill(ctx: WorkerContext) -> bool:
    """Has the rules look at a page of settled runs. Returns whether the page was full."""
    async with ctx.db.read() as conn:
        if not await run_queue.any_settled(conn):
            return False
    async with ctx.db.write() as conn:
        return await selecting.select_settled(conn) >= selecting.PAGE


async def _score_page(ctx: WorkerContext, rule: Rule) -> bool:
    """Returns whether to go on at once. A rule that has changed since it was listed waits for a tick."""
    version = await ctx.versions.get(rule.project_id, rule.evaluator_id, rule.version)
    async with ctx.db.read() as conn:
        due = await backlog.due(conn, rule.rule_id, PAGE) if rule.is_on else []
    batch = await _read(ctx, rule, version, due) if due else []
    page_id = f"{rule.rule_id}-page-{secrets.token_hex(6)}"
    scored = await score_batch(ctx, batch, page_id, _PAGE_SECONDS)
    dispatcher = Dispatcher(ctx, rule.rule_id, version, rule.subject_kind, Origin.SAMPLING)
    async with ctx.db.write() as conn:
        await rules.lock(conn, rule.project_id)
        if (current := await rules.get(conn, rule.rule_id)) is None or current.terms != rule.terms:
            return False
        # An entry has changed if its subject grew meanwhile, or another worker has dealt with it.
        stored = await backlog.among(conn, rule.rule_id, [entry.subject_ref for entry in due])
        unchanged = {entry.subject_ref: entry for entry in due if stored.get(entry.subject_ref) == entry}
        scored = [(request, result) for request, result in scored if request.subject.ref in unchanged]
        ended = await _store(ctx, conn, rule, scored, unchanged, page_id)
        await dispatcher.collect(conn)
        on_page = {each.request.subject.ref for each in batch}
        others = [entry for ref, entry in unchanged.items() if ref not in on_page]
        room = min(rule.terms.per_tick_limit, dispatcher.room(ctx.options.max_bulk_in_flight))
        room_left = await sampler.claim_ready(conn, dispatcher, rule, others, room)
        await sampler.record_activity(conn, rule, dispatcher, ended)
    await dispatcher.launch()
    ctx.metrics.count_outcomes(Origin.SAMPLING, (each.outcome for each in ended if each.outcome))
    span_ids = {each.request.subject.ref: each.subject.span_id for each in batch}
    for each in ended:
        send_telemetry(ctx, each, span_ids[each.subject_ref])
    return (len(due) == PAGE or len(scored) < len(batch)) and bool(ended or room_left)


async def _read(
    ctx: WorkerContext, rule: Rule, version: Version, due: Sequence[BacklogEntry]
) -> list[ToScore]:
    """Reads the subjects that are ready, and whose result would be their first."""
    # The time is taken first, or a slow read would outlast the moment that a lagging run is put off by.
    at, kind, rate = now(), rule.subject_kind, rule.terms.sampling_rate
    names = {e.subject_ref: SubjectName(kind, e.subject_ref) for e in due if is_sampled(e.subject_ref, rate)}
    async with ctx.db.read() as conn:
        found = await runs.among(
            conn, rule.project_id, {name.run_id for name in names.values() if name.run_id}
        )
        times = await sampler.ready_times(conn, rule, list(names), found)
        generations = await evaluations.generations_of(conn, version, kind, list(times))
    batch = []
    for entry in due:
        ref, earlier = entry.subject_ref, generations[entry.subject_ref]
        if (
            ref not in times
            or times[ref] > at
            or any(e.unfinished or e.state is State.SCORED for e in earlier)
        ):
            continue
        counted = not_ended_early(earlier, rule.rule_id, times[ref] if rule.terms.delay else None)
        if not needs_evaluation(entry, counted, Origin.SAMPLING):
            continue
        name = names[ref]
        request = Request(version, name, Origin.SAMPLING, rule.rule_id)
        if kind is not SubjectKind.SESSION:
            run = found[name.run_id or ""]
            step = next((step for step in run.run.steps if step.span_id == name.span_id), None)
            batch.append(ToScore(request, Subject(kind, run.run, step), run.revision))
        elif (read := await subjects.read(ctx.db, ctx.reader, rule.project_id, name, False)) and (
            not read.seconds_until_settled()
        ):
            batch.append(ToScore(request, read.subject, read.revision))
    return batch


async def _store(
    ctx: WorkerContext,
    conn: Connection,
    rule: Rule,
    scored: ScoredBatch,
    entries: dict[str, BacklogEntry],
    page_id: str,
) -> list[Evaluation]:
    """Stores a page, and returns what it ended. A subject that someone else has begun meanwhile stays due.

    One with no score is marked as started, so that the dispatcher plans its retry like any other's.
    """
    if not (stored_ids := await evaluations.put_results(conn, scored, page_id)):
        return []
    ended, unscored, done = await evaluations.get_many(conn, stored_ids), [], []
    for each in ended:
        assert each.outcome is not None
        await queue_event(ctx, conn, rule.project_id, outcome_event(each, each.outcome, now()))
        if each.state is State.SCORED:
            done.append(each.subject_ref)
        else:
            entry = entries[each.subject_ref]
            unscored.append(replace(entry, state=EntryState.STARTED, evaluation_id=each.evaluation_id))
    await backlog.rewrite(conn, rule.rule_id, unscored, done)
    return ended
