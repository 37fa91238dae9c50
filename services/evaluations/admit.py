"""What happens before a judge's model is called: freeze the subject, check the policy, charge the budget."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from engine.admission.tickets import Wait
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import BudgetLimit, ErrorType, Failed, Halt, OverBudget, Withheld
from engine.judge.conversation import Conversation
from engine.judge.evidence import Evidence, gather_evidence
from engine.judge.prompt import JudgePrompt, build_prompt
from engine.policy import KEY_MAY_NOT_READ, Boundary, ContentKind, Policy
from engine.usage import Usage
from services.admission.charging import pass_gate
from services.evaluations import money
from services.evaluations.running import RunningEvaluation
from services.evaluators.configured_tools import server_tools
from services.monitoring.webhooks import queue_budget_event
from store.calibration import memory
from store.database import now
from store.evaluations import conversations
from store.evaluations.subjects import LoadedSubject
from store.sampling import flow
from store.tenancy import policies


async def freeze_subject(running: RunningEvaluation, loaded: LoadedSubject) -> None:
    """Stores a copy of the subject, so that spans which arrive later cannot change what the judge sees."""
    digest = await asyncio.to_thread(lambda: loaded.subject.digest)
    async with running.ctx.db.write() as conn:
        await running.lock(conn)
        await conversations.freeze(conn, running.workflow_id, loaded.subject, digest, loaded.revision)


async def check_policy(running: RunningEvaluation) -> Evidence:
    """Returns what the judge may be shown. Raises Halt if the policy withholds something that it needs."""
    if running.evaluation.narrowed and running.evaluation.origin is Origin.EXPERIMENT:
        # A verdict made with no content would say nothing of the answer.
        raise Halt(Withheld(KEY_MAY_NOT_READ))
    async with running.ctx.db.read() as conn:
        subject = await conversations.subject_of(conn, running.workflow_id)
        policy = await policies.get(conn, running.evaluation.project_id)
        examples = await memory.pinned_by(conn, running.version)
    judge, narrowed = running.version.judge, running.evaluation.narrowed
    return await asyncio.to_thread(gather_evidence, subject, judge, policy, narrowed, examples)


def require_transfer(policy: Policy, kinds: Iterable[ContentKind]) -> None:
    """Raises Halt unless the policy lets a judge or a check have all of these kinds of content."""
    if refusal := policy.refusal(kinds, Boundary.JUDGE_TRANSFER):
        raise Halt(Withheld(refusal))


async def store_prompt(running: RunningEvaluation, evidence: Evidence) -> None:
    prompt = await _build(running, evidence, running.ctx.judge_defaults.context_tokens(running.version.judge))
    async with running.ctx.db.write() as conn:
        await conversations.set_prompt(conn, running.workflow_id, prompt)


async def shrink_prompt(running: RunningEvaluation, conversation: Conversation, first_turn: int) -> bool:
    """Stores a prompt with smaller parts, for a model that found this one too long. Returns whether it could.

    It cannot after a round of tool calls, since starting over would repeat them and their approvals.
    """
    smaller = conversation.prompt.smaller_context()
    if not (smaller and running.version.judge.reads_whole_run) or any(conversation.rounds()):
        return False
    prompt = await _build(running, await check_policy(running), smaller)
    async with running.ctx.db.write() as conn:
        await running.lock(conn)
        await conversations.replace_prompt(conn, running.workflow_id, replace(prompt, first_turn=first_turn))
    return True


async def _build(running: RunningEvaluation, evidence: Evidence, context_tokens: int | None) -> JudgePrompt:
    judge, tools = running.version.judge, running.version.definition.tools
    return await asyncio.to_thread(build_prompt, judge, tools, evidence, context_tokens)


async def charge_budget(running: RunningEvaluation, needs_slot: bool = True) -> Wait | None:
    """Charges the budget, or returns what must be waited for first.

    Raises Halt if there is no room, or if the model or a tool is not configured.
    """
    ctx, evaluation, judge = running.ctx, running.evaluation, running.version.judge
    priced = ctx.judge_defaults.cost_nanos(judge.model_profile, judge.model, Usage(), now()) is not None
    if not priced or not ctx.models.is_configured(judge.model_profile):
        raise Halt(Failed(ErrorType.JUDGE_NOT_CONFIGURED))
    running.require_provider()
    # If the version is held for a missing tool, check that the tool is back before charging.
    await running.require_tools(ask_servers=await _is_held_for_tools(running))
    nanos = await money.nanos_to_hold(running)
    async with ctx.db.write() as conn:
        await running.lock(conn)
        answer = await pass_gate(conn, running, nanos, needs_slot)
        over = answer if isinstance(answer, OverBudget) else None
        if running.reserves_by_size and evaluation.origin.is_bulk:
            if over and over.limit is BudgetLimit.MONEY:
                await flow.note_refusal(conn, running.version, nanos)
            elif answer is None:
                await flow.forget_refusals(conn, running.version)
        if not isinstance(answer, Wait):
            await queue_budget_event(ctx, conn, evaluation.project_id, over)
    if isinstance(answer, Wait):
        ctx.queue.changed.set()
    else:
        ctx.queue.note_release()
    if isinstance(answer, OverBudget):
        raise Halt(answer)
    return answer


async def _is_held_for_tools(running: RunningEvaluation) -> bool:
    if not server_tools(running.version):
        return False
    async with running.ctx.db.read() as conn:
        hold = await flow.hold_on(conn, running.version)
    return hold is not None and hold.version_only and hold.cause is ErrorType.JUDGE_NOT_CONFIGURED
