"""Reading a subject as it stands now.

A subject's *revision* rises whenever it grows. A result made at a lower one is *stale*.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.item_subjects import item_subject, whole_trace
from engine.evaluations.subjects import SessionTurn, Subject, SubjectKind, SubjectName
from engine.traces.content import RunContent
from engine.traces.reader import RunReader
from engine.traces.repeated_history import RepeatedHistory
from engine.traces.sessions import roll_up
from store.database import Connection, Database, now
from store.experiments import answers, simulated_turns
from store.jobs import texts
from store.tables import traces
from store.traces import runs
from store.traces.runs import StoredRun

_EXPERIMENT_ONLY = -(2**30)
"""Added to the revision of a session with only experiments' runs, so that any production run raises it."""


@dataclass(frozen=True)
class LoadedSubject:
    subject: Subject
    revision: int | None
    settles_at: datetime | None = None
    """When it may be scored. A session does not wait for a run that has no root."""
    has_root: bool = True

    def seconds_until_settled(self) -> float:
        return max(0, (self.settles_at - now()).total_seconds()) if self.settles_at else 0


async def read(
    db: Database,
    reader: RunReader,
    project_id: str,
    name: SubjectName,
    with_content: bool,
    as_session: bool = False,
) -> LoadedSubject | None:
    """Reads a subject of any kind, or returns None if there is none. `as_session` is for a dataset item."""
    if name.kind is SubjectKind.SESSION:
        return await _session(db, reader, project_id, name.ref, with_content)
    if name.kind is SubjectKind.DATASET_ITEM:
        return await _item(db, reader, project_id, name.ref, with_content, as_session)
    if name.kind is SubjectKind.TURN:
        async with db.read() as conn:
            case = await simulated_turns.get_case(conn, project_id, name.ref)
        return LoadedSubject(Subject(name.kind, case=case), None) if case else None
    found = await read_run(db, reader, project_id, name.run_id or "", with_content)
    if found is None:
        return None
    stored, content = found
    step = next((step for step in stored.run.steps if step.span_id == name.span_id), None)
    if name.kind is SubjectKind.STEP and step is None:
        return None
    subject = Subject(name.kind, stored.run, step, content=content)
    return LoadedSubject(subject, stored.revision, stored.settles_at, stored.run.has_root)


async def read_task(db: Database, name: SubjectName) -> LoadedSubject | None:
    """Reads the input of a model task, whose subject is named by its job's id."""
    async with db.read() as conn:
        entries = await texts.input_of(conn, name.ref)
    return None if entries is None else LoadedSubject(Subject(name.kind, task_input=entries), None)


async def read_run(
    db: Database, reader: RunReader, project_id: str, run_id: str, with_content: bool
) -> tuple[StoredRun, RunContent] | None:
    if with_content:
        return await runs.load_with_content(db, reader, project_id, run_id)
    stored = await runs.load(db, reader, project_id, run_id)
    return (stored, RunContent()) if stored else None


async def stale_among(conn: Connection, project_id: str, found: Sequence[Evaluation]) -> set[str]:
    """Returns the ids of the evaluations whose subject has grown since they read it."""
    read = [evaluation for evaluation in found if evaluation.subject_revision is not None]
    run_ids = {e.run_id for e in read if e.run_id}
    keys = {e.subject_ref for e in read if e.subject_kind is SubjectKind.SESSION}
    of_runs = await _revisions(conn, project_id, traces.runs.c.run_id, run_ids)
    of_sessions = await _revisions(conn, project_id, traces.runs.c.session_key, keys)
    current = [of_runs.get(e.run_id) if e.run_id else of_sessions.get(e.subject_ref) for e in read]
    pairs = zip(read, current, strict=True)
    return {e.evaluation_id for e, at in pairs if at is not None and at > (e.subject_revision or 0)}


async def _revisions(
    conn: Connection, project_id: str, key: sa.Column[str], names: set[str]
) -> dict[str, int]:
    if not names:
        return {}
    rows = await conn.execute(_revisions_by(key), {"project": project_id, "names": list(names)})
    return {name: int(total) for name, total in rows}


@cache
def _revisions_by(key: sa.Column[str]) -> sa.Executable:
    table = traces.runs.c
    total: sa.ColumnElement[int] = sa.func.sum(table.revision)
    if key is table.session_key:  # It sums the runs that `runs.counted_in_session` picks.
        total = sa.func.coalesce(total.filter(~table.experiment_run), total + _EXPERIMENT_ONLY)
    query = sa.select(key, total).group_by(key)
    return query.where(
        table.project_id == sa.bindparam("project"), key.in_(sa.bindparam("names", expanding=True))
    )


async def _item(
    db: Database, reader: RunReader, project_id: str, ref: str, with_content: bool, as_session: bool
) -> LoadedSubject | None:
    """Reads a dataset item. It has no `settles_at`: its experiment has already waited for the run."""
    async with db.read() as conn:
        answered = await answers.get_case(conn, project_id, ref)
    if answered is None or answered[0].item.erased:
        return None
    case, run_id = answered
    # An answer that was scored without its trace has no `run_id`, whatever has arrived since.
    run_ids = (case.turn_run_ids or [run_id]) if run_id else []
    read = [await read_run(db, reader, project_id, each, with_content) if each else None for each in run_ids]
    traced = whole_trace([each[0].run if each else None for each in read])
    found = [each for each in read if each and traced]
    contents = [content for _, content in found if with_content]
    subject = item_subject(ref, case, traced, contents, as_session)
    return LoadedSubject(subject, found[-1][0].revision if found else None)


async def _session(
    db: Database, reader: RunReader, project_id: str, key: str, with_content: bool
) -> LoadedSubject | None:
    async with db.read() as conn:
        members = runs.counted_in_session(await runs.of_session(conn, project_id, key))
    if not members:
        return None
    turns, history = [], RepeatedHistory()
    for member in members if with_content else ():
        if found := await runs.load_with_content(db, reader, project_id, member.run.run_id, history):
            turns.append(SessionTurn(member.run.run_id, found[1], bool(member.run.steps)))
    session = roll_up(key, [member.run for member in members])
    return LoadedSubject(
        Subject(SubjectKind.SESSION, session=session, turns=tuple(turns)),
        sum(member.revision for member in members) + _EXPERIMENT_ONLY * members[0].experiment_run,
        max((member.settles_at for member in members if member.run.has_root), default=None),
    )
