"""Approves the tool calls whose arguments meet the operator's `approve_if`, before anybody is asked."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import structlog

from activities.contracts.evaluation import PlannedCall
from clients.check_pool import LimitExceeded
from engine.approval_conditions import is_met
from engine.approvals import ApprovalRule
from engine.evaluations.outcomes import ErrorType, Failed, Halt
from engine.judge.conversation import Conversation
from engine.judge.messages import ToolCall
from services import masking
from services.evaluations.running import RunningEvaluation
from store.evaluations import approvals

log = structlog.get_logger(__name__)


async def apply_rules(
    running: RunningEvaluation, conversation: Conversation, turn: int, planned: Sequence[PlannedCall]
) -> tuple[PlannedCall, ...]:
    """Records an approval for each call that meets its rule, and returns the plan with those not gated.

    Raises Halt, and records nothing, if another call would wait and the judge may not.
    """
    evaluation, judge = running.evaluation, running.version.judge
    gated = {each.place: conversation.call(turn, each.place) for each in planned if each.gated}
    met: dict[int, tuple[ToolCall, ApprovalRule]] = {}
    for place, call in gated.items():
        rule = running.ctx.tools.approval_rule(call.name)
        if rule and rule.approve_if and await _meets(running, call, rule.approve_if):
            met[place] = call, rule
    if judge.hitl_mode == "fail" and len(met) < len(gated):
        raise Halt(Failed(ErrorType.APPROVAL_REQUIRED))
    if met:
        lifetime = timedelta(seconds=judge.approval_timeout_seconds)
        masker = await masking.masker_for(running.ctx, evaluation.project_id)
        async with running.ctx.db.write() as conn:
            await running.lock(conn)
            opened = await approvals.open_for(conn, evaluation, turn, met, conversation, lifetime, masker)
            for approval in await approvals.of_turn(conn, evaluation, turn):
                if approval.approval_id in opened:
                    await approvals.approve_by_rule(conn, approval, str(met[approval.place][1].approve_if))
    return tuple(
        replace(each, gated=False, approved_by_rule=True) if each.place in met else each for each in planned
    )


async def _meets(running: RunningEvaluation, call: ToolCall, expression: str) -> bool:
    """Any doubt is a no, and is logged in words that quote no argument."""
    schema = next(tool.input_schema for tool in running.version.definition.tools if tool.name == call.name)
    masker = await masking.masker_for(running.ctx, running.evaluation.project_id)
    try:
        with running.pause_timer():
            answer = await running.ctx.checks.run(is_met, expression, schema, call.arguments, masker)
    except (LimitExceeded, RuntimeError, OSError) as error:
        answer = f"It could not be evaluated ({type(error).__name__})."
    if isinstance(answer, str):
        evaluation_id = running.evaluation.evaluation_id
        log.warning("approval rule has no answer", tool=call.name, evaluation_id=evaluation_id, cause=answer)
    return answer is True
