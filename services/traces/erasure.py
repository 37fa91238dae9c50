"""Erasing a run's content and everything that derives from it. Scores, labels and facts stay.

Any feature that stores text derived from a run's content must erase it in `_erase_derived`.
"""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import Cancelled, Scored, State
from engine.jobs.job import ERASED, Job, JobState
from engine.traces.reader import RunReader
from services.evaluations.cancel import request_cancel
from services.evaluations.finish import close_conversation
from services.jobs.jobs import end_locked
from store.calibration import labels, memory
from store.database import Connection, Database
from store.erasure import run_users
from store.evaluations import approvals, conversations, evaluations
from store.evaluators import evaluators
from store.experiments import run_answers
from store.jobs import jobs, texts
from store.scores import outside
from store.search import index
from store.traces import derivation, erasure, spans

Recorder = Callable[[Connection, Counter[str]], Awaitable[None]]
"""Is called in an erasure's own transaction, with the counts of what that removed."""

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


async def erase_run(
    db: Database,
    reader: RunReader,
    project_id: str,
    run_id: str,
    with_spans: bool = False,
    record: Recorder | None = None,
) -> Erasure | None:
    """Erases a run's content, or with `with_spans` the whole run. Returns None if there is no such run."""
    example_ids, calls = set[str](), set[str]()
    await derivation.recover_former_sessions(db, reader, project_id, run_id)
    async with db.write() as conn:
        if await run_answers.any_of_run(conn, project_id, run_id) or await outside.any_of_run(
            conn, project_id, run_id
        ):
            # Its trace may be yet to come. An empty row then keeps the erasure for its spans.
            await spans.lock_runs(conn, project_id, [run_id], spans.Settling().from_now())
        if (session_keys := await erasure.lock_run(conn, project_id, run_id)) is None:
            return None
        removed = await _erase_derived(conn, project_id, run_id, session_keys, example_ids, calls)
        removed["judge_calls"] = len(calls)
        removed["runs"] = int(not await erasure.erased_among(conn, project_id, [run_id]))
        await run_users.keep_for_copies(conn, reader, project_id, run_id, session_keys)
        if with_spans:
            await erasure.delete_run(conn, project_id, run_id)
        else:
            await spans.erase_content(conn, reader, project_id, run_id)
        if record:
            await record(conn, removed)
    # An evaluation that began while that transaction was open escaped it, and could still read the content.
    async with db.write() as conn:
        removed += await _erase_derived(conn, project_id, run_id, session_keys, example_ids, calls)
        await run_users.prune(conn, project_id, [run_id])
    for call in sorted(calls):
        await erase_run(db, reader, project_id, call)
    return Erasure.of(run_id, removed)


async def erase_evaluations(conn: Connection, locked: Sequence[Evaluation]) -> Counter[str]:
    """Stops the unfinished ones, and erases the explanations of the others and all approvals' arguments."""
    removed = Counter[str]()
    for evaluation in locked:
        removed["evaluations_stopped"] += await _stop_judge(conn, evaluation)
        removed["explanations"] += await _erase_explanation(conn, evaluation)
    for start in range(0, len(locked), _EVALUATIONS_AT_ONCE):
        some = locked[start : start + _EVALUATIONS_AT_ONCE]
        await index.erase_explanations(conn, [evaluation.serial for evaluation in some])
        removed["approvals"] += await approvals.erase(conn, [each.evaluation_id for each in some])
    return removed


async def _erase_derived(
    conn: Connection,
    project_id: str,
    run_id: str,
    session_keys: list[str],
    example_ids: set[str],
    calls: set[str],
) -> Counter[str]:
    """Erases what derives from the run, and adds the examples among that to `example_ids`.

    It adds the traces of its judges' calls to `calls`. They are runs, so each needs an erasure of its own.
    """
    removed = Counter[str]()
    for job in await jobs.lock_derived_from(conn, project_id, run_id, session_keys):
        calls |= await erasure.judge_calls(conn, project_id, await _erase_job(conn, job, removed))
    about_run = await erasure.lock_evaluations(conn, project_id, run_id, session_keys)
    removed += await erase_evaluations(conn, about_run)
    calls |= await erasure.judge_calls(conn, project_id, about_run)
    await index.erase_run(conn, project_id, run_id)
    removed["notes"] = await labels.erase_notes(conn, project_id, run_id, session_keys)
    removed["comments"] = await outside.erase_comments(conn, project_id, run_id, session_keys)
    example_ids |= (examples := await memory.erase(conn, project_id, run_id, session_keys))
    removed["examples"] = len(examples)
    for evaluation in await memory.lock_judges_shown(conn, project_id, example_ids):
        removed["evaluations_stopped"] += await _stop_judge(conn, evaluation)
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


async def _erase_explanation(conn: Connection, locked: Evaluation) -> bool:
    """Erases a judge's or a function's explanation. Any other shows only arithmetic, and stays."""
    scored, saw_content = locked.outcome, locked.provenance and locked.provenance.policy
    if locked.origin is Origin.SIMULATION:  # What it wrote is a turn, and goes with the others.
        return False
    if not (saw_content and isinstance(scored, Scored) and scored.explanation is not None):
        return False
    await evaluations.update(conn, locked, outcome=scored.without_text())
    return True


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
