"""Queries that pair an experiment's answers with its baseline's, for a pairwise judge.

A repetition is paired with the baseline's of the same number. If the baseline has fewer, they are used again.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from engine.evaluations.outcomes import TURNS, Unmeasured
from engine.experiments.answers import AnswerStage, item_ref, split_item_ref
from engine.experiments.experiment import Experiment
from engine.experiments.turns import ItemTurn
from store.database import Connection
from store.experiments.run_answers import holding_run
from store.tables.experiment_links import paired_items
from store.tables.experiments import answers, experiments, turn_runs

_pair, _own, _baseline = paired_items.c, experiments.alias(), experiments.alias()
_BASELINE_ANSWERS = (
    paired_items.join(_own, _own.c.serial == _pair.experiment)
    .join(_baseline, _baseline.c.serial == _pair.baseline)
    .join(answers, (answers.c.experiment == _pair.baseline) & (answers.c.item_id == _pair.baseline_item_id))
)


async def add(conn: Connection, experiment: Experiment, baseline: Experiment, ids: Mapping[str, str]) -> None:
    """`ids` has the baseline's id for each of the experiment's items that it shares."""
    both = {"experiment": experiment.serial, "baseline": baseline.serial}
    await conn.execute(
        paired_items.insert(), [{**both, "item_id": own, "baseline_item_id": its} for own, its in ids.items()]
    )


async def copy_answers(conn: Connection, source: Experiment, target: Experiment) -> None:
    """Gives `target` the answers of `source`, with the run ids by which an erasure finds them."""

    def renamed(ref: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
        return sa.literal(target.experiment_id) + sa.func.substr(ref, len(source.experiment_id) + 1)

    column, waiting = answers.c, sa.literal(AnswerStage.WAITING, answers.c.stage.type)
    values: dict[str, sa.ColumnElement[Any]] = {each.name: each for each in column if each.name != "serial"}
    values["experiment"] = sa.literal(target.serial)
    values["subject_ref"] = renamed(column.subject_ref)
    values["stage"] = sa.case((column.crash.is_(None), waiting), else_=column.stage)
    # Only the source can ask a conversation that was cut short again.
    cut_short = sa.literal(Unmeasured((TURNS,)), column.unmeasured.type)
    values["unmeasured"] = sa.case((column.unmeasured.is_not(None), cut_short))
    copied = sa.select(*values.values()).where(column.experiment == source.serial)
    # The lock makes an erasure wait, so that its second pass finds the copies.
    await conn.execute(answers.insert().from_select(list(values), copied.with_for_update(read=True)))
    turns = sa.select(*turn_runs.c["project_id", "run_id"], renamed(turn_runs.c.answer_ref)).where(
        turn_runs.c.project_id == source.project_id,
        turn_runs.c.answer_ref.in_(sa.select(column.subject_ref).filter_by(experiment=source.serial)),
    )
    await conn.execute(turn_runs.insert().from_select(["project_id", "run_id", "answer_ref"], turns))


async def baseline_answer(
    conn: Connection, project_id: str, ref: str
) -> tuple[JsonValue, Sequence[ItemTurn]]:
    """The baseline's output and turns for the answer that a subject reference names, if it answered whole."""
    experiment_id, item_id, repetition = split_item_ref(ref)
    query = sa.select(*answers.c["output", "turns"]).select_from(_BASELINE_ANSWERS)
    rows = await conn.execute(
        query.where(
            _own.c.project_id == project_id,
            _own.c.experiment_id == experiment_id,
            _pair.item_id == item_id,
            answers.c.repetition == (repetition - 1) % _baseline.c.repetitions + 1,
            answers.c.unmeasured.is_(None),
        )
    )
    return (row.output, row.turns or ()) if (row := rows.first()) else (None, ())


async def judged_against(conn: Connection, project_id: str, run_id: str) -> list[tuple[str, str]]:
    """The evaluator id and subject reference of each pairwise evaluation that is shown this run's answer."""
    return await shown_beside(conn, await holding_run(conn, project_id, run_id))


async def shown_beside(
    conn: Connection, conditions: Sequence[sa.ColumnElement[bool]]
) -> list[tuple[str, str]]:
    """The same for the answers that meet any of these conditions."""
    query = sa.select(
        *_own.c["experiment_id", "evaluators", "repetitions"],
        _pair.item_id,
        answers.c.repetition,
        _baseline.c.repetitions.label("step"),
    )
    query = query.select_from(_BASELINE_ANSWERS)
    return [
        (judge.evaluator_id, item_ref(row.experiment_id, row.item_id, repetition))
        for condition in conditions
        for row in await conn.execute(query.where(condition))
        for judge in row.evaluators
        if judge.pairwise
        for repetition in range(row.repetition, row.repetitions + 1, row.step)
    ]
