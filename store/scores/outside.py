"""Queries for outside scores."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from engine.evaluations.subjects import SubjectKind
from engine.monitoring.summaries import minute_of
from engine.scores.outside import OutsideScore, ValueType, type_of
from store.calibration.labels import derived_from
from store.database import Connection, Row, upsert
from store.tables.scores import AWAITING_SAMPLING, HAS_COMMENT, outside_scores
from store.tables.traces import runs

_col = outside_scores.c
_newer = outside_scores.alias("newer").c
_IDENTITY = ("project_id", "subject_ref", "name", "subject_kind")
_VALUE = ("value_type", "number", "word")
_ERASED = {"comment": None, "comment_erased": True}
_RECENT = 10_000
_OWN_FIELDS = [name for name in OutsideScore.__dataclass_fields__ if name != "value"]

IS_CURRENT = ~sa.exists().where(
    *(_newer[name] == _col[name] for name in _IDENTITY),
    sa.tuple_(_newer.received_at, _newer.serial) > sa.tuple_(_col.received_at, _col.serial),
).correlate(outside_scores)


@dataclass(frozen=True)
class ScoreFilter:
    run_id: str | None = None
    """Matches the scores of the run and of its steps."""
    session_key: str | None = None
    name: str | None = None
    score_id: str | None = None


@dataclass(frozen=True, slots=True)
class StoredScore:
    score: OutsideScore
    serial: int
    is_current: bool


async def put(conn: Connection, score: OutsideScore) -> None:
    """Adds a score, or changes the one that has its id, subject and name. A repeat changes nothing."""
    word = score.value if isinstance(score.value, str) else None
    insert = upsert(conn, outside_scores).values(
        **{name: getattr(score, name) for name in _OWN_FIELDS},
        run_id=score.subject.run_id,
        value_type=type_of(score.value),
        number=None if word else float(score.value),
        word=word,
        minute=minute_of(score.received_at),
        awaiting_sampling=True,
    )
    new = insert.excluded
    same_score = sa.and_(*(_col[name] == new[name] for name in _IDENTITY))
    differs = sa.or_(*(_col[name].is_distinct_from(new[name]) for name in (*_VALUE, "comment")))
    changed = (*_VALUE, *_ERASED, "key_id", "received_at", "minute", "awaiting_sampling")
    await conn.execute(
        insert.on_conflict_do_update(
            index_elements=["project_id", "score_id"],
            set_={name: new[name] for name in changed},
            where=same_score & differs,
        )
    )


async def delete(conn: Connection, score: OutsideScore) -> None:
    """Deletes a score, and has the rules look at the one that takes its place."""
    await conn.execute(
        outside_scores.delete().filter_by(project_id=score.project_id, score_id=score.score_id)
    )
    rest = outside_scores.update().filter_by(**{name: getattr(score, name) for name in _IDENTITY})
    await conn.execute(rest.values(awaiting_sampling=True))


async def recent_values(conn: Connection, project_id: str, name: str) -> list[bool | float | str]:
    """A sample that shows what kind of value the scores of this name have."""
    return [each.score.value for each in await newest(conn, project_id, ScoreFilter(name=name), limit=100)]


async def newest(
    conn: Connection,
    project_id: str,
    filters: ScoreFilter,
    before: int | None = None,
    limit: int = 1,
    among: sa.Select[int] | None = None,
) -> list[StoredScore]:
    """`among` selects the only serials to consider."""
    given = {name: value for name, value in vars(filters).items() if value is not None}
    if key := given.pop("session_key", None):
        given |= {"subject_kind": SubjectKind.SESSION, "subject_ref": key}
    query = sa.select(outside_scores, IS_CURRENT.label("is_current")).filter_by(
        project_id=project_id, **given
    )
    if among is not None:
        query = query.where(_col.serial.in_(among))
    if before is not None:
        query = query.where(_col.serial < before)
    # Adding zero keeps SQLite off a walk of the whole project by serial, where a filter has an index.
    order = _col.serial + 0 if given.keys() - {"name"} else _col.serial
    return [_stored(row) for row in await conn.execute(query.order_by(order.desc()).limit(limit))]


async def current_of(
    conn: Connection, project_id: str, kind: SubjectKind, refs: Collection[str]
) -> list[StoredScore]:
    """Returns the subjects' newest score of each name."""
    query = sa.select(outside_scores, sa.true().label("is_current")).where(
        _col.project_id == project_id, _col.subject_kind == kind, _col.subject_ref.in_(refs), IS_CURRENT
    )
    return [_stored(row) for row in await conn.execute(query.order_by(_col.name))]


