"""Reading the subject: to score it at once, or to freeze it for a judge."""

import asyncio

from activities.contracts.evaluation import Progress, Work
from activities.recording import record
from activities.working import Job, working
from engine.evaluations.evaluation import Finding
from engine.evaluations.outcomes import ErrorType, Failed, Halt
from engine.evaluations.provenance import Provenance
from engine.evaluators.judge import ResolvedJudge
from store import conversations, subjects
from store.database import now
from store.subjects import Reading

MAX_SETTLE_WAITS = 20
"""A subject that never stops growing is then read as it is, and its result will show as stale."""


@working
async def load_and_score(job: Job, work: Work) -> Progress:
    reading = await _read(job, with_content=False)
    if pause := _seconds_to_settle(reading, work):
        return Progress(pause_seconds=pause)
    config = job.version.config
    assert not isinstance(config, ResolvedJudge)
    provenance = Provenance(job.version.digest, reading.subject.digest, job.workflow_id)
    finding = Finding(config.score(reading.subject), provenance, reading.revision)
    return Progress(recorded=await record(job, finding, reading.subject.span_id))


@working
async def load_subject(job: Job, work: Work) -> Progress:
    reading = await _read(job, job.version.judge.reads_content)
    if pause := _seconds_to_settle(reading, work):
        return Progress(pause_seconds=pause)
    digest = await asyncio.to_thread(lambda: reading.subject.digest)
    async with job.res.db.write() as conn:
        await job.lock(conn)
        await conversations.freeze(conn, job.workflow_id, reading.subject, digest, reading.revision)
    return Progress()


async def _read(job: Job, with_content: bool) -> Reading:
    res, evaluation = job.res, job.evaluation
    reading = await subjects.read(res.db, res.reader, evaluation.project_id, evaluation.subject, with_content)
    if reading is None:
        raise Halt(Failed(ErrorType.SUBJECT_NOT_FOUND))
    return reading


def _seconds_to_settle(reading: Reading, work: Work) -> float:
    if reading.settles_at is None or work.turn >= MAX_SETTLE_WAITS:
        return 0
    return max(0, (reading.settles_at - now()).total_seconds())
