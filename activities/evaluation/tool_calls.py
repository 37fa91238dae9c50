"""The `run_tool` activity: runs one tool call. The judge goes on after an error, but not a missing tool."""

import asyncio

from activities.contracts.evaluation import StepInput, StepResult
from activities.evaluation.time_budget import with_time_budget
from clients.telemetry import propagation_headers
from engine.approvals import ApprovalState, approval_id_of
from engine.judge.builtin_tools import BUILT_IN, run_built_in
from engine.judge.conversation import Conversation, ToolResult, result_of
from engine.judge.messages import ToolCall
from engine.judge.tools import ToolError, ToolOutput, outcome_of
from engine.policy import ContentKind
from services import masking
from services.context import WorkerContext
from services.evaluations.admit import require_transfer
from services.evaluations.running import RunningEvaluation
from store.database import Connection, now
from store.evaluations import approvals, conversations
from store.tenancy import policies, projects


async def run_tool(ctx: WorkerContext, params: StepInput) -> StepResult:
    await ctx.tools.warm_up()
    return await _run_call(ctx, params)


@with_time_budget
async def _run_call(running: RunningEvaluation, params: StepInput) -> StepResult:
    async with running.ctx.db.read() as conn:
        conversation = await running.conversation(conn)
    if stored := conversation.results.get((params.turn, params.place)):
        return StepResult(tool_outcome=outcome_of(stored.error))
    await running.require_tools()
    call, began = conversation.call(params.turn, params.place), now()
    if call.name not in running.version.judge.allowed_tools:
        result = result_of(ToolOutput(error=ToolError.NOT_ALLOWED))
    elif call.name in BUILT_IN:
        result = await _read_subject(running, conversation, call)
    else:
        output = await _call_server(running, conversation, call, params)
        masker = await masking.masker_for(running.ctx, running.evaluation.project_id)
        # Masking comes before the text is shortened, which could leave half of a value.
        result = result_of(ToolOutput(await asyncio.to_thread(masker.text, output.text), output.error))
    running.ctx.telemetry.tool_call(
        running.scope(conversation.prompt.subject_span_id), began, call.name, result.error
    )

    async def add_result(conn: Connection) -> None:
        await running.lock(conn)
        await conversations.add_result(conn, running.workflow_id, params.turn, params.place, result)
        if call.name not in BUILT_IN:
            approval_id = approval_id_of(running.workflow_id, params.turn, params.place)
            await approvals.record_outcome(conn, approval_id, outcome_of(result.error))

    await running.write_until_committed(add_result)
    return StepResult(tool_outcome=outcome_of(result.error))


async def _read_subject(running: RunningEvaluation, conversation: Conversation, call: ToolCall) -> ToolResult:
    """Runs a built-in tool. It sends nothing out, so the policy is checked by the next turn."""
    async with running.ctx.db.read() as conn:
        subject = await conversations.subject_of(conn, running.workflow_id)
    selectors, permitted = running.version.judge.evidence, conversation.prompt.permitted
    return await asyncio.to_thread(run_built_in, call.name, call.arguments, subject, selectors, permitted)


async def _call_server(
    running: RunningEvaluation, conversation: Conversation, call: ToolCall, params: StepInput
) -> ToolOutput:
    project_id = running.evaluation.project_id
    async with running.ctx.db.read() as conn:
        policy = await policies.get(conn, project_id)
        project = await projects.get(conn, project_id)
        approval_id = approval_id_of(running.workflow_id, params.turn, params.place)
        approval = await approvals.get(conn, project_id, approval_id)
        await running.require_live(conn)
    if approval and approval.state is not ApprovalState.APPROVED:
        return ToolOutput(error=ToolError.REJECTED)
    require_transfer(policy, {*conversation.kinds, ContentKind.TOOL_ARGUMENTS})
    approved = bool(approval and approval.tool_name == call.name and approval.arguments_digest == call.digest)
    tool_policy, headers = running.version.judge.tool_policy, propagation_headers(running.workflow_id)
    output = await running.ctx.tools.call(
        project.name, call.name, call.arguments, tool_policy, approved, headers
    )
    if output.error is ToolError.NOT_ALLOWED:
        # Its server may no longer list the tool, or no longer mark it as read-only.
        await running.require_tools(ask_servers=True)
    return output
