"""Queries for an experiment's answers. Every write needs the experiment's lock."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State, Unmeasured
from engine.evaluations.subjects import Case, SubjectKind
from engine.experiments.answers import Answer, AnswerStage, NewAnswer, item_ref, split_item_ref
from engine.experiments.experiment import Experiment, ExperimentKey
from store.database import Connection, now, upsert
from store.experiments import datasets, experiments, simulated_turns
from store.sampling import backlog
from store.tables.evaluations import IS_UNFINISHED
from store.tables.evaluations import evaluations as evaluation_rows
from store.tables.experiments import answers
from store.tables.sampling import backlog as backlog_rows

_col, _evaluation = answers.c, evaluation_rows.c
_COLUMNS = [_col[name] for name in Answer.__dataclass_fields__]
NO_CONTENT = {"output": None, "turns": None}
_WITHOUT_OUTPUT = [sa.null().label(c.name) if c.name in NO_CONTENT else c for c in _COLUMNS]
_BY_SERIAL = answers.update().where(_col.serial == sa.bindparam("key"))


async def add(
    conn: Connection,
    experiment: Experiment,
    new: Sequence[NewAnswer],
    unreadable: Collection[str] = (),
    unmeasured: Mapping[int, Unmeasured] | None = None,
) -> int:
    """Stores answers and returns how many were new. The first answer to an item's repetition is kept.

    `unreadable` has the ids of the runs whose content no judge may be shown on this sender's request.
    `unmeasured` has, by their place in `new`, why some conversations cannot be scored.
    """
    at = now()
    rows = [
        {
            **{
                name: getattr(answer, name)
                for name in ("item_id", "repetition", "run_id", "crash", "trace_incomplete")
            },
            "experiment": experiment.serial,
            "subject_ref": item_ref(experiment.experiment_id, answer.item_id, answer.repetition),
            "stage": AnswerStage.CRASHED if answer.crash else AnswerStage.WAITING,
            "output": None if answer.crash else answer.output,
            "narrowed": not answer.run_ids.isdisjoint(unreadable),
            "turns": None if answer.crash else answer.turns or None,
            "turn_run_ids": answer.turn_run_ids or None,
            "unmeasured": (unmeasured or {}).get(place),
            "answered_at": at,
            "ready_at": at,
        }
        for place, answer in enumerate(new)
    ]
    insert = upsert(conn, answers).on_conflict_do_nothing().returning(_col.serial)
    return len((await conn.execute(insert, rows)).all()) if rows else 0


async def page(
    conn: Connection, experiment: Experiment, after: int, limit: int, outputs: bool
) -> list[Answer]:
    query: sa.Select[*tuple[Any, ...]] = sa.select(*(_COLUMNS if outputs else _WITHOUT_OUTPUT))
    query = query.where(_col.experiment == experiment.serial, _col.serial > after).order_by(_col.serial)
    return [Answer(*row) for row in await conn.execute(query.limit(limit))]


async def get_many(conn: Connection, experiment: Experiment, refs: Collection[str]) -> dict[str, Answer]:
    """Returns the answers with these subject references, without their outputs."""
    query: sa.Select[*tuple[Any, ...]] = sa.select(*_WITHOUT_OUTPUT)
    rows = await conn.execute(query.where(_col.experiment == experiment.serial, *with_refs(refs)))
    return {row.subject_ref: Answer(*row) for row in rows}


async def get_case(conn: Connection, project_id: str, ref: str) -> tuple[Case, str | None] | None:
    """Returns the item and output that a subject reference names, and the id of the run that answered."""
    experiment_id, item_id, repetition = split_item_ref(ref)
    experiment = await experiments.get(conn, ExperimentKey(project_id, experiment_id))
    if experiment is None:
        return None
    query = sa.select(_col.output, _col.run_id, _col.turns, _col.turn_run_ids).filter_by(
        experiment=experiment.serial, item_id=item_id, repetition=repetition
    )
    if (row := (await conn.execute(query)).first()) is None:
        return None
    items = await datasets.get_items(conn, experiment.dataset, [item_id])
    return Case(items[item_id], row.output, row.turns or (), row.turn_run_ids or ()), row.run_id


async def due(conn: Connection, experiment: Experiment, limit: int) -> list[Answer]:
    query = sa.select(*_COLUMNS).where(*_at_stage(experiment, AnswerStage.WAITING), _col.ready_at <= now())
    return [Answer(*row) for row in await conn.execute(query.order_by(_col.ready_at).limit(limit))]


async def next_due(conn: Connection, experiment: Experiment) -> datetime | None:
    query = (
        sa.select(_col.ready_at)
        .where(*_at_stage(experiment, AnswerStage.WAITING))
        .order_by(_col.ready_at)
        .limit(1)
    )
    found: datetime | None = await conn.scalar(query)
    return found


async def any_judging(conn: Connection, experiment: Experiment) -> bool:
    return bool(await conn.scalar(sa.select(sa.exists().where(*_at_stage(experiment, AnswerStage.JUDGING)))))


async def postpone(conn: Connection, until: Mapping[int, datetime]) -> None:
    if until:
        await conn.execute(_BY_SERIAL, [{"key": serial, "ready_at": at} for serial, at in until.items()])


async def take(conn: Connection, serials: Sequence[int]) -> set[int]:
    """Marks waiting answers as being scored, and returns those that no other worker took first."""
    update = answers.update().where(_col.serial.in_(serials), _col.stage == AnswerStage.WAITING)
    return set(await conn.scalars(update.values(stage=AnswerStage.JUDGING).returning(_col.serial)))


async def note_traces(conn: Connection, read: Sequence[tuple[Answer, int | None]]) -> None:
    """Stores whether each answer's trace is incomplete, and the sum of the revisions of the runs scored."""
    rows = [
        {"key": answer.serial, "trace_incomplete": answer.trace_incomplete, "scored_revision": revision}
        for answer, revision in read
        if answer.trace_incomplete or revision is not None
    ]
    if rows:
        await conn.execute(_BY_SERIAL, rows)