async def recent_names(conn: Connection, project_id: str) -> list[str]:
    recent = sa.select(_col.name).filter_by(project_id=project_id).order_by(_col.serial.desc()).limit(_RECENT)
    return sorted(await conn.scalars(sa.select(recent.subquery().c.name).distinct()))


async def any_of_run(conn: Connection, project_id: str, run_id: str) -> bool:
    return bool(await newest(conn, project_id, ScoreFilter(run_id)))


async def erase_comments(
    conn: Connection, project_id: str, run_ids: Collection[str], session_keys: Collection[str]
) -> int:
    """Erases the comments on runs, their steps and these sessions. The values stay, as scores do."""
    erase = outside_scores.update().where(_col.project_id == project_id, HAS_COMMENT).values(_ERASED)
    about = derived_from(conn, outside_scores, run_ids, session_keys)
    return sum([(await conn.execute(erase.where(each))).rowcount for each in about])


async def has_comments_before(conn: Connection, cutoff: datetime, only: str | None) -> bool:
    return await conn.scalar(_commented_before(cutoff, 1, only)) is not None


async def erase_comments_before(conn: Connection, cutoff: datetime, limit: int, only: str | None) -> None:
    old = _col.serial.in_(_commented_before(cutoff, limit, only))
    await conn.execute(outside_scores.update().where(old).values(_ERASED))


async def any_awaiting_sampling(conn: Connection, *conditions: sa.ColumnElement[bool]) -> bool:
    return (
        await conn.scalar(sa.select(_col.serial).where(AWAITING_SAMPLING, *conditions).limit(1)) is not None
    )


def about_run(
    conn: Connection, project_id: str, run_id: str, session_key: str | None
) -> list[sa.ColumnElement[bool]]:
    about = derived_from(conn, outside_scores, [run_id], [session_key] if session_key else [])
    return [_col.project_id == project_id, sa.or_(*about)]


async def take_awaiting_sampling(conn: Connection, limit: int) -> tuple[int, list[Row]]:
    """Dequeues new scores. Returns how many, and (project_id, name, received_at, run key) for their runs."""
    page = sa.select(_col.serial).where(AWAITING_SAMPLING).order_by(_col.serial).limit(limit)
    serials = (await conn.scalars(page.with_for_update(key_share=True, skip_locked=True))).all()
    await conn.execute(
        outside_scores.update().where(_col.serial.in_(serials)).values(awaiting_sampling=False)
    )
    taken = sa.select(*_col["project_id", "name", "received_at"], runs.c.id).where(
        _col.serial.in_(serials), runs.c.project_id == _col.project_id
    )
    of_session = taken.where(_col.run_id.is_(None), runs.c.session_key == _col.subject_ref)
    return len(serials), list(
        await conn.execute(taken.where(runs.c.run_id == _col.run_id).union_all(of_session))
    )


def _commented_before(cutoff: datetime, limit: int, only: str | None) -> sa.Select[int]:
    query = sa.select(_col.serial).where(HAS_COMMENT, _col.received_at < cutoff).limit(limit)
    return query.filter_by(project_id=only) if only else query


def _stored(row: Row) -> StoredScore:
    value = {ValueType.BOOLEAN: bool(row.number), ValueType.NUMBER: row.number, ValueType.WORD: row.word}
    score = OutsideScore(**{name: getattr(row, name) for name in _OWN_FIELDS}, value=value[row.value_type])
    return StoredScore(score, row.serial, bool(row.is_current))
