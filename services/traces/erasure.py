"""Erasing a run's content and everything that derives from it. Scores, labels and facts stay.

Any feature that stores text derived from a run's content must erase it in `_erase_derived`.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from pydantic import BaseModel

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Cancelled, Scored, State
from engine.jobs.job import ERASED, Job, JobState
from engine.traces.limits import MIB
from engine.traces.reader import RunReader
from services.evaluations.cancel import request_cancel
from services.evaluations.finish import close_conversation
from services.jobs.jobs import end_locked
from store.calibration import labels, memory
from store.chunks import chunks
from store.database import Connection, Database, Row
from store.erasure import run_users
from store.evaluations import approvals, conversations, evaluations
from store.evaluators import evaluators
from store.experiments import run_answers
from store.jobs import jobs, texts
from store.scores import outside
from store.search import index
from store.traces import derivation, erasure, former_sessions, runs, spans
from store.traces.remains import Remains

Recorder = Callable[[Connection, Counter[str]], Awaitable[None]]
"""Is called in an erasure's own transaction, with the counts of what that removed."""

BYTES_AT_ONCE = 32 * MIB
"""The most bytes of records to give `erase_runs`, unless one run has more."""
_EVALUATIONS_AT_ONCE = 1000


class Erasure(BaseModel):
    """The counts are of what this request erased or stopped, so a repeat of it gives zeros."""

    run_id: str
    explanations: int
    approvals: int
    evaluations_stopped: int
    notes: int
    examples: int
    comments: int = 0
    jobs: int = 0

    @classmethod
    def of(cls, run_id: str, removed: Counter[str]) -> "Erasure":
        return Erasure(
            run_id=run_id, **{name: removed[name] for name in cls.model_fields.keys() - {"run_id"}}
        )


@dataclass
class _Found:
    """What an erasure's transactions have come upon so far."""

    example_ids: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    """The traces of judges' calls. They are runs, so they need an erasure of their own."""
    ended: list[Evaluation] = field(default_factory=list)
    """The evaluations that had ended, and so need no second erasing unless they are executed again."""


async def erase_run(
    db: Database,
    reader: RunReader,
    project_id: str,
    run_id: str,
    with_spans: bool = False,
    record: Recorder | None = None,
) -> Erasure | None:
    """Erases a run's content, or with `with_spans` the whole run. Returns None if there is no such run."""
    removed = await erase_runs(db, reader, project_id, [run_id], with_spans, record)
    return None if removed is None else Erasure.of(run_id, removed)


async def erase_runs(
    db: Database,
    reader: RunReader,
    project_id: str,
    run_ids: Collection[str],
    with_spans: bool = False,
    record: Recorder | None = None,
    before: datetime | None = None,
) -> Counter[str] | None:
    """Erases a thousand runs at most, in two transactions. Returns what went, or None if none exists.

    With `before`, as for retention, it spares a run that has had a span since then.
    """
    remains = await _prepare(db, reader, project_id, run_ids, with_spans, before)

    async def erase() -> Counter[str] | None:
        found = _Found()
        async with db.write() as conn:
            if before is None:
                await _hold_places(conn, project_id, run_ids)
            if not (locked := await erasure.find_runs(conn, project_id, run_ids, before, lock=True)):
                return None
            removed = await _erase_derived(conn, project_id, locked, found)
            removed["judge_calls"] = len(found.calls)
            removed["runs"] = sum(not run.content_erased for run in locked)
            copied = await run_users.with_copies(conn, project_id, locked)
            await remains.read(conn, (), copied)
            await run_users.keep_for_copies(conn, project_id, copied, remains.user_ids)
            await (erasure.delete_runs if with_spans else remains.erase_content)(conn, list(locked))
            if record:
                await record(conn, removed)
        # An evaluation that began during that transaction escaped it, and could still read the content.
        async with db.write() as conn:
            removed += await _erase_derived(conn, project_id, locked, found)
            sessions = set[str]().union(*locked.values())
            await run_users.prune(conn, project_id, [run.run_id for run in locked], sessions)
        await _erase_calls(db, reader, project_id, found.calls)
        return removed

    erasing = asyncio.create_task(erase())
    try:
        return await asyncio.shield(erasing)
    except asyncio.CancelledError:
        # The tick cancels what outlasts it, and retention never comes back to a run after the first commit.
        await erasing
        raise


async def erase_evaluations(conn: Connection, locked: Sequence[Evaluation]) -> Counter[str]:
    """Stops the unfinished ones, and erases the explanations of the others and all approvals' arguments."""
    removed = Counter[str]()
    for evaluation in locked:
        removed["evaluations_stopped"] += await _stop_judge(conn, evaluation)
    for start in range(0, len(locked), _EVALUATIONS_AT_ONCE):
        some = locked[start : start + _EVALUATIONS_AT_ONCE]
        explained = [(each, scored.without_text()) for each in some if (scored := _explained(each))]
        await evaluations.set_outcomes(conn, explained)
        removed["explanations"] += len(explained)
        await index.erase_explanations(conn, [evaluation.serial for evaluation in some])
        removed["approvals"] += await approvals.erase(conn, [each.evaluation_id for each in some])
    return removed


