"""Queries for reviewers' labels, and for the subjects that they label."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.calibration.labels import Chosen, ReviewerLabel
from engine.evaluations.subjects import SubjectKind, SubjectName
from store.bulk import among
from store.chunks import chunks
from store.database import Connection
from store.tables.calibration import DRAW_HAS_NOTE, labels, review_draws
from store.tables.traces import former_sessions, runs

_col = labels.c
_newer = labels.alias("newer")
_FIELDS = tuple(ReviewerLabel.__dataclass_fields__)


@dataclass(frozen=True)
class LabelFilter:
    metric_name: str | None = None
    subject_ref: str | None = None
    chosen: Chosen | None = None
    with_replaced: bool = False


@dataclass(frozen=True, slots=True)
class StoredLabel:
    label: ReviewerLabel
    serial: int
    is_newest: bool


def is_current(among: Chosen | None = None) -> sa.ColumnElement[bool]:
    """The condition that a label is the newest for its subject and metric, optionally `among` one kind."""
    same = ["project_id", "subject_ref", "metric_name", "subject_kind", *(["chosen"] if among else [])]
    last = sa.select(sa.func.max(_newer.c.serial)).where(*(_newer.c[name] == _col[name] for name in same))
    newest = _col.serial == last.correlate(labels).scalar_subquery()
    return newest & (_col.chosen == among) if among else newest


async def add(conn: Connection, new_labels: Sequence[ReviewerLabel]) -> None:
    rows = [
        {name: getattr(each, name) for name in _FIELDS} | {"run_id": each.subject.run_id}
        for each in new_labels
    ]
    if rows:
        await conn.execute(labels.insert(), rows)


async def delete(conn: Connection, project_id: str, label_id: str) -> None:
    await conn.execute(labels.delete().filter_by(project_id=project_id, label_id=label_id))


async def get_many(conn: Connection, project_id: str, label_ids: Collection[str]) -> list[StoredLabel]:
    return await _read(conn, project_id, _col.label_id.in_(label_ids))


async def newest(
    conn: Connection, project_id: str, filters: LabelFilter, before: int | None, limit: int
) -> list[StoredLabel]:
    names = ("metric_name", "subject_ref", "chosen")
    found = [_col[name] == value for name in names if (value := getattr(filters, name)) is not None]
    if not filters.with_replaced:
        found.append(is_current())
    if before is not None:
        found.append(_col.serial < before)
    return await _read(conn, project_id, *found, limit=limit)


async def current(
    conn: Connection, project_id: str, refs: Collection[str]
) -> dict[tuple[SubjectName, str], ReviewerLabel]:
    """Returns the newest labels of these subjects, keyed by subject and metric."""
    found: list[StoredLabel] = []
    for chunk in chunks(refs):
        found += await _read(conn, project_id, _col.subject_ref.in_(chunk), is_current())
    return {(each.label.subject, each.label.metric_name): each.label for each in found}


async def preceding(
    conn: Connection, project_id: str, later: Sequence[StoredLabel]
) -> dict[str, StoredLabel]:
    """Returns the label that each of these took the place of, if any, by the later label's id."""
    history: dict[tuple[SubjectName, str], list[StoredLabel]] = {}
    for chunk in chunks({each.label.subject_ref for each in later}):
        for each in await _read(conn, project_id, _col.subject_ref.in_(chunk)):
            history.setdefault((each.label.subject, each.label.metric_name), []).append(each)
    found = {}
    for each in later:
        same = history.get((each.label.subject, each.label.metric_name), [])
        if before := next((old for old in same if old.serial < each.serial), None):
            found[each.label.label_id] = before
    return found


