"""Cancelling evaluations: one, those that match a filter, or those of a backfill, experiment or erasure."""

from contextlib import suppress
from typing import Literal, Self

from pydantic import BaseModel, StrictBool, model_validator

from clients.temporal import TemporalUnavailable
from engine.access import SYSTEM, Actor, Caller, Name
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import UNFINISHED, State
from engine.evaluators.versions import Exact
from engine.validation import Invalid, Strict
from services.context import Context
from services.evaluations import results
from services.evaluations.start import wait_while
from services.evaluators import evaluators
from services.problems import Problem
from store.database import Connection
from store.evaluations import approvals, evaluations, lists

_WAIT_SECONDS = 5


class CancelMany(Strict):
    evaluator_id: Name | None = None
    version: Exact | None = None
    origin: Origin | None = None
    job_id: Name | None = None
    state: Literal["scheduled", "running", "awaiting_approval"] | None = None
    all: StrictBool = False

    @model_validator(mode="after")
    def _check_filter(self) -> Self:
        if self.version and not self.evaluator_id:
            raise Invalid("evaluator_id", "A version belongs to one evaluator. Name the evaluator too.")
        if not (self.evaluator_id or self.origin or self.job_id or self.state or self.all):
            raise Invalid("all", "Give a filter, or set this to cancel every unfinished evaluation.")
        return self


class CancelledMany(BaseModel):
    cancelled: int


async def request_cancel(conn: Connection, *conditions: evaluations.Condition, by: Actor = SYSTEM) -> int:
    """Cancels the unfinished evaluations that match, and their pending approvals. Returns how many matched.

    Once this commits they call no model or tool. The reconciler tells Temporal, and a worker ends each one.
    """
    count = await evaluations.request_cancel(conn, *conditions)
    await approvals.cancel_pending(conn, *conditions, by=by)
    return count


async def cancel_one(ctx: Context, caller: Caller, evaluation_id: str) -> Evaluation:
    """Cancels an evaluation and waits a few seconds. It comes back unfinished if no worker has ended it."""
    evaluation = await results.find(ctx, caller, evaluation_id)
    if evaluation.unfinished:
        async with ctx.db.write() as conn:
            await request_cancel(conn, evaluations.with_id(evaluation_id), by=caller.actor)
        with suppress(TemporalUnavailable):
            await ctx.orchestrator.cancel(evaluation.workflow_id)
        evaluation = await wait_while(ctx, evaluation, UNFINISHED, _WAIT_SECONDS, poll_often=True)
    if not evaluation.unfinished and evaluation.state is not State.CANCELLED:
        raise Problem(409, "evaluation_ended", f"The evaluation has already ended as {evaluation.state}.")
    return evaluation


async def cancel_many(ctx: Context, caller: Caller, body: CancelMany) -> CancelledMany:
    number = None
    if body.evaluator_id and body.version:
        number = (await evaluators.find_version(ctx, caller, body.evaluator_id, body.version)).version
    elif body.evaluator_id:
        await evaluators.get(ctx, caller, body.evaluator_id)
    state = State(body.state) if body.state else None
    filters = lists.EvaluationFilter(state, body.evaluator_id, number, origin=body.origin, job_id=body.job_id)
    async with ctx.db.write() as conn:
        count = await request_cancel(conn, *lists.conditions(caller.project_id, filters), by=caller.actor)
    return CancelledMany(cancelled=count)
