"""Pauses of bulk judging, and holds on models and on single versions."""

from collections.abc import Mapping
from dataclasses import replace

import sqlalchemy as sa

from engine.admission.tickets import wait_of
from engine.batches import batch_price
from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import ErrorType
from engine.evaluators.versions import Version
from engine.experiments.experiment import ExperimentState
from engine.sampling.backfills import BackfillState
from engine.sampling.flow import FlowStatus, Hold, Pause
from store.admission import paces, tickets
from store.database import Connection, now, prepared, take_lock, upsert
from store.evaluators import evaluators
from store.sampling import rules
from store.tables.evaluations import evaluations
from store.tables.experiments import experiments
from store.tables.sampling import backfills, holds, pauses, rejections, version_holds
from store.tenancy import budgets

_REFUSALS_TO_WAIT = 5
_LIFT_MODEL_HOLD = (
    holds.delete()
    .where(*(column == sa.bindparam(column.name) for column in holds.primary_key))
    .returning(holds.c.cause)
)
_LIFT_VERSION_HOLD = prepared(
    version_holds,
    lambda insert: insert.on_conflict_do_update(
        index_elements=list(version_holds.primary_key),
        set_={"cause": None, "since": None, "probe_at": None, "answered_at": insert.excluded.answered_at},
    ),
)


async def status_of(conn: Connection, version: Version, batched: bool = False) -> FlowStatus:
    """Reads the pause, hold and budget that apply to a version's bulk work."""
    at = now()
    if not version.config.is_paid:
        return FlowStatus(at)
    return FlowStatus(
        at,
        is_paid=True,
        reservation_nanos=await likely_reservation(conn, version, batched),
        pause=await pause_of(conn, version.project_id),
        hold=await hold_on(conn, version),
        allowance=await budgets.allowance(conn, version.project_id, at.date()),
    )


async def status_with_queue(conn: Connection, version: Version, batched: bool = False) -> FlowStatus:
    """The same, with what its evaluations wait for in the queue."""
    status = await status_of(conn, version, batched)
    if not version.config.uses_model:
        return status
    is_paced = await paces.get(conn, version.judge.model_profile) is not None
    waits = (wait_of(stage, is_paced) for stage in await tickets.bulk_stages(conn, version))
    return replace(status, waits=frozenset(filter(None, waits)))


async def likely_reservation(conn: Connection, version: Version, batched: bool) -> int:
    """What one evaluation will ask to reserve. If that goes by size, it is the least that one can.

    After several refusals in a row it is what was last refused. Bulk work then waits, and does not have every
    other run refused in turn. One large run among small ones does not stop them.
    """
    if not version.judge.reserves_by_size(batched):
        return version.judge.max_cost_nanos
    least = min(version.definition.least_call_nanos, version.judge.max_cost_nanos)
    refused = sa.select(version_holds.c.refused_nanos).filter_by(**_key_of(version), refused_day=now().date())
    refused = refused.where(version_holds.c.refused_count >= _REFUSALS_TO_WAIT)
    return await conn.scalar(refused) or (batch_price(least) if batched else least)


async def note_refusal(conn: Connection, version: Version, nanos: int) -> None:
    key, values = _key_of(version), {"refused_day": now().date(), "refused_nanos": nanos}
    count = {"refused_count": sa.func.coalesce(version_holds.c.refused_count, 0) + 1}
    insert = upsert(conn, version_holds).values(**key, **values, refused_count=1)
    await conn.execute(insert.on_conflict_do_update(index_elements=list(key), set_=values | count))


async def forget_refusals(conn: Connection, version: Version) -> None:
    refused = version_holds.update().filter_by(**_key_of(version)).where(version_holds.c.refused_count > 0)
    await conn.execute(refused.values(refused_count=0))


async def holds_in_force(conn: Connection, project_id: str) -> dict[str, Hold]:
    """Returns the hold on each version that a rule, a backfill or an experiment is using, by its name."""
    query = sa.select(backfills.c.evaluator_id, backfills.c.version)
    backfilled = await conn.execute(query.filter_by(project_id=project_id, state=BackfillState.RUNNING))
    ruled = [(r.evaluator_id, r.version) for r in await rules.of_projects(conn, [project_id]) if r.is_on]
    running = sa.select(experiments.c.evaluators).filter_by(
        project_id=project_id, state=ExperimentState.RUNNING
    )
    pinned = [(each.evaluator_id, each.version) for some in await conn.scalars(running) for each in some]
    found = {}
    for evaluator_id, number in sorted({*map(tuple, backfilled), *ruled, *pinned}):
        version = await evaluators.find_version(conn, project_id, evaluator_id, number)
        if version and version.config.uses_model and (hold := await hold_on(conn, version)):
            found[str(version)] = hold
    return found


