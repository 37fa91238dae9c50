"""Stores and erases a job's content: its model's input and reply, and the drafts made from the reply."""

import sqlalchemy as sa

from engine.jobs.job import Job
from engine.judge.entries import EvidenceEntry
from store.database import Connection, upsert
from store.jobs.jobs import own_drafts, own_evaluations
from store.tables.evaluations import evaluations, evaluator_versions, result_parts
from store.tables.jobs import job_texts

_col = job_texts.c


async def exist(conn: Connection, job_id: str) -> bool:
    return bool(await conn.scalar(sa.select(sa.exists().where(_col.job_id == job_id))))


async def put_input(conn: Connection, locked: Job, entries: tuple[EvidenceEntry, ...]) -> bool:
    """Returns False if the job has had an input already, which then stands."""
    insert = upsert(conn, job_texts).values(job_id=locked.job_id, input=entries)
    return await conn.scalar(insert.on_conflict_do_nothing().returning(sa.true())) is not None


async def input_of(conn: Connection, job_id: str) -> tuple[EvidenceEntry, ...] | None:
    found: tuple[EvidenceEntry, ...] | None = await conn.scalar(
        sa.select(_col.input).filter_by(job_id=job_id)
    )
    return found


async def put_reply(conn: Connection, job_id: str, reply: str) -> None:
    await conn.execute(job_texts.update().where(_col.job_id == job_id).values(input=None, reply=reply))


async def reply_of(conn: Connection, job_id: str) -> str | None:
    found: str | None = await conn.scalar(sa.select(_col.reply).filter_by(job_id=job_id))
    return found


async def delete_input(conn: Connection, job_id: str) -> None:
    await conn.execute(job_texts.update().where(_col.job_id == job_id).values(input=None))


async def erase(conn: Connection, locked: Job) -> None:
    """Evaluations refer to the drafts, so each stays, with the task's definition in place of its own."""
    await conn.execute(job_texts.delete().where(_col.job_id == locked.job_id))
    await conn.execute(evaluator_versions.update().where(own_drafts(locked)).values(definition=locked.task))
    results = sa.select(evaluations.c.serial).where(own_evaluations(locked))
    await conn.execute(result_parts.delete().where(result_parts.c.evaluation.in_(results)))
