"""Queries for the two parts of a metric's labels, and for the tries that were made on the held-out one."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from engine.calibration.labels import Chosen
from engine.evaluations.subjects import SubjectName
from engine.evaluators.versions import Version
from engine.improvement.parts import LabelledSubject, Placement, group_of
from engine.improvement.tries import Try
from store.calibration.labels import erased_among
from store.database import Connection, now, take_lock
from store.tables.calibration import labels
from store.tables.improvement import held_out_tries, label_parts
from store.tables.traces import runs

_part, _try = label_parts.c, held_out_tries.c


def metric_key(version: Version) -> dict[str, str]:
    return {"project_id": version.project_id, "metric_name": version.metric_name}


async def lock(conn: Connection, version: Version) -> None:
    """Locks the metric's parts and tries until the transaction ends."""
    await take_lock(conn, f"label parts {version.project_id} {version.metric_name}")


async def labelled(conn: Connection, version: Version, with_imported: bool) -> list[LabelledSubject]:
    """Returns the labelled subjects that the version can judge, oldest first.

    The label to test against is the one from the review queue, even if a later one replaced it. Whoever gave
    that one could see the verdict.
    """
    c = labels.c
    of_run = (runs.c.project_id == c.project_id) & (runs.c.run_id == c.run_id)
    query = (
        sa.select(c.subject_kind, c.subject_ref, runs.c.session_key, c.label_id, c.passed, c.chosen)
        .select_from(labels.outerjoin(runs, of_run))
        .where(c.project_id == version.project_id, c.metric_name == version.metric_name, c.choices.is_(None))
        .order_by(c.serial)
    )
    found: dict[SubjectName, tuple[str | None, str, bool]] = {}
    given: dict[tuple[SubjectName, Chosen], bool] = {}
    for kind, ref, session_key, label_id, passed, chosen in await conn.execute(query):
        if version.config.can_answer(kind):
            name = SubjectName(kind, ref)
            found[name], given[name, chosen] = (session_key, label_id, passed), passed
    erased = await erased_among(conn, version.project_id, found)
    return [
        LabelledSubject(
            name,
            group_of(name, session_key),
            label_id,
            passed,
            given.get((name, Chosen.RANDOM), given.get((name, Chosen.IMPORTED)) if with_imported else None),
            is_imported=(name, Chosen.RANDOM) not in given,
            readable=name not in erased,
        )
        for name, (session_key, label_id, passed) in found.items()
    ]


async def groups_of(
    conn: Connection, project_id: str, names: Collection[SubjectName]
) -> dict[SubjectName, str]:
    query = sa.select(runs.c.run_id, runs.c.session_key).where(
        runs.c.project_id == project_id, runs.c.run_id.in_([name.run_id for name in names if name.run_id])
    )
    sessions = {row.run_id: row.session_key for row in await conn.execute(query)}
    return {name: group_of(name, sessions.get(name.run_id)) for name in names}


async def placed(conn: Connection, version: Version) -> list[Placement]:
    query = sa.select(_part.subject_kind, _part.subject_ref, _part.group_digest, _part.held_out, _part.round)
    rows = await conn.execute(query.filter_by(**metric_key(version)))
    return [Placement(SubjectName(kind, ref), *rest) for kind, ref, *rest in rows]


async def place(conn: Connection, version: Version, new: Sequence[Placement]) -> None:
    rows = [
        {
            **metric_key(version),
            "subject_kind": each.subject.kind,
            "subject_ref": each.subject.ref,
            "run_id": each.subject.run_id,
            "group_digest": each.group,
            "held_out": each.held_out,
        }
        for each in new
    ]
    if rows:
        await conn.execute(label_parts.insert(), rows)


async def last_try(conn: Connection, version: Version) -> Try | None:
    query = sa.select(_try.round, _try.number).filter_by(**metric_key(version))
    row = (await conn.execute(query.order_by(_try.round.desc(), _try.number.desc()).limit(1))).first()
    return Try(*row) if row else None


async def add_try(
    conn: Connection, version: Version, job_id: str, this_try: Try, tested: Collection[SubjectName]
) -> None:
    """Counts a try, and marks the subjects that it tests on as used by its round."""
    values = {"round": this_try.round, "number": this_try.number, "job_id": job_id, "created_at": now()}
    await conn.execute(held_out_tries.insert(), metric_key(version) | values)
    update = label_parts.update().filter_by(**metric_key(version), held_out=True, round=None)
    named = _part.subject_ref.in_([name.ref for name in tested])
    await conn.execute(update.where(named).values(round=this_try.round))
