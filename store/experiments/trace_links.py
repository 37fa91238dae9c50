"""Queries that find what became of the traces of an experiment's answers."""

import sqlalchemy as sa

from engine.evaluations.identity import Origin
from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import Experiment
from engine.experiments.trace_facts import AnswerTrace, ArrivedRun, TraceFacts
from store.database import Connection
from store.tables.evaluations import evaluations
from store.tables.experiments import answers
from store.tables.traces import runs

_answer, _run = answers.c, runs.c
_PAGE = 2000

WAS_SAMPLED = sa.exists().where(
    evaluations.c.project_id == _run.project_id,
    evaluations.c.run_id == _run.run_id,
    evaluations.c.origin == Origin.SAMPLING,
)


async def of_answers(conn: Connection, experiment: Experiment) -> TraceFacts:
    """Counts the answers that have been taken up for scoring, but for conversations that were cut short."""
    named = sa.func.coalesce(_answer.run_id, _answer.late_run_id).label("named")
    read = _answer["serial", "run_id", "turn_run_ids", "trace_incomplete", "answered_at", "scored_revision"]
    query = sa.select(named, *read).where(
        _answer.experiment == experiment.serial,
        _answer.stage.not_in([AnswerStage.WAITING, AnswerStage.CRASHED]),
        _answer.unmeasured.is_(None),
        sa.true() if experiment.reads_runs else named.is_not(None),
    )
    facts, after, query = TraceFacts(), 0, query.order_by(_answer.serial).limit(_PAGE)
    while rows := (await conn.execute(query.where(_answer.serial > after))).all():
        run_ids = [row.turn_run_ids or (row.named,) for row in rows]
        found = await _arrived(conn, experiment.project_id, {id_ for ids in run_ids for id_ in ids if id_})
        for row, ids in zip(rows, run_ids, strict=True):
            trace = AnswerTrace(
                runs=[found.get(run_id) for run_id in ids],
                is_named=all(ids),
                was_read=row.run_id is not None,
                is_incomplete=row.trace_incomplete,
                answered_at=row.answered_at,
                scored_revision=row.scored_revision,
            )
            facts.count(trace)
        after = rows[-1].serial
    return facts


async def _arrived(conn: Connection, project_id: str, run_ids: set[str]) -> dict[str, ArrivedRun]:
    facts = _run["run_id", "revision", "received_at", "step_count", "has_root"]
    query = sa.select(*facts, ~_run.experiment_run & WAS_SAMPLED)
    query = query.where(_run.project_id == project_id, _run.derived_revision > 0)
    found, ids = {}, list(run_ids)
    for start in range(0, len(ids), _PAGE):
        for run_id, *values in await conn.execute(query.where(_run.run_id.in_(ids[start : start + _PAGE]))):
            found[run_id] = ArrivedRun(*values)
    return found
