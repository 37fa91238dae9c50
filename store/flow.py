"""Pauses of bulk judging, and holds on models."""

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation, Finding
from engine.evaluators.versions import Version
from engine.judge.conversation import Conversation
from engine.judge.exchange import ModelFault
from engine.sampling.backfills import BackfillState
from engine.sampling.flow import Flow, Hold, Pause, held, judge_fault
from store import budgets, evaluators, projects, rules
from store.database import Connection, now, upsert
from store.tables.sampling import backfills, holds, pauses

_LIFT = holds.delete().where(*(column == sa.bindparam(column.name) for column in holds.primary_key))


async def of(conn: Connection, version: Version) -> Flow:
    """Whoever starts bulk evaluations asks this first."""
    at = now()
    if not version.judged:
        return Flow(at)
    organisation_id = (await projects.get(conn, version.project_id)).organisation_id
    return Flow(
        at,
        judged=True,
        max_cost_nanos=version.judge.max_cost_nanos,
        pause=await pause_of(conn, version.project_id),
        hold=await _hold_on(conn, version),
        budget=await budgets.get(conn, organisation_id),
        spending=await budgets.spending(conn, organisation_id, at.date()),
    )


async def holds_in_force(conn: Connection, project_id: str) -> dict[str, Hold]:
    """By the name of each version that is held, if a rule that is on or a running backfill scores with it."""
    query = sa.select(backfills.c.evaluator_id, backfills.c.version)
    backfilled = await conn.execute(query.filter_by(project_id=project_id, state=BackfillState.RUNNING))
    ruled = [(r.evaluator_id, r.version) for r in await rules.of_projects(conn, [project_id]) if r.is_on]
    found = {}
    for evaluator_id, number in sorted({*map(tuple, backfilled), *ruled}):
        version = await evaluators.find_version(conn, project_id, evaluator_id, number)
        if version and version.judged and (hold := await _hold_on(conn, version)):
            found[str(version)] = hold
    return found


async def pause_of(conn: Connection, project_id: str) -> Pause | None:
    query = sa.select(pauses.c.paused_at, pauses.c.paused_by).where(pauses.c.project_id == project_id)
    row = (await conn.execute(query)).first()
    return Pause(*row) if row else None


async def pause(conn: Connection, project_id: str, by: str) -> None:
    insert = upsert(conn, pauses).values(project_id=project_id, paused_at=now(), paused_by=by)
    await conn.execute(insert.on_conflict_do_nothing())


async def resume(conn: Connection, project_id: str) -> None:
    """Also brings the next probes forward: whoever resumes may just have repaired the judge."""
    await conn.execute(pauses.delete().where(pauses.c.project_id == project_id))
    await conn.execute(holds.update().where(holds.c.project_id == project_id).values(probe_at=now()))


async def note_ending(
    conn: Connection, evaluation: Evaluation, version: Version, conversation: Conversation, finding: Finding
) -> None:
    """Hold the model or lift its hold. Bulk work that the model never took gets its charge back."""
    key = _model_of(version)
    fault = judge_fault(finding.outcome, finding.provenance)
    if fault is None:
        if conversation.replies:
            await conn.execute(_LIFT, key)
        return
    if evaluation.origin.is_bulk and not conversation.replies and not finding.provenance.lost_calls:
        await budgets.refund(conn, evaluation.workflow_id)
    last = conversation.turns[-1].answer if conversation.turns else None
    asked = last.retry_after_seconds if isinstance(last, ModelFault) else None
    hold = vars(held(await _hold_on(conn, version), fault, now(), asked or 0))
    insert = upsert(conn, holds).values(**key, **hold)
    await conn.execute(insert.on_conflict_do_update(index_elements=list(key), set_=hold))


async def _hold_on(conn: Connection, version: Version) -> Hold | None:
    query = sa.select(holds.c.cause, holds.c.since, holds.c.probe_at).filter_by(**_model_of(version))
    row = (await conn.execute(query)).first()
    return Hold(*row) if row else None


def _model_of(version: Version) -> dict[str, str]:
    judge = version.judge
    return {"project_id": version.project_id, "model_profile": judge.model_profile, "model": judge.model}
