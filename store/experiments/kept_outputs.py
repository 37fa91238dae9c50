"""Queries for a project's choice to keep its experiments' outputs, and for deleting those that are old."""

from datetime import datetime

import sqlalchemy as sa

from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import ExperimentState
from store.database import Connection, upsert
from store.experiments.answers import NO_CONTENT
from store.tables.experiments import OUTPUTS_EXPIRE, answers, experiment_settings, experiments

_col = experiments.c


async def are_wanted(conn: Connection, project_id: str) -> bool:
    query = sa.select(experiment_settings.c.keep_outputs).filter_by(project_id=project_id)
    return bool(await conn.scalar(query))


async def set_wanted(conn: Connection, project_id: str, keep: bool) -> None:
    insert = upsert(conn, experiment_settings).values(project_id=project_id, keep_outputs=keep)
    await conn.execute(
        insert.on_conflict_do_update(index_elements=["project_id"], set_={"keep_outputs": keep})
    )


async def due(conn: Connection, cutoff: datetime, only: str | None, limit: int) -> list[int]:
    """The serials of experiments that ended before `cutoff`. `only` is a project's id, or None for all."""
    query = sa.select(_col.serial).where(OUTPUTS_EXPIRE, _col.finished_at < cutoff)
    return list(await conn.scalars((query.filter_by(project_id=only) if only else query).limit(limit)))


async def expire(conn: Connection, serial: int) -> None:
    """Leaves the experiment as if it had never kept outputs, so those that await a resume stay for that."""
    ended = experiments.update().where(_col.serial == serial, _col.state != ExperimentState.RUNNING)
    if (await conn.execute(ended.values(keep_outputs=False, outputs_expire=False))).rowcount:
        scored = answers.update().filter_by(experiment=serial, stage=AnswerStage.ENDED)
        await conn.execute(scored.values(NO_CONTENT))
