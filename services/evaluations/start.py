"""Starting evaluations, for requests, trials, rules, backfills and experiments alike.

The starter first *claims* the evaluation's row in the database, so that a race has one winner. It then starts
the row's workflow, or leaves that to the queue (see `launch.py`). If it dies between the two, or Temporal is
down, the reconciler does that.
"""

import asyncio
import math
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import Field, StrictBool

from clients.temporal import TemporalUnavailable
from engine.access import Caller, Scope
from engine.admission.tickets import Rank
from engine.evaluations.delays import Delay, has_delay
from engine.evaluations.evaluation import Evaluation, Request, current_result
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import ErrorType, Failed, State
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.judge import RUN_CONTENT, Selector
from engine.evaluators.versions import Version, VersionRef
from engine.text import Text
from engine.times import parse_duration
from engine.validation import Invalid, Strict
from services import masking
from services.admission import entry
from services.context import Context
from services.evaluations.launch import join_queue, launch_or_queue, starters
from services.evaluators import evaluators
from services.problems import Problem, not_found
from store.admission import tickets
from store.database import Connection, StoreUnavailable, now
from store.evaluations import evaluations, subjects
from store.evaluations.subjects import LoadedSubject
from store.tenancy import retention

_GRACE_SECONDS = 5
_QUICK_POLL_SECONDS = 0.2
_SLOW_POLL_SECONDS = 5

_NOT_ON_DEMAND = {
    SubjectKind.TURN: "A turn cannot be looked up by its id alone. Evaluate its run or its session.",
    SubjectKind.DATASET_ITEM: "A dataset item is scored by an experiment: `jurat experiments run`.",
}


class Evaluate(Strict):
    evaluator: VersionRef
    subject_kind: SubjectKind
    subject_ref: Annotated[Text, Field(min_length=1, max_length=2000)]
    refresh: StrictBool = False
    """Score the subject anew if it has grown since its result."""
    delay: Delay | None = None
    """Wait this long, and then score the subject even if it has a result."""


@dataclass(frozen=True)
class StartedEvaluation:
    evaluation: Evaluation
    is_new: bool
    """False for a stored result, and for an evaluation that another request has running."""
    settle_seconds: float = 0
    reached_temporal: bool = True


async def evaluate(ctx: Context, caller: Caller, body: Evaluate, waiting: bool) -> StartedEvaluation:
    """Starts an evaluation on demand. With `waiting`, waits until a new one ends or stops for approval."""
    if reason := _NOT_ON_DEMAND.get(body.subject_kind):
        detail = f"{body.subject_kind} is not evaluated here. {reason}"
        raise Problem(501, "subject_kind_not_supported", detail)
    await ctx.queue.make_way(caller.project_id)
    subject = await masking.subject_named(ctx, caller.project_id, body.subject_kind, body.subject_ref)
    version = await evaluators.find_version(ctx, caller, body.evaluator.evaluator_id, body.evaluator.version)
    if delay := parse_duration(body.delay) if body.delay else None:
        async with ctx.db.read() as conn:
            await require_kept_for(ctx, conn, version, delay)
    started = await start_one(ctx, caller, version, subject, Origin.ON_DEMAND, body.refresh, delay, waiting)
    if delay or not (started.is_new and waiting):
        return started
    if not started.reached_temporal:
        detail = (
            "Temporal did not take the evaluation. It is stored, and runs when Temporal is back: ask again "
            "for its result. `jurat doctor` checks Temporal."
        )
        evaluation_id = started.evaluation.evaluation_id
        raise Problem(503, "temporal_unavailable", detail, {"Retry-After": "5"}, evaluation_id=evaluation_id)
    seconds = started.settle_seconds + ctx.options.evaluation_timeout_seconds + _GRACE_SECONDS
    tools = version.judge.allowed_tools if version.config.uses_model else ()
    may_need_approval = any(map(ctx.tools.requires_approval, tools))
    evaluation = await wait_while(ctx, started.evaluation, [State.RUNNING], seconds, may_need_approval)
    if evaluation.state is State.RUNNING:
        detail = (
            "The evaluation did not end in the time that this call is allowed. If it is only queued, it will "
            "still run: ask again for its result. `jurat doctor` checks that a worker is running."
        )
        raise Problem(504, ErrorType.TIMEOUT, detail, evaluation_id=evaluation.evaluation_id)
    return StartedEvaluation(evaluation, is_new=True)


async def start_one(
    ctx: Context,
    caller: Caller,
    version: Version,
    subject: SubjectName,
    origin: Origin,
    refresh: bool,
    delay: timedelta | None = None,
    waiting: bool = False,
) -> StartedEvaluation:
    """Starts an evaluation for a caller, unless a result or a running evaluation already answers them."""
    version.require_scoring("evaluator")
    _require_readable_by(version, subject.kind)
    may_see_content = version.config.uses_model or version.config.reads_content
    narrowed = may_see_content and Scope.CONTENT_READ not in caller.scopes
    request = Request(version, subject, origin, narrowed=narrowed, due_at=now() + delay if delay else None)
    # A caller who waits for a free evaluator sends no faster than it is answered. A trial is checked whole.
    is_limited = origin is Origin.ON_DEMAND and not delay and (version.config.calls_out or not waiting)
    claimed, rank = None, Rank.CALLER if waiting else Rank.DETACHED
    while claimed is None:
        async with ctx.db.read() as conn:
            earlier = await evaluations.generations(conn, request)
            if not delay and (result := await reusable_result(conn, earlier, narrowed, refresh)):
                return StartedEvaluation(result, is_new=False)
            if is_limited and not (earlier and earlier[0].unfinished):
                await entry.require_room(ctx, conn, caller.project_id)
        if earlier and earlier[0].unfinished:
            if delay and not (earlier[0].state is State.SCHEDULED and has_delay(earlier[0], delay)):
                detail = f"{version} has yet to finish with this subject. Cancel that, or ask again later."
                raise Problem(409, "already_running", detail, evaluation_id=earlier[0].evaluation_id)
            if version.config.calls_out and earlier[0].origin.is_bulk and earlier[0].state is State.RUNNING:
                async with ctx.db.write(starters(version)) as conn:
                    await tickets.promote(conn, earlier[0].workflow_id, rank)
            return StartedEvaluation(earlier[0], is_new=False)
        with ctx.queue.holding_place(caller.project_id) if is_limited else nullcontext():
            loaded = await read_subject(ctx, caller, subject, with_content=False)
            async with ctx.db.write(starters(version)) as conn:
                if is_limited:  # Others may have filled the queue since.
                    await entry.require_room(ctx, conn, caller.project_id, has_place=True)
                if claimed := await claim(conn, request, earlier):
                    admitted = await join_queue(ctx, conn, version, [claimed], rank)
    try:
        await launch_or_queue(ctx, caller.project, version, [claimed], admitted, rank)
    except TemporalUnavailable:
        return StartedEvaluation(claimed, is_new=True, reached_temporal=False)
    return StartedEvaluation(claimed, is_new=True, settle_seconds=loaded.seconds_until_settled())


