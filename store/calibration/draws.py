"""Queries for a version's review queue. A *draw* is a subject picked at random for a reviewer to label."""

import uuid
from collections.abc import Sequence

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


async def list_open(conn: Connection, shuffle: Shuffle, limit: int) -> list[Draw]:
    """Returns the draws that are neither skipped nor labelled in any queue of the metric, oldest first."""
    twin = review_draws.alias("twin")
    labelled = sa.exists().where(
        in_queues(shuffle.queues, twin),
        twin.c.subject_ref == _draw.subject_ref,
        twin.c.subject_kind == _draw.subject_kind,
        twin.c.label_id.is_not(None),
    )
    key = _version_key(shuffle.population.version)
    query = sa.select(*_COLUMNS).filter_by(**key, label_id=None, skipped=False).where(~labelled)
    return [Draw(*row) for row in await conn.execute(query.order_by(_draw.serial).limit(limit))]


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


async def is_labelled(conn: Connection, queues: Sequence[ReviewQueue], subject: SubjectName) -> bool:
    """Whether one of these queues has a label for the subject."""
    query = sa.select(_draw.label_id).filter_by(subject_kind=subject.kind, subject_ref=subject.ref)
    query = query.where(in_queues(queues), _draw.label_id.is_not(None))
    return await conn.scalar(query.limit(1)) is not None


async def add(conn: Connection, chosen: list[Draw]) -> None:
    """Stores draws. Reviewers who draw at once pick the same subjects, and the first write wins."""
    rows = [{column.name: getattr(draw, column.name) for column in _COLUMNS} for draw in chosen]
    await conn.execute(upsert(conn, review_draws).on_conflict_do_nothing(), rows)


async def get(conn: Connection, project_id: str, draw_id: str) -> Draw | None:
    query = sa.select(*_COLUMNS).filter_by(project_id=project_id, draw_id=draw_id)
    row = (await conn.execute(query)).first()
    return Draw(*row) if row else None


async def close(conn: Connection, draw: Draw, label_id: str | None) -> bool:
    """Records a draw's label, or with None that it was skipped. Returns False if it already has a label."""
    update = review_draws.update().filter_by(draw_id=draw.draw_id, label_id=None)
    return bool((await conn.execute(update.values(label_id=label_id, skipped=label_id is None))).rowcount)


async def progress(conn: Connection, version: Version) -> tuple[int, int]:
    """Returns how many draws are labelled, and how many skipped."""
    counts = sa.select(sa.func.count(_draw.label_id), sa.func.count().filter(_draw.skipped))
    labelled, skipped = (
        await conn.execute(counts.select_from(review_draws).filter_by(**_version_key(version)))
    ).one()
    return labelled, skipped


def _version_key(version: Version) -> dict[str, object]:
    return {name: getattr(version, name) for name in ("project_id", "evaluator_id", "version")}
