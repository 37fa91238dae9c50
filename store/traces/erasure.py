"""The queries that find the runs to erase, lock them and their evaluations, and delete them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import workflow_id_of
from engine.evaluations.subjects import SubjectKind
from engine.marker import own_trace_id
from engine.traces import users
from store.bulk import among, each_of
from store.calibration.labels import derived_from
from store.chunks import chunks
from store.database import Connection, Row
from store.evaluations.evaluations import COLUMNS
from store.experiments import pairs, run_answers, simulated_turns, turn_runs
from store.tables.evaluations import evaluations
from store.tables.tenancy import projects
from store.tables.traces import HOLDS_CONTENT, runs
from store.tables.traces import former_sessions as former_rows
from store.traces import former_sessions, spans

_DUE = sa.select(*runs.c["project_id", "run_id", "record_bytes", "session_key"])


class LaterTurn(NamedTuple):
    is_erased: bool
    is_simultaneous: bool


async def find_runs(
    conn: Connection, project_id: str, run_ids: Collection[str], before: datetime | None, lock: bool = False
) -> dict[Row, set[str]]:
    """Returns each run's `spans.STATE`, with the key of every session that it has been in.

    With `before`, it leaves out a run that has had a span since then.
    """
    named = (runs.c.project_id == project_id, among(conn, runs.c.run_id, run_ids))
    query = spans.STATE.where(*named).order_by(runs.c.run_id)
    states = (await conn.execute(query.with_for_update(key_share=True) if lock else query)).all()
    of_runs = sa.select(runs.c.id, runs.c.received_at, runs.c.session_key, former_rows.c.session_key)
    sessions: dict[int, set[str]] = {}
    for key, received_at, *keys in await conn.execute(of_runs.outerjoin(former_rows).where(*named)):
        if before is None or received_at < before:
            sessions.setdefault(key, set()).update(each for each in keys if each is not None)
    return {run: sessions[run.id] for run in states if run.id in sessions}


async def ever_in_session(conn: Connection, project_id: str, key: str) -> list[str]:
    """The runs that are in a session, or were until a late span moved them, in order of arrival."""
    query = sa.select(runs.c.id, runs.c.run_id).filter_by(project_id=project_id)
    keys = users.stored_forms("session_key", key)
    moved = query.where(
        runs.c.id.in_(sa.select(former_rows.c.run).where(former_rows.c.session_key.in_(keys)))
    )
    members = query.where(runs.c.session_key.in_(keys)).union(moved)
    return [run_id for _, run_id in sorted(await conn.execute(members))]


async def later_turns(conn: Connection, project_id: str, run_ids: Collection[str]) -> dict[str, LaterTurn]:
    """The other runs of these runs' sessions that did not begin before them."""
    query = sa.select(*runs.c["id", "run_id", "session_key", "content_erased", "facts"])
    query, began = query.filter_by(project_id=project_id), dict[str, int]()
    for some in chunks(run_ids):
        for run in (
            await conn.execute(query.where(runs.c.run_id.in_(some), runs.c.derived_revision > 0))
        ).all():
            for key in ({run.session_key} | await former_sessions.of_run(conn, run.id)) - {None}:
                began[key] = min(run.facts.start_ns, began.get(key, run.facts.start_ns))
    named = set(run_ids)
    return {
        run.run_id: LaterTurn(run.content_erased, 0 < run.facts.start_ns == start_ns)
        for key, start_ns in began.items()
        for run in await conn.execute(query.filter_by(session_key=key).order_by(runs.c.id))
        if run.run_id not in named and not 0 < run.facts.start_ns < start_ns
    }


async def erased_among(conn: Connection, project_id: str, run_ids: Collection[str]) -> set[str]:
    query = sa.select(runs.c.run_id).filter_by(project_id=project_id, content_erased=True)
    return set(await conn.scalars(query.where(runs.c.run_id.in_(run_ids))))


async def judge_calls(conn: Connection, project_id: str, judged: Collection[Evaluation]) -> set[str]:
    """The runs with content that a gateway or a tool server exported under these evaluations' trace ids."""
    trace_ids = [
        own_trace_id(workflow_id_of(each.evaluation_id, number))
        for each in judged
        for number in range(1, each.executions + 1)
    ]
    # The flag is read here, since as a condition it would draw SQLite to the index of all such runs.
    query = sa.select(runs.c.run_id, runs.c.content_erased).filter_by(project_id=project_id)
    found = await conn.execute(query.where(among(conn, runs.c.run_id, trace_ids)))
    return {run_id for run_id, is_erased in found if not is_erased}


