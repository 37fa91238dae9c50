"""Queries that find the answers which a run gave, and erase their content with the run's."""

from collections.abc import Collection

import sqlalchemy as sa

from engine.experiments.answers import AnswerStage
from store.bulk import among
from store.database import Connection
from store.experiments import simulated_turns, turn_runs
from store.experiments.answers import NO_CONTENT, with_refs
from store.tables.experiments import answers
from store.tables.experiments import experiments as experiment_rows
from store.tables.experiments import turn_runs as turn_rows

_col = answers.c


async def answering(conn: Connection, project_id: str, run_ids: Collection[str]) -> list[str]:
    """Those of the runs that gave an answer, or were a turn of one."""
    # The project is read here, since as a condition it would draw SQLite to all of the project's answers.
    answered = (
        sa.select(column, experiment_rows.c.project_id)
        .join(experiment_rows)
        .where(among(conn, column, run_ids))
        for column in (_col.run_id, _col.late_run_id)
    )
    spoke = sa.select(*turn_rows.c["run_id", "project_id"]).filter_by(project_id=project_id)
    rows = await conn.execute(sa.union(*answered, spoke.where(among(conn, turn_rows.c.run_id, run_ids))))
    return sorted(run_id for run_id, owner in rows if owner == project_id)


async def holding_run(conn: Connection, project_id: str, run_id: str) -> list[sa.ColumnElement[bool]]:
    """The conditions for the answers that this run gave, or was a turn of. Each can use an index."""
    found = [_of_run(project_id, run_id)]
    if refs := await turn_runs.answer_refs(conn, project_id, run_id):
        found.append(sa.and_(_in_project(project_id), *with_refs(refs)))
    return found


async def erase_outputs(conn: Connection, project_id: str, run_id: str) -> None:
    """Erases the outputs of a run's answers, since an output repeats the run's final answer.

    Of a conversation it erases every turn, since the later ones may repeat this one.
    """
    if refs := await turn_runs.answer_refs(conn, project_id, run_id):
        await simulated_turns.discard(conn, simulated_turns.of_answers(project_id, refs))
    for condition in await holding_run(conn, project_id, run_id):
        update = answers.update().where(condition)
        await conn.execute(update.values(NO_CONTENT))
        await conn.execute(update.where(_col.stage == AnswerStage.RESUMABLE).values(stage=AnswerStage.ENDED))


async def scored_without(conn: Connection, project_id: str, run_id: str) -> list[str]:
    """The subject references of this run's answers that were scored before it arrived."""
    query = sa.select(_col.subject_ref).where(_col.late_run_id == run_id, _in_project(project_id))
    return list(await conn.scalars(query))


def _of_run(project_id: str, run_id: str) -> sa.ColumnElement[bool]:
    return ((_col.run_id == run_id) | (_col.late_run_id == run_id)) & _in_project(project_id)


def _in_project(project_id: str) -> sa.ColumnElement[bool]:
    own = sa.select(experiment_rows.c.serial).where(experiment_rows.c.project_id == project_id)
    return _col.experiment.in_(own)
