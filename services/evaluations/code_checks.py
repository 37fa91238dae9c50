"""Scoring one subject with a user's function, on the server that the operator lists for it."""

import asyncio
from contextlib import AsyncExitStack

from clients.telemetry import propagation_headers
from engine.evaluations.evaluation import ExecutionResult
from engine.evaluations.outcomes import Failed, Outcome, State, Unmeasured
from engine.evaluations.provenance import PolicyDecision, Provenance
from engine.evaluations.subjects import Subject
from engine.evaluators.code import CodeConfig
from engine.evaluators.scoring import as_allowed, obstacle
from engine.evaluators.variables import variables_of
from engine.policy import Boundary
from services import masking
from services.evaluations.finish import finish
from services.evaluations.running import RunningEvaluation
from services.evaluations.score import policy_for
from store.tenancy import projects


async def score_by_function(running: RunningEvaluation) -> State:
    """Waits, untimed, for a turn at the server, and only then reads the policy and the content."""
    ctx, evaluation, version = running.ctx, running.evaluation, running.version
    config = version.config
    assert isinstance(config, CodeConfig)
    async with AsyncExitStack() as turn:
        with running.pause_timer():
            await turn.enter_async_context(ctx.tools.turn_for(config.check))
        policy = await policy_for(ctx, version, evaluation.narrowed)
        loaded = await running.read_subject(config.reads_content)
        allowed = policy.allowed(Boundary.JUDGE_TRANSFER) & config.content_kinds
        subject, seen = as_allowed(loaded.subject, allowed), None
        outcome: Outcome | None = obstacle(config, policy, subject)
        if not config.can_answer(subject.kind):
            outcome = Unmeasured((f"what only a {config.subject_kind.noun} has",))
        if outcome is None:
            # The function writes the explanation, so it is hidden and erased like a judge's.
            seen = PolicyDecision(tuple(sorted(config.content_kinds_in(subject))))
            outcome = await _call(running, config, subject)
    digest = await asyncio.to_thread(lambda: subject.digest)
    provenance = Provenance(version.digest, digest, evaluation.workflow_id, policy=seen)
    result = ExecutionResult(outcome, provenance, loaded.revision)
    return await finish(ctx, evaluation.execution, version, result, subject.span_id)


async def _call(running: RunningEvaluation, config: CodeConfig, subject: Subject) -> Outcome:
    arguments = await asyncio.to_thread(variables_of, subject, config.variable_names)
    async with running.ctx.db.write() as conn:
        await running.lock(conn)  # It may have been cancelled, or its content erased, while it waited.
        project = await projects.get(conn, running.evaluation.project_id)
    headers = propagation_headers(running.workflow_id)
    reply = await running.ctx.tools.call_check(project.name, config, arguments, headers)
    masker = await masking.masker_for(running.ctx, project.project_id)
    return reply if isinstance(reply, Failed) else config.read_reply(reply, masker)
