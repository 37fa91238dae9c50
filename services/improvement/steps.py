"""A worker's steps to improve a judge: ask for a draft, count the try, and test on the held-out part."""

from collections.abc import Sequence
from dataclasses import replace

from engine.calibration.memory import MAX_EXAMPLES, snapshot_digest
from engine.evaluations.subjects import SubjectName
from engine.evaluators.versions import Definition, Version
from engine.improvement.decision import HeldOutSubject, NoVerdict, compare, verdict_of
from engine.improvement.quotes import quoted_subjects
from engine.improvement.record import DraftFacts, Improvement, drafted
from engine.improvement.reply import MAX_NEW_EXAMPLES, DraftReply
from engine.jobs.job import JobStopped
from engine.judge.entries import EvidenceEntry
from services.improvement import cases, plan
from services.jobs.running import RunningJob
from services.problems import Problem
from store.calibration import memory
from store.improvement import drafted_from, parts
from store.jobs import jobs

_NO_CHANGE = "The model proposed no change, so there was nothing to test."


async def improve(running: RunningJob) -> None:
    ctx, job = running.ctx, running.job
    version = await ctx.versions.get(job.project_id, job.evaluator_id, job.version)
    data = job.data_as(Improvement)

    async def gather() -> Sequence[EvidenceEntry]:
        found = await cases.read(ctx, version, data.cases)
        return await cases.input_for(ctx, version, job.draft(job.task), found)

    reply = await running.ask(DraftReply, gather)
    if data.this_try is None:
        data = await _begin_test(running, version, reply)
    assert data.draft and data.this_try
    unjudged = [each.subject for each in data.questions if each.verdict is None]
    old, stopped = await _verdicts(running, version.definition, unjudged)
    new: dict[SubjectName, bool | NoVerdict] = {}
    if not stopped:
        draft = drafted(version.definition, reply.instructions, data.draft.memory)
        new, stopped = await _verdicts(running, draft, [each.subject for each in data.questions])
    tested = [
        HeldOutSubject(
            each.subject.ref,
            each.label,
            old.get(each.subject, NoVerdict.MISSING) if each.verdict is None else each.verdict,
            new.get(each.subject, NoVerdict.MISSING),
        )
        for each in data.questions
    ]
    await running.save(data.model_copy(update={"comparison": compare(tested, data.this_try)}))
    if stopped:
        raise JobStopped(stopped)


async def _begin_test(running: RunningJob, version: Version, reply: DraftReply) -> Improvement:
    """Stores the draft's examples, picks the test and counts the try, all in one transaction."""
    ctx, judge, data = running.ctx, version.judge, running.job.data_as(Improvement)
    shown = await cases.read(ctx, version, data.cases)
    examples = {case.number: case.example for case in shown}
    new = [examples[number] for number in dict.fromkeys(reply.examples) if number in examples]
    new = new[:MAX_NEW_EXAMPLES]
    rubric = "\n".join((judge.instructions, *(each.description for each in judge.criteria)))
    quotes = quoted_subjects(reply.instructions, rubric, {c.example.subject_ref: c.text for c in shown})
    async with ctx.db.read() as conn:
        planned = await plan.read(conn, version, data.test_on_imported)
    copies = await cases.copies_among(ctx, version, shown, planned.questions)
    async with ctx.db.write() as conn:
        # Another job may have made a try since this one started. The plan locks runs, so it precedes the job.
        planned = await plan.store(conn, version, data.test_on_imported)
        # The copies wear out with the rest. They are the version's mistakes, so alone they are no fair test.
        used, planned = [each.subject for each in planned.questions], planned.without(copies)
        await running.lock(conn)
        if (data := running.job.data_as(Improvement)).this_try:
            return data
        kept = [old for old in planned.kept_examples if old.subject not in {each.subject for each in new}]
        kept = kept[max(len(kept) + len(new) - MAX_EXAMPLES, 0) :]
        snapshot = snapshot_digest([each.example_id for each in (*kept, *new)]) if kept or new else None
        draft = running.job.draft(drafted(version.definition, reply.instructions, snapshot))
        if (reply.instructions, snapshot) == (judge.instructions.strip(), judge.memory):
            raise JobStopped(_NO_CHANGE)
        try:
            plan.require_test(planned)
        except Problem as refusal:
            raise JobStopped(refusal.detail) from None
        if snapshot:
            await memory.put(conn, version.project_id, version.evaluator_id, kept, new, is_draft=True)
        await drafted_from.add(conn, running.job.job_id, version, draft)
        await parts.add_try(conn, version, running.job.job_id, planned.this_try, used)
        data.this_try, data.questions, data.labels = planned.this_try, planned.questions, planned.counts
        data.draft = DraftFacts(
            digest=draft.digest,
            memory=snapshot,
            new_examples=len(new),
            kept_examples=len(kept),
            dropped_examples=planned.dropped_examples,
            quotes=quotes,
        )
        await jobs.save(conn, replace(running.job, data=data.model_dump_json()))
    return data


async def _verdicts(
    running: RunningJob, definition: Definition, names: Sequence[SubjectName]
) -> tuple[dict[SubjectName, bool | NoVerdict], str | None]:
    """Returns the definition's verdicts, and the reason if some subjects were given up."""
    found: dict[SubjectName, bool | NoVerdict] = {}
    for kind in sorted({name.kind for name in names}):
        tried = await running.try_draft(definition, kind, [name.ref for name in names if name.kind is kind])
        found |= {each.subject: verdict_of(each.outcome) for each in tried.evaluations.values()}
        if tried.stopped:
            return found, tried.stopped
    return found, None
