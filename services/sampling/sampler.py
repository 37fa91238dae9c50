"""The sampler: a periodic task that adds settled runs to the rules' backlogs, and starts evaluations."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import structlog

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Scored
from engine.evaluations.subjects import SubjectKind
from engine.sampling.backlog import OVER_BUDGET_EXPIRY, BacklogEntry
from engine.sampling.rules import Rule
from engine.sampling.selection import is_sampled
from services.context import WorkerContext
from services.sampling import selecting
from services.sampling.dispatcher import Dispatcher
from store.database import Connection, now
from store.sampling import backlog, flow, rules, run_queue
from store.scores import outside
from store.traces import runs

log = structlog.get_logger(__name__)

_SWEEP_SECONDS = 2
"""After a large import, the rest waits for later ticks so that this one still starts evaluations."""
_LOOK_AHEAD = 100
"""Entries read beyond a rule's room, since some will turn out to need no evaluation."""


async def sample(ctx: WorkerContext) -> None:
    async with ctx.db.write() as conn:
        await rules.mark_tick(conn, ctx.options.tick_seconds)
    await _sweep(ctx, run_queue.any_settled, selecting.select_settled)
    await _sweep(ctx, outside.any_awaiting_sampling, selecting.select_by_outside_scores)
    async with ctx.db.read() as conn:
        busy = [rule for rule in await rules.with_work(conn) if not rule.terms.paged]
    spent = await _out_of_budget(ctx, busy)
    for rule in busy:
        # Judges share the limit among themselves, so a slow model holds up no free rule.
        # One that is out of budget calls no model, so it takes no share from those that are not.
        sharing = [other for other in busy if rule.rule_id in spent or other.rule_id not in spent]
        peers = sum(other.calls_out == rule.calls_out for other in sharing)
        try:
            await _dispatch(ctx, rule, max(1, ctx.options.max_bulk_in_flight // peers))
        except Exception as error:
            log.warning("rule failed to tick", rule_id=rule.rule_id, exc_info=error)


async def _out_of_budget(ctx: WorkerContext, busy: Sequence[Rule]) -> set[str]:
    """Returns the ids of the rules that can pay for nothing today, if several projects share the limit."""
    judges, spent = [rule for rule in busy if rule.calls_out], set()
    for rule in judges if len({rule.project_id for rule in judges}) > 1 else ():
        with suppress(Exception):  # Its own dispatch meets the same fault, and logs it.
            version = await ctx.versions.get(rule.project_id, rule.evaluator_id, rule.version)
            async with ctx.db.read() as conn:
                if (await flow.status_of(conn, version)).refusal():
                    spent.add(rule.rule_id)
    return spent


async def _sweep(
    ctx: WorkerContext,
    has_work: Callable[[Connection], Awaitable[bool]],
    select: Callable[[Connection], Awaitable[int]],
) -> None:
    """Works through a queue of runs or scores, a page at a time."""
    deadline = time.monotonic() + _SWEEP_SECONDS
    while time.monotonic() < deadline:
        async with ctx.db.read() as conn:
            if not await has_work(conn):
                return
        async with ctx.db.write() as conn:
            if await select(conn) < selecting.PAGE:
                return


async def _dispatch(ctx: WorkerContext, listed: Rule, max_running: int) -> None:
    """Starts as many of one rule's evaluations as it has room for."""
    version = await ctx.versions.get(listed.project_id, listed.evaluator_id, listed.version)
    dispatcher = Dispatcher(ctx, listed.rule_id, version, listed.subject_kind, Origin.SAMPLING)
    async with ctx.db.write() as conn:
        await rules.lock(conn, listed.project_id)
        if (rule := await rules.get(conn, listed.rule_id)) is None:
            return
        await dispatcher.collect(conn)
        await backlog.drop_refused_before(conn, rule.rule_id, now() - OVER_BUDGET_EXPIRY)
        room = min(rule.terms.per_tick_limit, dispatcher.room(max_running, rule.terms.max_awaiting_approval))
        if rule.is_on and room:
            await _claim(conn, dispatcher, rule, room)
        await record_activity(conn, rule, dispatcher)
    await dispatcher.launch()


async def _claim(conn: Connection, dispatcher: Dispatcher, rule: Rule, room: int) -> None:
    """Claims due entries, then those that the budget refused. An earlier day's get only spare budget."""
    due, status = await backlog.due(conn, rule.rule_id, room + _LOOK_AHEAD), dispatcher.status
    room = await claim_ready(conn, dispatcher, rule, due, room)
    if (room := min(room, status.affordable() - dispatcher.running)) > 0:
        refused = await backlog.refused(conn, rule.rule_id, room)
        today = sum(entry.due_at >= status.midnight for entry in refused)
        await claim_ready(
            conn, dispatcher, rule, refused[: max(today, status.spare() - dispatcher.running)], room
        )


async def claim_ready(
    conn: Connection, dispatcher: Dispatcher, rule: Rule, entries: Sequence[BacklogEntry], room: int
) -> int:
    """Claims the entries that may start now. Since they were selected, rule and subject may have changed."""
    if not entries:
        return room
    refs = [entry.subject_ref for entry in entries]
    times = await ready_times(conn, rule, [ref for ref in refs if is_sampled(ref, rule.terms.sampling_rate)])
    at, kept = now(), [entry for entry in entries if entry.subject_ref in times]
    later = [replace(e, due_at=times[e.subject_ref]) for e in kept if times[e.subject_ref] > at]
    await backlog.rewrite(conn, rule.rule_id, later, set(refs) - set(times))
    ready = [entry for entry in kept if times[entry.subject_ref] <= at]
    return await dispatcher.claim(conn, ready, room, delayed_until=times if rule.terms.delay else {})


async def ready_times(
    conn: Connection, rule: Rule, refs: Sequence[str], found: Mapping[str, runs.StoredRun] | None = None
) -> dict[str, datetime]:
    """Returns when each subject may be scored. One that the rule no longer takes is left out."""
    if rule.subject_kind is SubjectKind.SESSION:
        arrivals = await run_queue.last_arrivals(conn, rule.project_id, refs)
        return {key: rule.due_at(at, at) for key, at in arrivals.items()}
    soon, wanted = now() + timedelta(seconds=1), set(refs)
    found = found or await runs.among(conn, rule.project_id, {ref.partition("/")[0] for ref in refs})
    return {
        ref: rule.due_at(
            max(stored.settles_at, soon) if stored.lagging else stored.settles_at, stored.received_at
        )
        for stored in await selecting.admitted(conn, rule, list(found.values()))
        for ref in wanted.intersection(rule.refs_of(stored.run))
    }


async def record_activity(
    conn: Connection, rule: Rule, dispatcher: Dispatcher, paged: Sequence[Evaluation] = ()
) -> None:
    changes: dict[str, object] = {"last_started_at": now()} if dispatcher.claimed or paged else {}
    if ended := [*dispatcher.ended, *paged]:
        outcome = max(ended, key=lambda evaluation: evaluation.started_at).outcome
        changes["last_unscored"] = None if isinstance(outcome, Scored) else outcome
    if changes:
        await rules.update(conn, rule.rule_id, **changes)
