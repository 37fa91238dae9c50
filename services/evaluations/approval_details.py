"""One approval with all that an approver needs to decide it, and to learn how it ended.

The `approve` scope opens this much of the one evaluation that asks, and nothing of any other.
"""

from pydantic import BaseModel, JsonValue

from engine.access import Caller
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.subjects import SubjectKind
from engine.jobs.job import is_draft_of_a_job
from engine.judge.tools import Tool, ToolPolicy
from services.context import Context
from services.evaluations import approvals, results
from services.evaluations.approvals import ApprovalView
from services.evaluations.results import EvaluationView
from services.evaluators.rubric import Rubric, rubric_of
from services.tenancy import policy
from store.traces import runs


class ToolView(BaseModel):
    """The tool as its server described it when the version was written, which is how the judge sees it."""

    description: str
    input_schema: dict[str, JsonValue]
    read_only: bool
    """Whether its server or the operator says that it changes nothing."""


class ApprovalDetail(ApprovalView):
    tool: ToolView | None
    rubric: Rubric | None
    """What the judge is checking. Null for a draft that a model wrote."""
    run_ids: list[str]
    """The subject's run, or a session's runs in order. `GET /runs/{run_id}/content` gives their text."""
    evaluation: EvaluationView
    """The evaluation as it is now: running, waiting for budget, or ended with a result or a reason."""
    evaluation_restarted: bool
    """The execution that asked has ended, and `evaluation` shows a later one."""


async def get(ctx: Context, caller: Caller, approval_id: str) -> ApprovalDetail:
    approval = await approvals.find(ctx, caller, approval_id)
    evaluation = await results.find(ctx, caller, approval.evaluation_id)
    version = await ctx.versions.get(caller.project_id, approval.evaluator_id, approval.version)
    tools = (_tool_view(tool) for tool in version.definition.tools if tool.name == approval.tool_name)
    return ApprovalDetail(
        **dict(approvals.view_of(approval, caller, await policy.get(ctx, caller))),
        tool=next(tools, None),
        rubric=None if is_draft_of_a_job(version.evaluator_id) else rubric_of(version),
        run_ids=await _run_ids(ctx, evaluation),
        evaluation=await results.get(ctx, caller, approval.evaluation_id),
        evaluation_restarted=evaluation.workflow_id != approval.workflow_id,
    )


def _tool_view(tool: Tool) -> ToolView:
    read_only = tool.meets(ToolPolicy.READ_ONLY)
    return ToolView(description=tool.description, input_schema=tool.input_schema, read_only=read_only)


async def _run_ids(ctx: Context, evaluation: Evaluation) -> list[str]:
    if evaluation.subject_kind is not SubjectKind.SESSION:
        return [evaluation.run_id] if evaluation.run_id else []
    async with ctx.db.read() as conn:
        members = await runs.of_session(conn, evaluation.project_id, evaluation.subject_ref)
    return [each.run.run_id for each in runs.counted_in_session(members)]
