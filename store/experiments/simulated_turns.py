"""Queries for what simulated users were asked, and what they said. All of it is content."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.subjects import Case, SubjectKind
from engine.experiments.answers import split_item_ref
from engine.experiments.experiment import Experiment, ExperimentKey
from engine.experiments.turns import ItemTurn
from store.database import Connection, now, upsert
from store.evaluations import evaluations
from store.evaluations.evaluations import Condition
from store.experiments import datasets, experiments
from store.tables.evaluations import evaluations as evaluation_rows
from store.tables.experiments import simulated_turns

_col = simulated_turns.c


@dataclass(frozen=True)
class SimulatedTurn:
    session_id: str
    """The attempt at the conversation that last asked for it."""
    message: str | None
    """None until the simulator has answered. Empty if it ended the conversation."""


async def get(conn: Connection, project_id: str, ref: str) -> SimulatedTurn | None:
    query = sa.select(_col.session_id, _col.message).filter_by(project_id=project_id, subject_ref=ref)
    row = (await conn.execute(query)).first()
    return SimulatedTurn(*row) if row else None


async def ask(
    conn: Connection,
    locked: Experiment,
    ref: str,
    answer_ref: str,
    session_id: str,
    turns: tuple[ItemTurn, ...],
) -> None:
    """Stores the dialogue that the simulator is to continue."""
    asked = {"session_id": session_id, "turns": turns, "asked_at": now()}
    insert = upsert(conn, simulated_turns).values(
        project_id=locked.project_id,
        subject_ref=ref,
        experiment=locked.serial,
        answer_ref=answer_ref,
        **asked,
    )
    await conn.execute(
        insert.on_conflict_do_update(index_elements=list(simulated_turns.primary_key), set_=asked)
    )


async def get_case(conn: Connection, project_id: str, ref: str) -> Case | None:
    """Returns the item and the dialogue so far, while the simulator has yet to answer."""
    query = sa.select(_col.answer_ref, _col.turns).filter_by(project_id=project_id, subject_ref=ref)
    if (row := (await conn.execute(query)).first()) is None or row.turns is None:
        return None
    experiment_id, item_id, _ = split_item_ref(row.answer_ref)
    experiment = await experiments.get(conn, ExperimentKey(project_id, experiment_id))
    assert experiment is not None
    return Case((await datasets.get_items(conn, experiment.dataset, [item_id]))[item_id], None, row.turns)


async def put_message(conn: Connection, locked: Evaluation, message: str | None) -> None:
    """Stores what an evaluation that is ending has come to, and deletes the dialogue that it read."""
    update = simulated_turns.update().filter_by(project_id=locked.project_id, subject_ref=locked.subject_ref)
    await conn.execute(update.values(message=message, turns=None))


async def any_match(conn: Connection, condition: Condition) -> bool:
    return bool(await conn.scalar(sa.select(sa.exists().where(condition))))


async def discard(conn: Connection, condition: Condition) -> None:
    """Deletes simulated turns, and cancels the evaluations that are still at work on them."""
    its = evaluation_rows.c
    own = sa.exists().where(condition, _col.project_id == its.project_id, _col.subject_ref == its.subject_ref)
    await evaluations.request_cancel(conn, its.subject_kind == SubjectKind.TURN, own)
    await conn.execute(simulated_turns.delete().where(condition))


def subject_refs(condition: Condition) -> sa.Select[str]:
    return sa.select(_col.subject_ref).where(condition)


def of_experiment(experiment: Experiment) -> Condition:
    return _col.experiment == experiment.serial


def of_answers(project_id: str, refs: Collection[str]) -> Condition:
    return (_col.project_id == project_id) & _col.answer_ref.in_(refs)


def asked_before(cutoff: datetime, project_id: str | None = None) -> Condition:
    return (_col.asked_at < cutoff) & (_col.project_id == project_id if project_id else sa.true())
