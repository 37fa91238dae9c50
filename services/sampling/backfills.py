"""Planning, starting, following and stopping backfills."""

import secrets
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, StrictBool

from clients.temporal import TemporalUnavailable
from engine.access import Caller
from engine.batches import batch_price, require_batchable
from engine.evaluations.identity import Origin
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version, VersionRef
from engine.sampling.backfills import FAILURE_REASON, WORKFLOW_TYPE, Backfill, BackfillSettings, BackfillState
from engine.sampling.flow import NO_WORKER, Blocker
from engine.text import digest
from engine.validation import Invalid
from services.context import Context
from services.evaluations.cancel import request_cancel
from services.evaluators import evaluators
from services.paging import Page, Paging, Serial, TimeParameter
from services.problems import Problem, not_found
from services.sampling.rules import PinnedVersion, check_selection, pinned
from services.scores.conditions import check_where
from store.database import now
from store.evaluations import batches, lists
from store.sampling import backfills, backlog, flow, rules, run_queue

_COUNTED_AT_ONCE = 10_000


class NewBackfill(BackfillSettings):
    evaluator: VersionRef
    since: TimeParameter | None = None
    until: TimeParameter | None = None
    dry_run: StrictBool = False


class BackfillPlan(BaseModel):
    evaluator: PinnedVersion
    total: int
    already_evaluated: int
    to_score: int
    unsettled: int
    """The project's runs that are still arriving. No backfill asked for now covers them."""
    worst_case_cost_nanos: int
    """`to_score` executions, each at the version's `max_cost_nanos`, or at half of it in a batch."""
    affordable_today: int
    """How many of `to_score` today's budget has room for, going by what each is expected to reserve."""


class BackfillView(BackfillSettings):
    backfill_id: str
    evaluator: PinnedVersion
    state: BackfillState
    waiting_for: Blocker | None
    reason: str | None
    total: int
    done: int
    counts: dict[str, int]
    """`done`, by the state that each evaluation ended in, and `already_evaluated`."""
    running: int
    awaiting_approval: int
    batch_status: str | None
    """With `batch`, what its running evaluations wait for at the provider."""
    workflow_id: str
    created_at: datetime
    finished_at: datetime | None


async def plan(ctx: Context, caller: Caller, body: NewBackfill) -> BackfillPlan:
    return await _plan(ctx, *await _resolve(ctx, caller, body), now())


async def start(ctx: Context, caller: Caller, body: NewBackfill, key: str | None = None) -> BackfillView:
    """Starts a backfill. If the project has started one with this `key`, returns that one instead."""
    (version, terms), at = await _resolve(ctx, caller, body), now()
    total = (await _plan(ctx, version, terms, at)).total
    backfill_id = f"backfill-{digest(f'{caller.project_id} {key or secrets.token_hex(16)}')[:16]}"
    names = (backfill_id, version.project_id, version.evaluator_id, version.version)
    backfill = Backfill(*names, terms, BackfillState.RUNNING, total, {}, at, backfills.PAST_EVERY_KEY)
    async with ctx.db.write() as conn:
        await backfills.create(conn, backfill)
        stored = await backfills.lock(conn, backfill_id)
    return await (_launch if stored.state is BackfillState.RUNNING else _view)(ctx, stored)


async def get(ctx: Context, caller: Caller, backfill_id: str) -> BackfillView:
    return await _view(ctx, await _find(ctx, caller, backfill_id))


async def page(ctx: Context, caller: Caller, paging: Paging) -> Page[BackfillView]:
    async with ctx.db.read() as conn:
        found = await backfills.newest(conn, caller.project_id, paging.after(Serial), paging.fetch)
    kept, cursor = paging.cut(found, lambda backfill: backfill.serial)
    return Page(items=[await _view(ctx, backfill) for backfill in kept], next_cursor=cursor)


async def unfinished(ctx: Context, caller: Caller) -> list[BackfillView]:
    """Those that are running, and those that failed and have been neither resumed nor cancelled."""
    async with ctx.db.read() as conn:
        found = await backfills.in_states(
            conn, caller.project_id, BackfillState.RUNNING, BackfillState.FAILED
        )
    return [await _view(ctx, backfill) for backfill in found]


async def cancel(ctx: Context, caller: Caller, backfill_id: str) -> BackfillView:
    await _find(ctx, caller, backfill_id)
    await cancel_unless_ended(ctx, backfill_id)
    return await _view(ctx, _unless_completed(await _find(ctx, caller, backfill_id)))


async def cancel_unless_ended(ctx: Context, backfill_id: str) -> None:
    """Cancels a backfill and its evaluations. Those go back in its backlog, in case it is resumed."""
    async with ctx.db.write() as conn:
        backfill = await backfills.lock(conn, backfill_id)
        if backfill.state in (BackfillState.RUNNING, BackfillState.FAILED):
            await backlog.requeue_started(conn, backfill_id)
            # An experiment's id is the user's to choose, so one in any project may equal this backfill's.
            its_own = lists.EvaluationFilter(origin=Origin.BACKFILL, job_id=backfill_id)
            await request_cancel(conn, *lists.conditions(backfill.project_id, its_own))
            await backfills.save(conn, replace(backfill, state=BackfillState.CANCELLED, finished_at=now()))


