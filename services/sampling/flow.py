"""Flow control for bulk judging: a person's pause, and the holds that Jurat places on a failing judge."""

from datetime import datetime

from pydantic import BaseModel, StrictBool

from engine.access import Caller
from engine.audit import Action, Change
from engine.evaluations.evaluation import Evaluation, ExecutionResult
from engine.evaluations.outcomes import ErrorType, Failed
from engine.evaluators.versions import Version
from engine.judge.conversation import Conversation
from engine.judge.messages import ModelFault
from engine.sampling.flow import REJECTED, REJECTED_SUBJECTS_TO_HOLD, judge_fault, renewed_hold
from engine.sampling.rules import StartReason
from engine.validation import Strict
from services.admission import pacing
from services.context import Context
from store.database import Connection, now
from store.evaluators import evaluators
from store.sampling import backlog, flow, rules
from store.tenancy import audit


class PauseView(BaseModel):
    paused: bool
    paused_at: datetime | None = None
    paused_by: str | None = None


class Resume(Strict):
    skip_backlog: StrictBool = False


class Resumed(PauseView):
    skipped: int


async def get(ctx: Context, caller: Caller) -> PauseView:
    async with ctx.db.read() as conn:
        found = await flow.pause_of(conn, caller.project_id)
    return PauseView(paused=True, **vars(found)) if found else PauseView(paused=False)


async def pause(ctx: Context, caller: Caller) -> PauseView:
    async with ctx.db.write() as conn:
        # A tick that is under way commits first, so no rule starts anything once this has answered.
        await rules.lock(conn, caller.project_id)
        if await flow.pause(conn, caller.project_id, caller.actor.name):
            await audit.record(
                conn, caller.project_id, caller.actor, Change(Action.JUDGING_PAUSED, "bulk judging")
            )
    return await get(ctx, caller)


async def resume(ctx: Context, caller: Caller, body: Resume) -> Resumed:
    """Lifts the pause. With `skip_backlog`, the judges' rules first drop all that they have not started."""
    skipped = 0
    async with ctx.db.write() as conn:
        if body.skip_backlog:
            await rules.lock(conn, caller.project_id)
            for rule in await rules.of_projects(conn, [caller.project_id]):
                version = await evaluators.find_version(
                    conn, rule.project_id, rule.evaluator_id, rule.version
                )
                if version and version.config.is_paid:
                    skipped += await backlog.clear(conn, rule.rule_id, keep_started=True)
                    await rules.update(conn, rule.rule_id, covers_from=now(), onset=StartReason.SKIPPED)
        if await flow.unpause(conn, caller.project_id) or skipped:
            change = Change(Action.JUDGING_RESUMED, "bulk judging", after={"skipped": skipped})
            await audit.record(conn, caller.project_id, caller.actor, change)
        # Whoever resumes may just have repaired a judge that is held.
        await flow.probe_now(conn, caller.project_id)
    return Resumed(paused=False, skipped=skipped)


async def update_holds(
    ctx: Context,
    conn: Connection,
    ended: Evaluation,
    version: Version,
    conversation: Conversation,
    result: ExecutionResult,
) -> None:
    """Places, renews or lifts the holds on a version and its model, going by how an evaluation ended."""
    if cause := judge_fault(result.outcome, result.provenance):
        # Missing tools and a pinned provider are this version's own, so others on its model carry on.
        lacks_tools = isinstance(result.outcome, Failed) and bool(result.outcome.missing_tools)
        version_only = lacks_tools or cause is ErrorType.PROVIDER_CHANGED
        last = conversation.turns[-1].answer if conversation.turns else None
        retry_after = last.retry_after_seconds if isinstance(last, ModelFault) else None
        await _hold(conn, version, cause, version_only, retry_after or 0)
        return
    answered = conversation.replies or result.outcome == Failed(ErrorType.PROVIDER_FAILED_ON_SUBJECT)
    lifted = await flow.lift_model_hold(conn, version) if answered else None
    if result.outcome == REJECTED:
        if await flow.count_rejection(conn, ended, version) >= REJECTED_SUBJECTS_TO_HOLD:
            await _hold(conn, version, ErrorType.PROVIDER_REJECTED, version_only=True)
    elif answered:
        await flow.lift_version_hold(conn, version)
    if lifted is ErrorType.PROVIDER_UNAVAILABLE:
        await pacing.start_slowly(conn, version.judge.model_profile, ctx.options.retry_seconds)


async def _hold(
    conn: Connection, version: Version, cause: ErrorType, version_only: bool, retry_after_seconds: float = 0
) -> None:
    hold = renewed_hold(await flow.find_hold(conn, version, version_only), cause, now(), retry_after_seconds)
    await flow.put_hold(conn, version, version_only, hold)
