"""A running evaluation, as a worker sees it during one activity."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from clients.telemetry import EvaluationScope
from engine.batches import batch_price
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Execution
from engine.evaluations.outcomes import Cancelled, ErrorType, Failed, Halt, State
from engine.evaluations.subjects import Subject
from engine.evaluators.versions import Version
from engine.judge.conversation import Conversation
from engine.judge.messages import ModelRequest
from engine.judge.requests import Price
from engine.usage import Usage
from services.context import WorkerContext
from services.evaluators.configured_tools import require_tools
from store.database import Connection, StoreUnavailable, now
from store.evaluations import conversations, evaluations, subjects
from store.experiments import pairs

Result = TypeVar("Result")

_ROWS_KEPT = 500


@dataclass(frozen=True)
class RunningEvaluation:
    ctx: WorkerContext
    evaluation: Evaluation
    version: Version
    pause_timer: Callable[[], AbstractContextManager[None]] = nullcontext
    """Time spent inside this does not count against the evaluation's time budget."""

    @property
    def workflow_id(self) -> str:
        return self.evaluation.workflow_id

    async def lock(self, conn: Connection) -> None:
        """Locks the evaluation's row. Raises Halt if it has ended or been cancelled since it was loaded."""
        _require_live(await evaluations.lock(conn, self.evaluation.evaluation_id), self.evaluation.execution)

    async def require_live(self, conn: Connection) -> None:
        """Like `lock`, for a read."""
        await _read_live(conn, self.evaluation.execution)

    async def write_until_committed(self, write: Callable[[Connection], Awaitable[Result]]) -> Result:
        """Runs `write`, waiting out any database outage. Retrying the activity would repeat a paid call."""
        with self.pause_timer():
            while True:
                try:
                    async with self.ctx.db.write() as conn:
                        return await write(conn)
                except StoreUnavailable:
                    await asyncio.sleep(0.5)

    async def end_delay(self) -> None:
        async with self.ctx.db.write() as conn:
            await self.lock(conn)
            await evaluations.update(conn, self.evaluation, state=State.RUNNING, started_at=now())

    async def require_tools(self, ask_servers: bool = False) -> None:
        await require_tools(self.ctx, self.version, self.evaluation.project_id, ask_servers)

    async def read_subject(self, with_content: bool) -> subjects.LoadedSubject:
        ctx, project_id, name = self.ctx, self.evaluation.project_id, self.evaluation.subject
        as_session = self.version.config.reads_session
        if self.version.config.is_task:
            loaded = await subjects.read_task(ctx.db, name)
        else:
            loaded = await subjects.read(ctx.db, ctx.reader, project_id, name, with_content, as_session)
        if loaded is None:
            raise Halt(Failed(ErrorType.SUBJECT_NOT_FOUND))
        if self.version.config.compares_answers and (case := loaded.subject.case):
            async with ctx.db.read() as conn:
                theirs = await pairs.baseline_answer(conn, project_id, self.evaluation.subject_ref)
            return replace(loaded, subject=Subject(loaded.subject.kind, case=case.against(*theirs)))
        return loaded

    async def conversation(self, conn: Connection) -> Conversation:
        stored = await conversations.get(conn, self.workflow_id, self.version.judge)
        if stored is None or stored.conversation is None:
            raise Halt(Failed(ErrorType.WORKFLOW_LOST))
        conversation, judge = stored.conversation, self.version.judge
        if not self.evaluation.batched:
            return conversation
        # The cap halves with the price, so that a batch changes what a judge costs and not what it may do.
        halved = judge.model_copy(update={"max_cost_nanos": batch_price(judge.max_cost_nanos)})
        return replace(conversation, judge=halved)

    @property
    def reserves_by_size(self) -> bool:
        return self.version.judge.reserves_by_size(self.evaluation.batched)

    def price(self, at: datetime) -> Price:
        """Prices the judge's calls. The function raises Halt if its model has no price."""
        judge = self.version.judge

        def nanos(usage: Usage) -> int:
            cost = self.ctx.judge_defaults.cost_nanos(judge.model_profile, judge.model, usage, at)
            if cost is None:
                raise Halt(Failed(ErrorType.JUDGE_NOT_CONFIGURED))
            return batch_price(cost) if self.evaluation.batched else cost

        return nanos

    def measure(self, request: ModelRequest) -> int:
        return self.ctx.models.prompt_bytes(self.version.judge.model_profile, request)

    def require_provider(self) -> None:
        """Raises Halt if the judge's profile names another provider than its version pins."""
        profile = self.ctx.judge_defaults.profiles.get(self.version.judge.model_profile)
        if profile and not self.version.definition.runs_on(profile.provider):
            raise Halt(Failed(ErrorType.PROVIDER_CHANGED))

    def scope(self, subject_span_id: str | None) -> EvaluationScope:
        return telemetry_scope(self.evaluation, subject_span_id)


async def load_running(
    ctx: WorkerContext, execution: Execution, may_reuse: bool = False
) -> RunningEvaluation:
    """Loads an execution's row and version. Raises Halt if it has ended or been cancelled.

    With `may_reuse`, the row that an earlier step read here will do. The caller then learns of a cancellation
    only from `lock`, so it must take that before it spends or sends anything.
    """
    if not (may_reuse and (evaluation := ctx.last_loaded.get(execution))):
        async with ctx.db.read() as conn:
            evaluation = await _read_live(conn, execution)
        ctx.last_loaded[execution] = evaluation
        if len(ctx.last_loaded) > _ROWS_KEPT:
            ctx.last_loaded.popitem(last=False)
    version = await ctx.versions.get(evaluation.project_id, evaluation.evaluator_id, evaluation.version)
    return RunningEvaluation(ctx, evaluation, version)


def telemetry_scope(evaluation: Evaluation, subject_span_id: str | None) -> EvaluationScope:
    return EvaluationScope(
        workflow_id=evaluation.execution.workflow_id,  # It names the trace, so it cannot be a whole page's.
        evaluation_id=evaluation.evaluation_id,
        evaluator=evaluation.evaluator_id,
        version=evaluation.version,
        subject_kind=evaluation.subject_kind,
        subject_trace_id=evaluation.run_id,
        subject_span_id=subject_span_id,
        project=evaluation.project_id,
    )


async def _read_live(conn: Connection, execution: Execution) -> Evaluation:
    return _require_live(await evaluations.get(conn, execution.evaluation_id), execution)


def _require_live(evaluation: Evaluation | None, execution: Execution) -> Evaluation:
    """Halts an activity that comes too late. Recording that halt finds the row ended, and changes nothing."""
    if evaluation is None or not evaluation.unfinished or evaluation.execution != execution:
        raise Halt(Failed(ErrorType.WORKFLOW_LOST))
    if evaluation.cancel_requested:
        raise Halt(Cancelled())
    return evaluation
