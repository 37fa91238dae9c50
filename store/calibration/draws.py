"""Queries for a version's review queue. A *draw* is a subject picked at random for a reviewer to label."""

import uuid
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from engine.calibration.labels import Draw
from engine.evaluations.subjects import SubjectName
from engine.evaluators.versions import Version
from store.calibration.order import ReviewQueue, Shuffle, in_queues
from store.database import Connection, now, upsert
from store.tables.calibration import review_draws
from store.tables.evaluations import evaluations

_draw, _evaluation = review_draws.c, evaluations.c
_COLUMNS = [_draw[name] for name in Draw.__dataclass_fields__]


async def hold(conn: Connection, shuffle: Shuffle, holder: str, limit: int, until: datetime) -> list[Draw]:
    """Gives a reviewer the oldest open draws that nobody else holds. Take the metric's review lock first."""
    query = sa.select(*_COLUMNS).where(*_open(shuffle), ~_held_by_another(holder))
    # A reviewer keeps what they hold, even if an older draw has been let go since.
    own_first = sa.case((_draw.held_by == holder, 0), else_=1)
    found = [Draw(*row) for row in await conn.execute(query.order_by(own_first, _draw.serial).limit(limit))]
    update = review_draws.update().where(_draw.draw_id.in_([draw.draw_id for draw in found]))
    await conn.execute(update.values(held_by=holder, held_until=until))
    return found


async def count_open(conn: Connection, shuffle: Shuffle, holder: str) -> tuple[int, int]:
    """Returns how many open draws this reviewer can have, and how many others hold."""
    counts = sa.select(sa.func.count(), sa.func.count().filter(_held_by_another(holder)))
    total, theirs = (await conn.execute(counts.select_from(review_draws).where(*_open(shuffle)))).one()
    return total - theirs, theirs


def _open(shuffle: Shuffle) -> list[sa.ColumnElement[bool]]:
    """The conditions for the version's draws that are neither skipped nor labelled in any queue."""
    twin = review_draws.alias("twin")
    labelled = sa.exists().where(
        in_queues(shuffle.queues, twin),
        twin.c.subject_ref == _draw.subject_ref,
        twin.c.subject_kind == _draw.subject_kind,
        twin.c.label_id.is_not(None),
    )
    own = (_draw[name] == value for name, value in _version_key(shuffle.population.version).items())
    return [*own, _draw.label_id.is_(None), ~_draw.skipped, ~labelled]


def _held_by_another(holder: str) -> sa.ColumnElement[bool]:
    return _draw.held_by.is_not(None) & (_draw.held_by != holder) & (_draw.held_until > now())


async def choose(conn: Connection, shuffle: Shuffle, count: int) -> list[Draw]:
    """Picks the next subjects to review, from the front of the metric's fixed shuffle.

    Unlike a fresh shuffle each time, that makes the sample catch up with subjects scored since the last draw.
    """
    query = sa.select(_evaluation.subject_kind, _evaluation.subject_ref).where(*shuffle.undrawn)
    version, at = shuffle.population.version, now()
    return [
        Draw(uuid.uuid4().hex, version.project_id, version.evaluator_id, version.version, kind, ref, at)
        for kind, ref in await conn.execute(query.order_by(shuffle.key).limit(count))
    ]


async def label_of(conn: Connection, queues: Sequence[ReviewQueue], subject: SubjectName) -> str | None:
    """The id of the label that one of these queues has for the subject, if any has one."""
    query = sa.select(_draw.label_id).filter_by(subject_kind=subject.kind, subject_ref=subject.ref)
    query = query.where(in_queues(queues), _draw.label_id.is_not(None))
    label_id: str | None = await conn.scalar(query.limit(1))
    return label_id


async def add(conn: Connection, chosen: list[Draw]) -> None:
    """Stores draws. Reviewers who draw at once pick the same subjects, and the first write wins."""
    rows = [{column.name: getattr(draw, column.name) for column in _COLUMNS} for draw in chosen]
    await conn.execute(upsert(conn, review_draws).on_conflict_do_nothing(), rows)


async def get(conn: Connection, project_id: str, draw_id: str) -> Draw | None:
    query = sa.select(*_COLUMNS).filter_by(project_id=project_id, draw_id=draw_id)
    row = (await conn.execute(query)).first()
    return Draw(*row) if row else None


async def close(conn: Connection, draw: Draw, label_id: str | None) -> None:
    """Records a draw's label, or with None that it was skipped. Take the metric's review lock first."""
    update = review_draws.update().filter_by(draw_id=draw.draw_id)
    await conn.execute(update.values(label_id=label_id, skipped=label_id is None))


async def set_note(conn: Connection, draw: Draw, note: str) -> None:
    await conn.execute(review_draws.update().filter_by(draw_id=draw.draw_id).values(note=note))


async def answered(
    conn: Connection, version: Version, skipped: bool, before: int | None, limit: int
) -> list[tuple[int, Draw]]:
    """Returns the skipped draws or the labelled ones, newest first, each with its serial."""
    query = sa.select(_draw.serial, *_COLUMNS).filter_by(**_version_key(version))
    query = query.where(_draw.skipped if skipped else _draw.label_id.is_not(None))
    if before is not None:
        query = query.where(_draw.serial < before)
    rows = await conn.execute(query.order_by(_draw.serial.desc()).limit(limit))
    return [(row[0], Draw(*row[1:])) for row in rows]


async def progress(conn: Connection, version: Version) -> tuple[int, int]:
    """Returns how many draws are labelled, and how many skipped."""
    counts = sa.select(sa.func.count(_draw.label_id), sa.func.count().filter(_draw.skipped))
    labelled, skipped = (
        await conn.execute(counts.select_from(review_draws).filter_by(**_version_key(version)))
    ).one()
    return labelled, skipped


def _version_key(version: Version) -> dict[str, object]:
    return {name: getattr(version, name) for name in ("project_id", "evaluator_id", "version")}
