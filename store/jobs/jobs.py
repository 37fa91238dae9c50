"""Queries for jobs and their sources. Lock a job before any of its evaluations."""

from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.jobs.job import Job, JobState, JobType
from store.bulk import among
from store.database import Connection, upsert
from store.evaluations.evaluations import COLUMNS, Condition
from store.tables.evaluations import evaluations, evaluator_versions
from store.tables.jobs import job_sources, jobs
from store.tables.tenancy import charges

_col = jobs.c
_SELECT = sa.select(*_col[tuple(Job.__dataclass_fields__)])
_CHANGING = ("data", "state", "reason", "kinds", "erased", "finished_at")


async def create(conn: Connection, job: Job) -> Job:
    values = {name: value for name, value in vars(job).items() if name != "serial"}
    serial = (await conn.execute(jobs.insert().values(values).returning(_col.serial))).scalar_one()
    return replace(job, serial=serial)


async def add_sources(conn: Connection, job: Job, sources: Collection[SubjectName]) -> None:
    """Each source is a run, a step or a session."""
    rows = [
        {"project_id": job.project_id, "job_id": job.job_id, "ref": ref, "is_session": is_session}
        for ref, is_session in sorted({(each.run_id or each.ref, each.run_id is None) for each in sources})
    ]
    if rows:
        await conn.execute(upsert(conn, job_sources).on_conflict_do_nothing(), rows)


async def get(conn: Connection, job_id: str) -> Job | None:
    """Returns a job of any project. A service must check that it is the caller's."""
    row = (await conn.execute(_SELECT.where(_col.job_id == job_id))).first()
    return Job(*row) if row else None


async def lock(conn: Connection, job_id: str) -> Job:
    query = _SELECT.where(_col.job_id == job_id).with_for_update(key_share=True)
    return Job(*(await conn.execute(query)).one())


async def save(conn: Connection, locked: Job) -> Job:
    values = {name: getattr(locked, name) for name in _CHANGING}
    await conn.execute(jobs.update().where(_col.job_id == locked.job_id).values(values))
    return locked


async def newest(
    conn: Connection,
    project_id: str,
    job_type: JobType,
    evaluator_id: str | None,
    before: int | None,
    limit: int | None,
) -> list[Job]:
    query = _SELECT.filter_by(project_id=project_id, job_type=job_type).order_by(_col.serial.desc())
    if evaluator_id is not None:
        query = query.where(_col.evaluator_id == evaluator_id)
    if before is not None:
        query = query.where(_col.serial < before)
    return [Job(*row) for row in await conn.execute(query.limit(limit))]


async def running_ids(conn: Connection) -> list[str]:
    return list(await conn.scalars(sa.select(_col.job_id).where(_col.state == JobState.RUNNING)))


async def lock_derived_from(
    conn: Connection, project_id: str, run_ids: Collection[str], session_keys: Collection[str]
) -> list[Job]:
    """Locks the jobs that still hold text from one of these runs or sessions."""
    source = job_sources.c
    named = sa.select(source.job_id, source.ref, source.is_session).where(
        source.project_id == project_id, among(conn, source.ref, [*run_ids, *session_keys])
    )
    rows = await conn.execute(named)
    job_ids = [row.job_id for row in rows if row.ref in (session_keys if row.is_session else run_ids)]
    if not job_ids:
        return []
    query = _SELECT.where(_col.job_id.in_(job_ids), ~_col.erased).order_by(_col.serial)
    return [Job(*row) for row in await conn.execute(query.with_for_update(key_share=True))]


def own_drafts(job: Job) -> Condition:
    draft = evaluator_versions.c
    # LIKE ignores case on SQLite, but the prefix holds the job's id, which is unique in any case.
    is_own = draft.evaluator_id.startswith(job.draft_prefix, autoescape=True)
    return (draft.project_id == job.project_id) & is_own


def own_evaluations(job: Job) -> Condition:
    """Matches the evaluations of its task and drafts. They are indexed by version, and not by job."""
    drafts = sa.select(evaluator_versions.c.evaluator_id).where(own_drafts(job))
    return (evaluations.c.project_id == job.project_id) & evaluations.c.evaluator_id.in_(drafts)


async def tries_of(conn: Connection, job: Job) -> list[Evaluation]:
    """The evaluations of its drafts, without that of its task."""
    query = sa.select(*COLUMNS).where(own_evaluations(job), evaluations.c.subject_kind != SubjectKind.TURN)
    return [Evaluation(*row) for row in await conn.execute(query)]


async def lock_evaluations(conn: Connection, locked: Job) -> list[Evaluation]:
    query = sa.select(*COLUMNS).where(own_evaluations(locked)).order_by(evaluations.c.evaluation_id)
    return [Evaluation(*row) for row in await conn.execute(query.with_for_update(key_share=True))]


async def cost_nanos(conn: Connection, job: Job) -> int:
    """Sums the charges, since an evaluation's row has only the cost of its latest execution."""
    own = sa.select(evaluations.c.evaluation_id).where(own_evaluations(job))
    total = sa.select(sa.func.sum(charges.c.settled_nanos)).where(charges.c.evaluation_id.in_(own))
    return int(await conn.scalar(total) or 0)
