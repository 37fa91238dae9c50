"""Queries for judges' memories: the labelled examples that each evaluator's prompt can include."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from engine.calibration.memory import Example, snapshot_digest
from engine.evaluations.evaluation import Evaluation
from engine.evaluators.drafts import owner_of
from engine.evaluators.versions import Version
from store.calibration.labels import derived_from
from store.database import Connection, now, take_lock
from store.evaluations import evaluations
from store.evaluators import evaluators
from store.tables import evaluations as tables
from store.tables.calibration import memory_examples, memory_snapshots

_EXAMPLE = [memory_examples.c[name] for name in Example.__dataclass_fields__]


@dataclass(frozen=True)
class Snapshot:
    digest: str
    examples: tuple[Example, ...]


async def snapshot(
    conn: Connection, project_id: str, evaluator_id: str, digest: str | None = None
) -> Snapshot | None:
    """Returns the snapshot with this digest, or with no digest the current one."""
    key, c = {"project_id": project_id, "evaluator_id": evaluator_id}, memory_snapshots.c
    query = sa.select(c.digest, c.example_ids).filter_by(**key).order_by(c.serial.desc()).limit(1)
    row = (await conn.execute(query.where(c.digest == digest if digest else ~c.is_draft))).first()
    if row is None:
        return None
    members = sa.select(*_EXAMPLE).filter_by(**key).where(memory_examples.c.example_id.in_(row.example_ids))
    found = {each.example_id: Example(*each) for each in await conn.execute(members)}
    return Snapshot(row.digest, tuple(found[example_id] for example_id in row.example_ids))


async def pinned_by(conn: Connection, version: Version) -> tuple[Example, ...]:
    if not (version.config.uses_model and version.judge.memory):
        return ()
    pinned = await snapshot(conn, version.project_id, owner_of(version.evaluator_id), version.judge.memory)
    assert pinned is not None
    return pinned.examples


async def lock(conn: Connection, project_id: str, evaluator_id: str) -> tuple[Example, ...]:
    """Locks the memory until the transaction ends, and returns its examples."""
    await take_lock(conn, f"memory {project_id} {evaluator_id}")
    current = await snapshot(conn, project_id, evaluator_id)
    return current.examples if current else ()


async def put(
    conn: Connection,
    project_id: str,
    evaluator_id: str,
    kept: Sequence[Example],
    new: Sequence[Example],
    is_draft: bool = False,
) -> None:
    """Stores a snapshot, which becomes the current one unless it is a draft's. Earlier ones stay."""
    key = {"project_id": project_id, "evaluator_id": evaluator_id}
    for example in new:
        values = {name: getattr(example, name) for name in Example.__dataclass_fields__}
        await conn.execute(memory_examples.insert(), {**key, **values, "run_id": example.subject.run_id})
    ids = tuple(example.example_id for example in (*kept, *new))
    values = {"digest": snapshot_digest(ids), "example_ids": ids, "is_draft": is_draft, "created_at": now()}
    await conn.execute(memory_snapshots.insert(), key | values)


async def erase(
    conn: Connection, project_id: str, run_ids: Collection[str], session_keys: Collection[str]
) -> set[str]:
    """Erases the content of the examples made from these runs or sessions, and returns their ids."""
    c, about = memory_examples.c, sa.or_(*derived_from(conn, memory_examples, run_ids, session_keys))
    update = memory_examples.update().where(c.project_id == project_id, about, c.pieces.is_not(None))
    return set(await conn.scalars(update.values(pieces=None, note=None).returning(c.example_id)))


async def lock_judges_shown(conn: Connection, project_id: str, example_ids: set[str]) -> list[Evaluation]:
    """Locks and returns the unfinished evaluations whose prompt may hold one of these examples."""
    if not example_ids:
        return []
    c, found = tables.evaluations.c, []
    unfinished = (c.project_id == project_id, tables.IS_UNFINISHED)
    names = await conn.execute(sa.select(c.evaluator_id, c.version).where(*unfinished).distinct())
    for name, number in sorted(map(tuple, names)):
        version = await evaluators.find_version(conn, project_id, name, number)
        if version and any(each.example_id in example_ids for each in await pinned_by(conn, version)):
            query = sa.select(*evaluations.COLUMNS).filter_by(evaluator_id=name, version=number)
            locking = query.where(*unfinished).order_by(c.evaluation_id).with_for_update(key_share=True)
            found += [Evaluation(*row) for row in await conn.execute(locking)]
    return found
