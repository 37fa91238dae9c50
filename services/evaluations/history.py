"""An evaluation's history: a timeline of each of its executions, read from Temporal."""

import asyncio
from typing import Literal

from pydantic import BaseModel

from clients import temporal
from engine.access import Caller
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin, workflow_id_of
from engine.evaluations.outcomes import State
from engine.judge.tools import ToolCounts, count_outcomes
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluatorName
from services.evaluations.timeline import Timeline, TimelineEntry

MAX_EXECUTIONS = 50


class ExecutionHistory(BaseModel):
    number: int
    workflow_id: str
    availability: Literal["recorded", "dropped", "not_started", "inside_job"]
    note: str | None = None
    """Why there are no entries."""
    temporal_url: str | None = None
    seconds_allowed: float | None = None
    seconds_left: float | None = None
    entries: list[TimelineEntry] = []
    tool_outcomes: ToolCounts | None = None
    """What became of the tool calls among the entries."""


class History(BaseModel):
    evaluation_id: str
    evaluator: EvaluatorName
    state: State
    reason: str | None
    execution_count: int
    executions: list[ExecutionHistory]
    """The latest 50, oldest first."""


async def get(ctx: Context, caller: Caller, evaluation_id: str) -> History:
    evaluation = await results.find(ctx, caller, evaluation_id)
    numbers = range(1, evaluation.executions + 1)[-MAX_EXECUTIONS:]
    return History(
        evaluation_id=evaluation_id,
        evaluator=EvaluatorName(evaluator_id=evaluation.evaluator_id, version=evaluation.version),
        state=evaluation.state,
        reason=evaluation.reason,
        execution_count=evaluation.executions,
        executions=await asyncio.gather(*(_execution(ctx, evaluation, number) for number in numbers)),
    )


async def _execution(ctx: Context, evaluation: Evaluation, number: int) -> ExecutionHistory:
    client, latest = ctx.orchestrator.client, number == evaluation.executions
    own_id = workflow_id_of(evaluation.evaluation_id, number)
    workflow_id = evaluation.workflow_id if latest else own_id
    names = {"number": number, "workflow_id": workflow_id}
    link = temporal.ui_link(ctx.options.temporal_ui_url, client.namespace, workflow_id)
    if workflow_id != own_id and evaluation.origin is Origin.SAMPLING:
        note = f"It was scored with a page of others by {evaluation.job_id}, so it has no history of its own."
        return ExecutionHistory(**names, availability="inside_job", note=note)
    if workflow_id != own_id:
        note = (
            f"It was scored with a page of others, inside the workflow of {evaluation.origin} "
            f"{evaluation.job_id}, so it has no history of its own."
        )
        return ExecutionHistory(**names, availability="inside_job", note=note, temporal_url=link)
    if recorded := await temporal.fetch(client, workflow_id):
        version = await ctx.versions.get(evaluation.project_id, evaluation.evaluator_id, evaluation.version)
        timeline = await asyncio.to_thread(Timeline, recorded, version.config.compares_answers)
        return ExecutionHistory(
            **names,
            availability="recorded",
            temporal_url=link,
            seconds_allowed=timeline.seconds_allowed,
            seconds_left=timeline.seconds_left,
            entries=timeline.entries,
            tool_outcomes=count_outcomes(timeline.tool_outcomes) if timeline.tool_outcomes else None,
        )
    if latest and evaluation.unfinished:
        note = "Its workflow has not started. It waits for its turn, or for a worker: see `jurat doctor`."
        return ExecutionHistory(**names, availability="not_started", note=note)
    return ExecutionHistory(**names, availability="dropped", note=_why_absent(evaluation, latest))


def _why_absent(evaluation: Evaluation, latest: bool) -> str:
    dropped = "Temporal no longer holds this history: the namespace's retention has dropped it"
    if not latest:
        return f"{dropped}, unless this execution was scored with a page of others."
    if evaluation.state is State.CANCELLED:
        return f"{dropped}, unless the evaluation was cancelled before its workflow started."
    return f"{dropped}. Jurat keeps the outcome and its provenance."
