"""Queries that erase an experiment's answers to erased items, and find what was written about them."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import CONTENT_ERASED, Unmeasured
from engine.evaluations.subjects import SubjectKind
from engine.experiments.answers import AnswerStage, item_ref
from engine.experiments.experiment import Experiment, ExperimentState
from store.chunks import chunks
from store.database import Connection, now, upsert
from store.erasure import items
from store.evaluations import evaluations
from store.experiments import pairs, simulated_turns
from store.experiments.answers import NO_CONTENT, with_refs
from store.tables.evaluations import evaluations as evaluation_rows
from store.tables.experiments import answers, turn_runs
from store.tables.sampling import backlog

_col = answers.c
_ERASED = Unmeasured((CONTENT_ERASED,))
_ENDED = {"stage": AnswerStage.ENDED, "unmeasured": _ERASED}


async def end(conn: Connection, locked: Experiment, item_ids: Collection[str]) -> int:
    """Ends the answers to these items, without their content. Returns how many had been given.

    An unfinished experiment gets an empty answer for each that it lacks. Runners ask only what has no answer,
    and the first answer is kept, so the target is not called and a late output is not stored.
    """
    given = 0
    for refs in chunks(_refs(locked, item_ids)):
        own = answers.update().where(_col.experiment == locked.serial, *with_refs(refs))
        first_time = own.where(_col.unmeasured.is_distinct_from(_ERASED))
        given += (await conn.execute(first_time.values(**NO_CONTENT, **_ENDED))).rowcount
        queued = backlog.c.job_id.in_(locked.backlogs), backlog.c.subject_ref.in_(refs)
        await conn.execute(backlog.delete().where(*queued))
        await simulated_turns.discard(conn, simulated_turns.of_answers(locked.project_id, refs))
    if item_ids and locked.state in (ExperimentState.RUNNING, ExperimentState.FAILED):
        same = {"experiment": locked.serial, "answered_at": now(), "ready_at": now(), **_ENDED}
        rows = [
            {**same, "item_id": id_, "repetition": n, "subject_ref": item_ref(locked.experiment_id, id_, n)}
            for id_ in item_ids
            for n in range(1, locked.repetitions + 1)
        ]
        await conn.execute(upsert(conn, answers).on_conflict_do_nothing(), rows)
    return given


async def erase_outputs(conn: Connection, experiment: Experiment) -> None:
    """Removes all that its target and its simulated user said. The answers keep their stages."""
    await conn.execute(answers.update().filter_by(experiment=experiment.serial).values(NO_CONTENT))
    await simulated_turns.discard(conn, simulated_turns.of_experiment(experiment))


async def end_erased(conn: Connection, locked: Experiment) -> None:
    """For an experiment that begins or resumes."""
    await end(conn, locked, await items.erased_ids(conn, locked.dataset))


async def run_ids(conn: Connection, experiment: Experiment, item_ids: Collection[str]) -> set[str]:
    """The runs that answered these items, or were turns of conversations about them."""
    found = set[str]()
    for refs in chunks(_refs(experiment, item_ids)):
        query = sa.select(_col.run_id, _col.late_run_id).where(_col.experiment == experiment.serial)
        found.update(
            each for row in await conn.execute(query.where(*with_refs(refs))) for each in row if each
        )
        turns = sa.select(turn_runs.c.run_id).filter_by(project_id=experiment.project_id)
        if experiment.dataset.conversation_digest:
            found.update(await conn.scalars(turns.where(turn_runs.c.answer_ref.in_(refs))))
    return found


async def lock_evaluations(
    conn: Connection, experiment: Experiment, item_ids: Collection[str]
) -> Sequence[Evaluation]:
    """Locks the evaluations of these items' answers and turns, and those that had one as the baseline's."""
    its, found = evaluation_rows.c, set[str]()
    query = sa.select(its.evaluation_id).filter_by(project_id=experiment.project_id)
    of_items = query.filter_by(subject_kind=SubjectKind.DATASET_ITEM)
    for refs in chunks(_refs(experiment, item_ids)):
        turns = simulated_turns.subject_refs(simulated_turns.of_answers(experiment.project_id, refs))
        found.update(await conn.scalars(of_items.where(its.subject_ref.in_(refs))))
        found.update(
            await conn.scalars(query.where(its.subject_kind == SubjectKind.TURN, its.subject_ref.in_(turns)))
        )
        shown = sa.and_(_col.experiment == experiment.serial, *with_refs(refs))
        if compared := await pairs.shown_beside(conn, [shown]):
            of_pair = sa.tuple_(its.evaluator_id, its.subject_ref).in_(compared)
            found.update(await conn.scalars(of_items.where(of_pair)))
    return [each for some in chunks(found) for each in await evaluations.lock_many(conn, some)]


async def answered_items(conn: Connection, experiment: Experiment) -> list[str]:
    return list(
        await conn.scalars(sa.select(_col.item_id).filter_by(experiment=experiment.serial).distinct())
    )


def _refs(experiment: Experiment, item_ids: Collection[str]) -> list[str]:
    repetitions = range(1, experiment.repetitions + 1)
    return [item_ref(experiment.experiment_id, item_id, n) for item_id in item_ids for n in repetitions]