async def require_kept_for(ctx: Context, conn: Connection, version: Version, delay: timedelta) -> None:
    """Refuses a delay after which retention would have taken what the version reads."""
    kept = await retention.in_force(conn, ctx.options, version.project_id)
    days = kept.content_days if version.config.reads_content else kept.span_retention_days
    if days and delay >= timedelta(days=days):
        raise Invalid(
            "delay", f"This server keeps what {version} reads for {days:g} days. Use a shorter one."
        )


async def reusable_result(
    conn: Connection, generations: Sequence[Evaluation], narrowed: bool, refresh: bool
) -> Evaluation | None:
    """Returns the stored result that answers a request, if any. With `refresh`, a stale one does not."""
    result = current_result(generations, narrowed)
    if result and refresh and await subjects.stale_among(conn, result.project_id, [result]):
        return None
    return result


async def claim(conn: Connection, request: Request, earlier: Sequence[Evaluation]) -> Evaluation | None:
    """Makes the row that a workflow will fill. Returns None if another starter got there first.

    `earlier` has the subject's evaluations by this version, newest first. After a result, the claim is a new
    generation. After any other outcome, it is another execution of the same row.
    """
    if earlier and earlier[0].state is not State.SCORED:
        return await evaluations.add_execution(conn, request, earlier[0])
    return await evaluations.add(conn, request, earlier[0].generation + 1 if earlier else 1)


async def read_subject(ctx: Context, caller: Caller, name: SubjectName, with_content: bool) -> LoadedSubject:
    """Reads a subject that a caller has named. Refuses one that is missing or still waits for its root."""
    try:
        async with asyncio.timeout(ctx.options.subject_timeout_seconds):
            loaded = await subjects.read(ctx.db, ctx.reader, caller.project_id, name, with_content)
    except TimeoutError:
        raise Problem(504, ErrorType.SUBJECT_TIMEOUT, reason_for(Failed(ErrorType.SUBJECT_TIMEOUT))) from None
    if loaded is None:
        hint = "One that was just produced may take a few seconds to arrive."
        raise not_found(name.kind.noun, name.ref, hint)
    if not loaded.has_root and (seconds := loaded.seconds_until_settled()):
        detail = "The run's root span has not arrived, so the agent may still be working. Retry shortly."
        pause = math.ceil(min(seconds, max(ctx.options.settle_seconds, 1)))
        raise Problem(404, "run_not_settled", detail, {"Retry-After": str(pause)})
    return loaded


async def wait_while(
    ctx: Context, evaluation: Evaluation, states: Collection[State], seconds: float, poll_often: bool
) -> Evaluation:
    """Waits up to `seconds` for an evaluation to leave `states`, and returns it as it then is.

    Temporal says when the workflow ends. Only the row says when it stops for approval, hence the polling.
    """
    ended = asyncio.create_task(ctx.orchestrator.ended(evaluation.workflow_id))
    deadline = asyncio.get_running_loop().time() + seconds
    interval = _QUICK_POLL_SECONDS if poll_often else _SLOW_POLL_SECONDS
    try:
        while evaluation.state in states and (left := deadline - asyncio.get_running_loop().time()) > 0:
            if ended.done():
                ended = asyncio.create_task(_ended_after_queue(ctx, evaluation.workflow_id))
            await asyncio.wait([ended], timeout=min(interval, left))
            if ctx.queue.is_unstarted(evaluation.workflow_id):
                continue
            with suppress(StoreUnavailable):
                async with ctx.db.read() as conn:
                    evaluation = await evaluations.get(conn, evaluation.evaluation_id) or evaluation
    finally:
        ended.cancel()
    return evaluation


async def _ended_after_queue(ctx: Context, workflow_id: str) -> None:
    """Temporal cannot wait for a workflow that the queue has yet to start."""
    with suppress(StoreUnavailable):
        await ctx.queue.until_started(workflow_id)
    await ctx.orchestrator.ended(workflow_id)


def _require_readable_by(version: Version, kind: SubjectKind) -> None:
    selected = RUN_CONTENT & set(version.judge.evidence) if version.config.uses_model else None
    if selected and kind is SubjectKind.SESSION:
        detail = (
            f"A rubric that selects {min(selected)} cannot be run over {kind}: a session is many runs, with "
            f"no one transcript. Select {Selector.SESSION_TRANSCRIPT} for the conversation, or judge its "
            "runs."
        )
        raise Problem(400, "content_rubric_over_session", detail)