async def resolve_subjects(
    conn: Connection, project_id: str, refs: Collection[str]
) -> dict[str, SubjectName]:
    """Resolves each reference to a run, a step or else a session. Unknown references are left out."""
    found: dict[str, SubjectName] = {}
    own = runs.c.project_id == project_id
    for chunk in chunks(refs):
        keys = sa.select(runs.c.session_key).where(own, runs.c.session_key.in_(chunk)).distinct()
        found |= {key: SubjectName(SubjectKind.SESSION, key) for key in await conn.scalars(keys)}
        parts = {ref: ref.lower().partition("/") for ref in chunk}
        with_steps = {run_id for run_id, slash, _ in parts.values() if slash}
        facts = sa.case((runs.c.run_id.in_(with_steps), runs.c.facts))
        query = sa.select(runs.c.run_id, facts).where(own, runs.c.run_id.in_({p[0] for p in parts.values()}))
        known = {row[0]: row[1] for row in await conn.execute(query)}
        for ref, (run_id, slash, span_id) in parts.items():
            if run_id in known and not slash:
                found[ref] = SubjectName(SubjectKind.RUN, run_id)
            elif (run := known.get(run_id)) and any(step.span_id == span_id for step in run.steps):
                found[ref] = SubjectName(SubjectKind.STEP, ref.lower())
    return found


async def erased_among(
    conn: Connection, project_id: str, names: Collection[SubjectName], absent_too: bool = True
) -> set[SubjectName]:
    """Returns the subjects that have, or had, a run that is erased. With `absent_too`, also deleted ones.

    Inside a write it locks the runs, so that an erasure waits for the transaction.
    """
    run_ids = {name.run_id for name in names if name.run_id}
    keys = {name.ref for name in names if not name.run_id}
    erased: dict[tuple[bool, str], bool] = {}
    for column, values, rows in (
        (runs.c.run_id, run_ids, runs),
        (runs.c.session_key, keys, runs),
        (former_sessions.c.session_key, keys, runs.join(former_sessions)),
    ):
        for chunk in chunks(values):
            query = sa.select(column, runs.c.content_erased).select_from(rows)
            query = query.where(runs.c.project_id == project_id)
            locking = query.where(column.in_(chunk)).order_by(runs.c.run_id).with_for_update(read=True)
            for value, is_erased in await conn.execute(locking):
                key = (values is run_ids, value)
                erased[key] = erased.get(key, False) or is_erased
    return {name for name in names if erased.get((bool(name.run_id), name.run_id or name.ref), absent_too)}


async def erase_notes(
    conn: Connection, project_id: str, run_ids: Collection[str], session_keys: Collection[str]
) -> int:
    """Erases the notes on runs, their steps and these sessions. The pass or fail stays, as a score does."""
    noted = labels.update().where(_col.project_id == project_id, _col.note.is_not(None))
    erase, about = (
        noted.values(note=None, note_erased=True),
        derived_from(conn, labels, run_ids, session_keys),
    )
    erased = sum([(await conn.execute(erase.where(each))).rowcount for each in about])
    ref = review_draws.c.subject_ref
    of_skips = review_draws.update().filter_by(project_id=project_id).where(DRAW_HAS_NOTE).values(note=None)
    # A step's reference begins with its run's id.
    skipped = among(conn, sa.func.substr(ref, 1, 32, type_=sa.Text), run_ids) | among(conn, ref, session_keys)
    return erased + (await conn.execute(of_skips.where(skipped))).rowcount


def derived_from(
    conn: Connection, table: sa.Table, run_ids: Collection[str], session_keys: Collection[str]
) -> list[sa.ColumnElement[bool]]:
    """Returns a condition for a table's rows about these runs or their steps, and one for these sessions.

    For many runs, give each a query of its own. Joined by OR, they make SQLite read all of a project's rows.
    """
    about: list[sa.ColumnElement[bool]] = [among(conn, table.c.run_id, run_ids)]
    if session_keys:
        about.append(
            among(conn, table.c.subject_ref, session_keys) & (table.c.subject_kind == SubjectKind.SESSION)
        )
    return about


async def _read(
    conn: Connection, project_id: str, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[StoredLabel]:
    query = sa.select(*_col[_FIELDS], _col.serial, is_current()).where(
        _col.project_id == project_id, *conditions
    )
    rows = await conn.execute(query.order_by(_col.serial.desc()).limit(limit))
    return [StoredLabel(ReviewerLabel(*row[:-2]), row[-2], row[-1]) for row in rows]
