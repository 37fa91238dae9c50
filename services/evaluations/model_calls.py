"""Calling a judge's model. Each call is recorded at its worst-case cost first, and corrected afterwards."""

import asyncio
import time
from dataclasses import replace
from functools import partial

import structlog

from clients.telemetry import propagation_headers
from engine.admission.tickets import Stage
from engine.evaluations.outcomes import ErrorType, Failed, Halt
from engine.judge.conversation import Conversation
from engine.judge.messages import LOST_ANSWER, FaultKind, ModelFault, ModelReply, ModelRequest, UserMessage
from engine.judge.requests import next_request
from engine.sampling.flow import Hold
from engine.usage import Usage
from services.admission import pacing
from services.evaluations.money import MoneyNeeded, keep_if_enough
from services.evaluations.running import RunningEvaluation
from store.admission import tickets
from store.database import Connection, now
from store.evaluations import conversations
from store.sampling import flow
from store.tenancy import budgets

log = structlog.get_logger(__name__)

_NO_SUBJECT = UserMessage("This is a connection test, with nothing to judge. Answer at once.")
_TEST_TOKENS = 16
_THROTTLED = (429, 529)


class Requeued(MoneyNeeded):
    """The evaluation has given up its slot and its money, to wait in the queue for its profile's pace."""


async def call_model(
    running: RunningEvaluation, conversation: Conversation, turn: int, seconds_left: float
) -> ModelReply | ModelFault:
    """Makes one turn's call and stores its answer.

    Raises Halt if the call could exceed a cap, MoneyNeeded if it could exceed the reservation, and Requeued
    if the profile's pace has no turn for it soon.
    """
    ctx, began, deadline = running.ctx, now(), time.monotonic() + seconds_left
    judge, price, measure = running.version.judge, running.price(began), running.measure

    async def send(request: ModelRequest, worst_case: int) -> tuple[ModelReply | ModelFault, int]:
        answer: ModelReply | ModelFault = LOST_ANSWER
        cost, sent_at, headers = worst_case, now(), propagation_headers(running.workflow_id)
        try:
            # The activity's own deadline comes first, so that a hang ends as a timeout and not as an outage.
            seconds = deadline - time.monotonic() + 1
            answer = await ctx.models.send(judge.model_profile, request, headers, seconds)
            if isinstance(answer, ModelReply):
                cost = price(answer.usage)
            else:
                cost = worst_case if answer.maybe_billed else 0
                log.warning("model call failed", fault=answer.kind, status=answer.status)
        finally:
            scope = running.scope(conversation.prompt.subject_span_id)
            ctx.telemetry.model_call(scope, sent_at, judge.model, answer, cost)
            ctx.metrics.model_called(sent_at, answer, cost)
        return answer, cost

    request_after = partial(next_request, conversation.before(turn), price, measure)
    request, worst_case = request_after(conversation.cost_nanos)
    has_failed_before = running.evaluation.executions > 1
    # Two calls at once would be throttled again.
    is_direct = conversation.replies or conversation.before(turn).throttles_in_a_row
    hold = None if is_direct else await _hold_to_test(running, has_failed_before)
    first, recorded = request, worst_case
    if hold:
        # A rejection may be of `max_tokens` itself. Otherwise a short limit keeps a lost call cheap.
        limit = request.max_tokens if hold.cause is ErrorType.PROVIDER_REJECTED else _TEST_TOKENS
        first = replace(request, messages=(_NO_SUBJECT,), max_tokens=limit, cache=False)
        recorded = min(worst_case, price(Usage(measure(first), limit)))
    waiting_since = time.monotonic()
    with running.pause_timer():
        booking = await _begin_in_turn(running, conversation, turn, worst_case, recorded)
    deadline += time.monotonic() - waiting_since
    answer, cost = await send(first, recorded)
    if hold and isinstance(answer, ModelReply):
        waiting_since = time.monotonic()
        await running.write_until_committed(partial(_add_to_call, running, turn, worst_case - recorded))
        deadline, recorded = deadline + time.monotonic() - waiting_since, worst_case
        answer, own_cost = await send(*request_after(conversation.cost_nanos + cost))
        answer, cost = _blame_subject(answer) if has_failed_before else answer, cost + own_cost

    async def store(conn: Connection) -> ModelReply | ModelFault | None:
        kept = await conversations.end_call(conn, running.workflow_id, turn, answer, cost - recorded)
        await pacing.learn(conn, running, booking, answer)
        return kept

    if (stored := await running.write_until_committed(store)) is None:
        raise Halt(Failed(ErrorType.WORKFLOW_LOST))
    return stored


async def _begin_in_turn(
    running: RunningEvaluation, conversation: Conversation, turn: int, worst_case: int, first_nanos: int
) -> pacing.Booking:
    """Waits for the call's turn in its profile's pace, and records the most its first request could cost."""
    db, workflow_id, booking = running.ctx.db, running.workflow_id, None
    while True:
        async with db.write() as conn:
            await running.lock(conn)
            if not await keep_if_enough(conn, running, conversation, worst_case):
                break
            if (booking := await pacing.book(conn, running, booking)) and not booking.seconds_away:
                await conversations.begin_call(conn, workflow_id, turn, first_nanos)
                return booking
        if booking is None:
            async with db.write() as conn:
                await running.lock(conn)
                await budgets.settle(conn, workflow_id, conversation.cost_nanos)
                await tickets.update(conn, workflow_id, stage=Stage.QUEUED)
            running.ctx.queue.changed.set()
            raise Requeued
        await asyncio.sleep(booking.seconds_away)
    raise MoneyNeeded


async def _add_to_call(running: RunningEvaluation, turn: int, nanos: int, conn: Connection) -> None:
    await running.lock(conn)
    await conversations.begin_call(conn, running.workflow_id, turn, nanos, calls=0)


async def _hold_to_test(running: RunningEvaluation, has_failed_before: bool) -> Hold | None:
    """Returns the judge's hold, if a short call with no subject should go first.

    A subject that has failed before may be the cause. And in an outage, a lost call costs its worst case.
    """
    if not running.evaluation.origin.is_bulk:
        return None
    async with running.ctx.db.read() as conn:
        hold = await flow.hold_on(conn, running.version)
    if hold and has_failed_before:
        return hold if hold.may_be_a_subjects_fault else None
    return hold if hold and hold.cause is ErrorType.PROVIDER_UNAVAILABLE else None


def _blame_subject(answer: ModelReply | ModelFault) -> ModelReply | ModelFault:
    """The request worked without its subject, so a failure with the subject is the subject's fault."""
    if isinstance(answer, ModelReply) or answer.cause or answer.status in _THROTTLED:
        return answer
    return replace(answer, kind=FaultKind.PERMANENT, cause=ErrorType.PROVIDER_FAILED_ON_SUBJECT)