async def resume(ctx: Context, caller: Caller, backfill_id: str) -> BackfillView:
    await _find(ctx, caller, backfill_id)
    async with ctx.db.write() as conn:
        locked = _unless_completed(await backfills.lock(conn, backfill_id))
        backfill = await backfills.save(conn, replace(locked, state=BackfillState.RUNNING, finished_at=None))
    return await _launch(ctx, backfill)


async def _resolve(ctx: Context, caller: Caller, body: NewBackfill) -> tuple[Version, BackfillSettings]:
    check_selection(ctx, body)
    async with ctx.db.read() as conn:
        await check_where(conn, caller.project_id, body.where)
    if body.since and body.until and body.since >= body.until:
        raise Invalid("since", "It must come before `until`.")
    ref = body.evaluator
    version = await evaluators.find_version(ctx, caller, ref.evaluator_id, ref.version)
    version.require_scoring("evaluator")
    if not version.config.can_answer(SubjectKind.RUN):
        raise Invalid("evaluator", f"A backfill scores runs, and {version} reads what a run does not have.")
    if body.batch:
        require_batchable(version, ctx.judge_defaults)
    return version, BackfillSettings(**body.model_dump(include=set(BackfillSettings.model_fields)))


async def _plan(ctx: Context, version: Version, terms: BackfillSettings, at: datetime) -> BackfillPlan:
    before_key, to_score, already = backfills.PAST_EVERY_KEY, 0, 0
    async with ctx.db.read() as conn:
        while before_key:
            page = await backfills.next_page(conn, version, terms, at, before_key, _COUNTED_AT_ONCE)
            before_key = page.before_key
            to_score += len(page.unscored)
            already += page.already_scored
        status = await flow.status_of(conn, version, terms.batch)
        unsettled = await run_queue.count_unsettled(conn, version.project_id, at)
    cap = version.judge.max_cost_nanos if version.config.uses_model else 0
    return BackfillPlan(
        evaluator=pinned(version),
        total=to_score + already,
        already_evaluated=already,
        to_score=to_score,
        unsettled=unsettled,
        worst_case_cost_nanos=to_score * (batch_price(cap) if terms.batch else cap),
        affordable_today=min(to_score, status.affordable()),
    )


async def _launch(ctx: Context, backfill: Backfill) -> BackfillView:
    # If Temporal is down, `revive_backfills` starts it later.
    with suppress(TemporalUnavailable):
        await ctx.orchestrator.keep_running(WORKFLOW_TYPE, backfill.backfill_id, backfill.backfill_id)
    return await _view(ctx, backfill)


async def _view(ctx: Context, backfill: Backfill) -> BackfillView:
    version = await ctx.versions.get(backfill.project_id, backfill.evaluator_id, backfill.version)
    obstacle, done = None, sum(backfill.counts.values())
    async with ctx.db.read() as conn:
        counts = await backlog.counts(conn, backfill.backfill_id)
        job = (backfill.project_id, Origin.BACKFILL, backfill.backfill_id)
        batch_status = await batches.describe_job(conn, *job) if backfill.terms.batch else None
        if backfill.state is BackfillState.RUNNING:
            status = await flow.status_with_queue(conn, version, backfill.terms.batch)
            if counts.waiting or backfill.before_key or status.waits:
                obstacle = status.obstacle(counts.awaiting_approval, backfill.terms.max_awaiting_approval)
            obstacle = obstacle if rules.is_ticking(await rules.latest_tick(conn)) else NO_WORKER
    return BackfillView(
        **dict(backfill.terms),
        **{name: value for name, value in vars(backfill).items() if name in BackfillView.model_fields},
        evaluator=pinned(version),
        waiting_for=obstacle and obstacle.blocker,
        reason=FAILURE_REASON if backfill.state is BackfillState.FAILED else obstacle and obstacle.reason,
        done=done,
        batch_status=batch_status,
        running=counts.running,
        awaiting_approval=counts.awaiting_approval,
        workflow_id=backfill.backfill_id,
    )


def _unless_completed(backfill: Backfill) -> Backfill:
    if backfill.state is BackfillState.COMPLETED:
        raise Problem(409, "backfill_completed", "The backfill has completed. Start another for later runs.")
    return backfill


async def _find(ctx: Context, caller: Caller, backfill_id: str) -> Backfill:
    async with ctx.db.read() as conn:
        backfill = await backfills.get(conn, backfill_id)
    if backfill is None or backfill.project_id != caller.project_id:
        raise not_found("backfill", backfill_id, "`jurat backfills list` shows them.")
    return backfill