async def _prepare(
    db: Database,
    reader: RunReader,
    project_id: str,
    run_ids: Collection[str],
    with_spans: bool,
    before: datetime | None,
) -> Remains:
    """Does the work that reads spans, outside any transaction."""
    remains = Remains(reader)
    async with db.read() as conn:
        found = await erasure.find_runs(conn, project_id, run_ids, before)
        unchecked = await former_sessions.to_recheck_among(conn, [run.id for run in found])
        await remains.read(
            conn, () if with_spans else found, await run_users.with_copies(conn, project_id, found)
        )
    for run in found:
        if run.id in unchecked:
            await derivation.recover_former_sessions(db, reader, project_id, run.run_id)
    return remains


async def _hold_places(conn: Connection, project_id: str, run_ids: Collection[str]) -> None:
    """A run that an answer or a score names may be yet to come. An empty row keeps the erasure for it."""
    named = set(await run_answers.answering(conn, project_id, run_ids))
    if named := named | {each for each in run_ids if await outside.any_of_run(conn, project_id, each)}:
        await spans.lock_runs(conn, project_id, named, spans.Settling().from_now())


async def _erase_calls(db: Database, reader: RunReader, project_id: str, calls: Collection[str]) -> None:
    for some in chunks(calls):
        async with db.read() as conn:
            sizes = await runs.record_sizes(conn, project_id, some)
        for group in spans.group_by_size(sizes.values(), BYTES_AT_ONCE):
            await erase_runs(db, reader, project_id, [run.run_id for run in group])


async def _erase_derived(
    conn: Connection, project_id: str, locked: Mapping[Row, set[str]], found: _Found
) -> Counter[str]:
    """Erases what derives from the runs and their sessions, and adds to `found`."""
    removed = Counter[str]()
    run_ids, session_keys = [run.run_id for run in locked], sorted(set[str]().union(*locked.values()))
    for job in await jobs.lock_derived_from(conn, project_id, run_ids, session_keys):
        found.calls |= await erasure.judge_calls(conn, project_id, await _erase_job(conn, job, removed))
    answering = await run_answers.answering(conn, project_id, run_ids)
    about_runs = await erasure.lock_evaluations(
        conn, project_id, run_ids, session_keys, answering, found.ended
    )
    removed += await erase_evaluations(conn, about_runs)
    found.calls |= await erasure.judge_calls(conn, project_id, [*about_runs, *found.ended])
    found.ended += [each for each in about_runs if not each.unfinished]
    await index.erase_runs(conn, [run.id for run in locked])
    removed["notes"] = await labels.erase_notes(conn, project_id, run_ids, session_keys)
    removed["comments"] = await outside.erase_comments(conn, project_id, run_ids, session_keys)
    found.example_ids |= (examples := await memory.erase(conn, project_id, run_ids, session_keys))
    removed["examples"] = len(examples)
    for evaluation in await memory.lock_judges_shown(conn, project_id, found.example_ids):
        removed["evaluations_stopped"] += await _stop_judge(conn, evaluation)
    for run_id in answering:
        await run_answers.erase_outputs(conn, project_id, run_id)
    return removed


async def _erase_job(conn: Connection, locked: Job, removed: Counter[str]) -> Sequence[Evaluation]:
    """Stops a job, and erases its model's input and all that came of the reply. Returns its evaluations."""
    its_own = await jobs.lock_evaluations(conn, locked)
    for evaluation in its_own:
        removed["evaluations_stopped"] += await _stop_judge(conn, evaluation)
        if isinstance(scored := evaluation.outcome, Scored):
            await evaluations.update(conn, evaluation, outcome=replace(scored.without_text(), choices=()))
    removed["approvals"] += await approvals.erase(conn, [evaluation.evaluation_id for evaluation in its_own])
    await texts.erase(conn, locked)
    await jobs.save(conn, replace(await end_locked(conn, locked, JobState.STOPPED, ERASED), erased=True))
    removed["jobs"] += 1
    return its_own


def _explained(evaluation: Evaluation) -> Scored | None:
    """Its outcome, if a judge or a function explained it. Any other explanation shows only arithmetic."""
    scored, saw_content = evaluation.outcome, evaluation.provenance and evaluation.provenance.policy
    if evaluation.origin is Origin.SIMULATION:  # What it wrote is a turn, and goes with the others.
        return None
    return scored if saw_content and isinstance(scored, Scored) and scored.explanation is not None else None


async def _stop_judge(conn: Connection, locked: Evaluation) -> bool:
    """Cancels an unfinished judge or function, and deletes any conversation now, in case no worker runs.

    The provenance that this leaves on the row makes `finish` record it as unmeasured, even if the
    verdict is already on its way.
    """
    if not locked.unfinished or locked.provenance or locked.state is State.SCHEDULED:
        return False
    version = await evaluators.find_version(conn, locked.project_id, locked.evaluator_id, locked.version)
    if version is None or not version.config.calls_out:
        return False
    uses_model = version.config.uses_model
    stored = await conversations.get(conn, locked.workflow_id, version.judge) if uses_model else None
    result = await close_conversation(conn, locked, version, stored, Cancelled())
    await evaluations.update(conn, locked, provenance=result.provenance)
    await request_cancel(conn, evaluations.with_id(locked.evaluation_id))
    return True