async def delete_runs(conn: Connection, locked: Sequence[Row]) -> None:
    await spans.delete_packs(conn, locked)
    await conn.execute(runs.delete().where(among(conn, runs.c.id, [run.id for run in locked])))


async def lock_evaluations(
    conn: Connection,
    project_id: str,
    run_ids: Collection[str],
    session_keys: Collection[str],
    answering: Collection[str],
    ended: Collection[Evaluation],
) -> list[Evaluation]:
    """Locks the evaluations of runs, their steps, their sessions, and the items that they answered.

    `answering` has those of the runs that answered an item, or spoke in one. It leaves out those of `ended`
    that have not been executed again.
    """
    own, known = evaluations.c, (f"{each.evaluation_id} {each.executions}" for each in ended)
    execution = own.evaluation_id + " " + sa.cast(own.executions, sa.Text)
    is_new = own.finished_at.is_(None) | execution.not_in(sa.select(each_of(conn, known)))
    subjects = derived_from(conn, evaluations, run_ids, session_keys)
    for run_id in answering:
        subjects += await _items_of(conn, project_id, run_id)
    found: dict[str, Evaluation] = {}
    for subject in subjects:
        query = sa.select(*COLUMNS).where(own.project_id == project_id, subject, is_new)
        rows = await conn.execute(query.order_by(own.evaluation_id).with_for_update(key_share=True))
        found |= {row.evaluation_id: Evaluation(*row) for row in rows}
    return list(found.values())


async def _items_of(conn: Connection, project_id: str, run_id: str) -> list[sa.ColumnElement[bool]]:
    column = evaluations.c
    subjects: list[sa.ColumnElement[bool]] = []
    if late := await run_answers.scored_without(conn, project_id, run_id):
        subjects.append(column.subject_ref.in_(late) & (column.subject_kind == SubjectKind.DATASET_ITEM))
    if compared := await pairs.judged_against(conn, project_id, run_id):
        of_pair = sa.tuple_(column.evaluator_id, column.subject_ref).in_(compared)
        subjects.append(of_pair & (column.subject_kind == SubjectKind.DATASET_ITEM))
    if talks := await turn_runs.answer_refs(conn, project_id, run_id):
        simulated = simulated_turns.subject_refs(simulated_turns.of_answers(project_id, talks))
        subjects.append(column.subject_ref.in_(talks) & (column.subject_kind == SubjectKind.DATASET_ITEM))
        subjects.append(column.subject_ref.in_(simulated) & (column.subject_kind == SubjectKind.TURN))
    return subjects


async def with_content_before(
    conn: Connection, cutoff: datetime, limit: int, excluding: Collection[str] = (), only: str | None = None
) -> Sequence[Row]:
    """The oldest runs with content whose last span arrived before `cutoff`. `only` is a project's id."""
    query = _DUE.where(HOLDS_CONTENT, *_due(cutoff, excluding)).order_by(runs.c.received_at).limit(limit)
    return (await conn.execute(query.filter_by(project_id=only) if only else query)).all()


async def received_before(
    conn: Connection, cutoff: datetime, limit: int, excluding: Collection[str] = (), only: str | None = None
) -> Sequence[Row]:
    """The oldest runs of one project, with content or without. The index of arrivals is by project."""
    due = _due(cutoff, excluding)
    oldest = sa.select(sa.func.min(runs.c.received_at)).where(
        runs.c.project_id == projects.c.project_id, *due
    )
    having_one = sa.select(projects.c.project_id).where(oldest.scalar_subquery().is_not(None)).limit(1)
    if (project_id := only or await conn.scalar(having_one)) is None:
        return []
    query = _DUE.where(runs.c.project_id == project_id, *due).order_by(runs.c.received_at).limit(limit)
    return (await conn.execute(query)).all()


async def due_in_sessions(
    conn: Connection, oldest: Sequence[Row], cutoff: datetime, with_erased: bool, limit: int
) -> list[Row]:
    """Runs that are due as well, in the sessions of some of one project's runs. It may not find them all."""
    keys = {run.session_key for run in oldest} - {None}
    query = _DUE.add_columns(runs.c.received_at, runs.c.content_erased).limit(limit)
    # The rest is tested here, since as conditions it would draw SQLite to the index of arrivals.
    query = query.where(runs.c.project_id == oldest[0].project_id, among(conn, runs.c.session_key, keys))
    found = await conn.execute(query) if keys else ()
    return [run for run in found if run.received_at < cutoff and (with_erased or not run.content_erased)]


def _due(cutoff: datetime, excluding: Collection[str]) -> tuple[sa.ColumnElement[bool], ...]:
    return (runs.c.received_at < cutoff, runs.c.run_id.not_in(list(excluding)))