async def pause_of(conn: Connection, project_id: str) -> Pause | None:
    query = sa.select(pauses.c.paused_at, pauses.c.paused_by).where(pauses.c.project_id == project_id)
    row = (await conn.execute(query)).first()
    return Pause(*row) if row else None


async def pause(conn: Connection, project_id: str, by: str) -> bool:
    """Returns False if the project was paused already."""
    insert = upsert(conn, pauses).values(project_id=project_id, paused_at=now(), paused_by=by)
    return await conn.scalar(insert.on_conflict_do_nothing().returning(sa.true())) is not None


async def unpause(conn: Connection, project_id: str) -> bool:
    """Returns False if the project was not paused."""
    return (await conn.execute(pauses.delete().where(pauses.c.project_id == project_id))).rowcount > 0


async def probe_now(conn: Connection, project_id: str) -> None:
    """Brings the next probe of each of the project's holds forward."""
    for table in (holds, version_holds):
        in_force = table.update().where(table.c.project_id == project_id, table.c.cause.is_not(None))
        await conn.execute(in_force.values(probe_at=now()))


async def put_hold(conn: Connection, version: Version, version_only: bool, hold: Hold) -> None:
    """Stores a hold on the version alone, or on its whole model."""
    table, key = _hold_row(version, version_only)
    values = {"cause": hold.cause, "since": hold.since, "probe_at": hold.probe_at}
    insert = upsert(conn, table).values(**key, **values)
    await conn.execute(insert.on_conflict_do_update(index_elements=list(key), set_=values))


async def lift_model_hold(conn: Connection, version: Version) -> ErrorType | None:
    """Returns the cause of the hold, if there was one."""
    cause: ErrorType | None = await conn.scalar(_LIFT_MODEL_HOLD, _model_of(version))
    return cause


async def lift_version_hold(conn: Connection, version: Version) -> None:
    """Lifts any hold on the version, and notes that the model has just answered it."""
    await conn.execute(_LIFT_VERSION_HOLD(conn), {**_key_of(version), "answered_at": now()})


async def count_rejection(conn: Connection, evaluation: Evaluation, version: Version) -> int:
    """Records a rejection, and counts the subjects first rejected since the model last answered the version.

    If the model has answered since a subject was first tried, the fault is that subject's own, and its
    retries never count. So subjects that are always rejected cannot keep holding the rest.
    """
    key = _key_of(version)
    await take_lock(conn, f"rejections of {version.project_id} {version}")
    first = {"evaluation_id": evaluation.evaluation_id, "started_at": evaluation.started_at}
    await conn.execute(upsert(conn, rejections).values(first).on_conflict_do_nothing())
    subjects = sa.select(sa.func.count(evaluations.c.subject_ref.distinct()))
    subjects = subjects.join_from(rejections, evaluations).filter_by(**key)
    if answered_at := await conn.scalar(sa.select(version_holds.c.answered_at).filter_by(**key)):
        subjects = subjects.where(rejections.c.started_at > answered_at)
    return await conn.scalar(subjects) or 0


async def hold_on(conn: Connection, version: Version) -> Hold | None:
    """Returns the version's own hold or its model's. If it has both, the one whose probe comes later."""
    both = [await find_hold(conn, version, version_only) for version_only in (True, False)]
    return max(filter(None, both), key=lambda hold: hold.probe_at, default=None)


async def find_hold(conn: Connection, version: Version, version_only: bool) -> Hold | None:
    table, key = _hold_row(version, version_only)
    query = sa.select(table.c.cause, table.c.since, table.c.probe_at).filter_by(**key)
    row = (await conn.execute(query)).first()
    return Hold(row.cause, row.since, row.probe_at, version_only) if row and row.cause else None


def _hold_row(version: Version, version_only: bool) -> tuple[sa.Table, Mapping[str, str | int]]:
    return (version_holds, _key_of(version)) if version_only else (holds, _model_of(version))


def _key_of(version: Version) -> dict[str, str | int]:
    return {
        "project_id": version.project_id,
        "evaluator_id": version.evaluator_id,
        "version": version.version,
    }


def _model_of(version: Version) -> dict[str, str]:
    judge = version.judge
    return {"project_id": version.project_id, "model_profile": judge.model_profile, "model": judge.model}