async def forget_runs(conn: Connection, serials: Sequence[int]) -> None:
    """Unlinks runs that did not arrive in time, so that no judge sees what free evaluators never saw."""
    await conn.execute(
        answers.update().where(_col.serial.in_(serials)).values(run_id=None, late_run_id=_col.run_id)
    )


async def release(
    conn: Connection, experiment: Experiment, refs: Collection[str], resumable: Collection[str]
) -> None:
    """Ends the answers that every judge is done with, but for those in `resumable`, which keep their outputs.

    While a judge has a backlog, which may be long, only the answers that `refs` names are looked at.
    """
    conditions = [_col.stage == AnswerStage.JUDGING]
    if not await backlog.are_empty(conn, experiment.backlogs):
        entry = backlog_rows.c
        queued = sa.exists().where(
            entry.job_id.in_(experiment.backlogs), entry.subject_ref == _col.subject_ref
        )
        conditions += [*with_refs(refs), ~queued]
    unfinished = sa.select(_evaluation.subject_ref).where(IS_UNFINISHED, *evaluation_conditions(experiment))
    conditions.append(_col.subject_ref.not_in(unfinished))
    if resumable:
        keep = answers.update().where(
            _col.experiment == experiment.serial, *conditions, *with_refs(resumable)
        )
        await conn.execute(keep.values(stage=AnswerStage.RESUMABLE))
    await end(conn, experiment, [AnswerStage.JUDGING], *conditions)


async def resume(conn: Connection, experiment: Experiment) -> list[str]:
    """Marks the resumable answers as being judged again, and returns their subject references."""
    await _withdraw_cut_short(conn, experiment)
    update = answers.update().where(*_at_stage(experiment, AnswerStage.RESUMABLE))
    return list(await conn.scalars(update.values(stage=AnswerStage.JUDGING).returning(_col.subject_ref)))


async def _withdraw_cut_short(conn: Connection, experiment: Experiment) -> None:
    """Deletes the answers that a simulator left resumable, and their evaluations, to be asked again."""
    cut_short = [*_at_stage(experiment, AnswerStage.RESUMABLE), _col.unmeasured.is_not(None)]
    if experiment.stopped_early:
        await end(conn, experiment, [AnswerStage.RESUMABLE], *cut_short)
        return
    of_them = _evaluation.subject_ref.in_(sa.select(_col.subject_ref).where(*cut_short))
    of_items = [*evaluation_conditions(experiment), _evaluation.subject_kind == SubjectKind.DATASET_ITEM]
    await conn.execute(evaluation_rows.delete().where(of_them, *of_items))
    if (await conn.execute(answers.delete().where(*cut_short))).rowcount:
        await experiments.expect_more(conn, experiment)


async def set_aside(
    conn: Connection, experiment: Experiment, serials: Sequence[int], resumable: bool
) -> None:
    """Ends answers that no judge is to see, or keeps them for a resume."""
    if resumable:
        await conn.execute(
            answers.update().where(_col.serial.in_(serials)).values(stage=AnswerStage.RESUMABLE)
        )
    else:
        await end(conn, experiment, [AnswerStage.JUDGING], _col.serial.in_(serials))


async def end(
    conn: Connection, experiment: Experiment, at: Collection[AnswerStage], *conditions: sa.ColumnElement[bool]
) -> None:
    """Ends the answers at these stages, and deletes their outputs unless the experiment keeps all."""
    update = answers.update().where(_col.experiment == experiment.serial, _col.stage.in_(at), *conditions)
    update = update.values(stage=AnswerStage.ENDED)
    await conn.execute(update if experiment.keep_outputs else update.values(NO_CONTENT))
    if AnswerStage.RESUMABLE in at and experiment.simulator:  # Nothing will be asked again.
        await simulated_turns.discard(conn, simulated_turns.of_experiment(experiment))


async def stages(conn: Connection, found: Sequence[Experiment]) -> dict[int, Counter[AnswerStage]]:
    """How many answers are at each stage, by the experiment's serial."""
    query = sa.select(_col.experiment, _col.stage, sa.func.count()).group_by(_col.experiment, _col.stage)
    counts: dict[int, Counter[AnswerStage]] = defaultdict(Counter)
    for serial, stage, count in await conn.execute(
        query.where(_col.experiment.in_([e.serial for e in found]))
    ):
        counts[serial][stage] = count
    return counts


async def count_evaluations(conn: Connection, experiment: Experiment, state: State) -> int:
    query = sa.select(sa.func.count()).where(_evaluation.state == state, *evaluation_conditions(experiment))
    return await conn.scalar(query) or 0


def evaluation_conditions(experiment: Experiment) -> list[sa.ColumnElement[bool]]:
    """The conditions for an experiment's evaluations. They test the origin: a backfill may share its id."""
    return [
        _evaluation.project_id == experiment.project_id,
        _evaluation.job_id == experiment.experiment_id,
        _evaluation.origin == Origin.EXPERIMENT,
    ]


def with_refs(refs: Collection[str]) -> list[sa.ColumnElement[bool]]:
    """The conditions for these subject references. The item ids let the query use the index."""
    return [_col.item_id.in_({split_item_ref(ref)[1] for ref in refs}), _col.subject_ref.in_(refs)]


def _at_stage(experiment: Experiment, stage: AnswerStage) -> list[sa.ColumnElement[bool]]:
    return [_col.experiment == experiment.serial, _col.stage == stage]
