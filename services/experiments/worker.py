"""A worker's side of an experiment: scoring its answers a page at a time. All state is in the store.

Free evaluators score the page here. Each judge has a backlog of answers, and so a rule's holds and retries.
"""

import time
from collections.abc import Sequence
from datetime import timedelta

from activities.contracts.bulk import AdvanceInput, AdvanceResult
from engine.batches import MAX_REQUESTS
from engine.evaluations.identity import EvaluationInput, Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Version
from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import WORKFLOW_TYPE, Experiment, ExperimentState
from engine.sampling.backlog import may_succeed_later
from services.context import WorkerContext
from services.evaluations.score import ScoredBatch, score_batch
from services.experiments.ready_answers import ReadyAnswer, find_ready, leave_unmeasured, request_for
from services.sampling.dispatcher import Dispatcher
from store.database import Connection, now
from store.evaluations import evaluations
from store.experiments import answers, experiments, simulated_turns
from store.sampling import backlog
from store.tenancy import projects, retention

PAGE = 200
MAX_JUDGES_RUNNING = 50
"""For one experiment. Those that await approval do not count, so they hold up no other item."""

_SCORING_SECONDS = 5
"""After this long the activity stores what it has, so that progress shows and a cancellation is noticed."""
_MAX_JUDGING_PAUSE_SECONDS = 20
_IDLE_PAUSE_SECONDS = 3600
_RESUMABLE_DAYS = 7
_WORKFLOW_GRACE = timedelta(seconds=10)


async def advance(ctx: WorkerContext, params: AdvanceInput) -> AdvanceResult:
    """Scores a page of answers with the free evaluators, and claims evaluations for the judges."""
    async with ctx.db.read() as conn:
        seen = await experiments.get(conn, params.key)
    if seen is None or seen.state is not ExperimentState.RUNNING:
        return AdvanceResult(seen.state if seen else ExperimentState.CANCELLED)
    versions = [await ctx.versions.get(seen.project_id, e.evaluator_id, e.version) for e in seen.evaluators]
    judges = [version for version in versions if version.config.calls_out]
    free = [version for version in versions if not version.config.calls_out]
    async with ctx.db.read() as conn:
        running = await answers.count_evaluations(conn, seen, State.RUNNING) if judges else 0
        room = min(PAGE, max(0, _max_running(seen) - running) // len(judges)) if judges else PAGE
        ready, later = await find_ready(ctx, conn, seen, room)
    ready, scored = await _score(ctx, seen, free, ready)

    async with ctx.db.write() as conn:
        if (experiment := await experiments.lock_running(conn, params.key)) is None:
            return AdvanceResult(ExperimentState.RUNNING)
        await answers.postpone(conn, later)
        taken = await answers.take(conn, [each.answer.serial for each in ready])
        ready = [each for each in ready if each.answer.serial in taken]
        await leave_unmeasured(conn, experiment, versions, [each.answer for each in ready])
        whole = [each for each in ready if not each.answer.unmeasured]
        if experiment.reads_runs:
            await _record_traces(conn, experiment, whole)
        refs = dict.fromkeys(each.answer.subject_ref for each in whole)
        scored = [(request, result) for request, result in scored if request.subject.ref in refs]
        await evaluations.put_results(conn, scored, params.key.workflow_id)
        claimed, done = await _claim_judges(ctx, conn, experiment, judges, list(refs))
        await answers.release(conn, experiment, done, await _find_resumable(conn, judges, done))
        # An evaluation that reaches its batch frees room for the next, but wakes nobody.
        taken_up = len(ready) or (len(claimed) if experiment.batch else 0)
        pause = await _next_pause(
            conn,
            experiment,
            0 if taken_up and experiment.batch else params.quiet_visits,
            has_room=room > len(ready),
        )
        if pause is None:
            await _finish(ctx, conn, experiment)
        else:
            await experiments.postpone(conn, seen, now() + timedelta(seconds=pause))
    ctx.metrics.count_outcomes(Origin.EXPERIMENT, (result.outcome for _, result in scored))
    if pause is None:
        return AdvanceResult(ExperimentState.FINISHED, len(ready))
    return AdvanceResult(ExperimentState.RUNNING, taken_up, tuple(claimed), pause)


async def fail(ctx: WorkerContext, params: AdvanceInput) -> AdvanceResult:
    """Stops an experiment that `advance` keeps failing on."""
    async with ctx.db.write() as conn:
        await experiments.fail(conn, params.key)
    return AdvanceResult(ExperimentState.FAILED)


async def revive_experiments(ctx: WorkerContext) -> None:
    """A periodic task. Makes up for a lost start, signal or workflow, and deletes expired outputs."""
    async with ctx.db.read() as conn:
        late = await experiments.overdue(conn, now() - _WORKFLOW_GRACE, limit=20)
        limits = await retention.all_limits(conn, ctx.options)
        old = [simulated_turns.asked_before(now() - r.within(_RESUMABLE_DAYS), p) for p, r in limits]
        expired = [each for each in old if await simulated_turns.any_match(conn, each)]
    for condition in expired:  # Their runner was interrupted, and never came back.
        async with ctx.db.write() as conn:
            await simulated_turns.discard(conn, condition)
    for experiment in late:
        if running := experiment.state is ExperimentState.RUNNING:
            await ctx.orchestrator.start_or_wake(WORKFLOW_TYPE, experiment.key.workflow_id, experiment.key)
        async with ctx.db.write() as conn:
            await experiments.postpone(conn, experiment, now() if running else None)
            if not running:
                await answers.end(conn, experiment, [AnswerStage.RESUMABLE])


async def _record_traces(conn: Connection, locked: Experiment, taken: Sequence[ReadyAnswer]) -> None:
    await answers.note_traces(conn, [(each.answer, each.revision) for each in taken])
    if untraced := [each.answer.serial for each in taken if not each.runs]:
        await answers.forget_runs(conn, untraced)
        await experiments.count_untraced(conn, locked, len(untraced))


def _max_running(experiment: Experiment) -> int:
    return MAX_REQUESTS if experiment.batch else MAX_JUDGES_RUNNING


async def _finish(ctx: WorkerContext, conn: Connection, locked: Experiment) -> None:
    """Ends an experiment, and sets when the outputs that it keeps for a resume expire."""
    if locked.simulator and not (await answers.stages(conn, [locked]))[locked.serial][AnswerStage.RESUMABLE]:
        await simulated_turns.discard(conn, simulated_turns.of_experiment(locked))
    kept = await retention.in_force(conn, ctx.options, locked.project_id)
    await experiments.end(conn, locked, ExperimentState.FINISHED, now() + kept.within(_RESUMABLE_DAYS))


async def _find_resumable(conn: Connection, judges: Sequence[Version], refs: set[str]) -> set[str]:
    """Returns the answers, among `refs`, that one of the judges might still score."""
    resumable = set[str]()
    for version in judges if refs else ():
        found = await evaluations.generations_of(conn, version, SubjectKind.DATASET_ITEM, list(refs))
        resumable.update(ref for ref, each in found.items() if each and may_succeed_later(each[0]))
    return resumable


async def _score(
    ctx: WorkerContext, experiment: Experiment, free: Sequence[Version], ready: list[ReadyAnswer]
) -> tuple[list[ReadyAnswer], ScoredBatch]:
    """Returns the answers that it had time to score, and their results. Slow checks may leave some over."""
    size = 1 if any(version.config.is_slow_to_score for version in free) else PAGE
    deadline, count, scored = time.monotonic() + _SCORING_SECONDS, 0, []
    while (some := ready[count : count + size]) and time.monotonic() < deadline:
        batch = [each for answer in some for each in answer.to_score(experiment, free)]
        scored += await score_batch(ctx, batch, experiment.key.workflow_id)
        count += size
    return ready[:count], scored


async def _claim_judges(
    ctx: WorkerContext, conn: Connection, experiment: Experiment, judges: Sequence[Version], refs: list[str]
) -> tuple[list[EvaluationInput], set[str]]:
    """Adds answers to each judge's backlog, and claims as many evaluations as have room.

    Returns those for the workflow to start, and the answers that a judge has just finished with.
    """
    claimed, done = list[EvaluationInput](), set[str]()
    if not judges:
        return claimed, done
    project = await projects.get(conn, experiment.project_id)
    for version in judges:
        job_id = experiment.backlog_of(version.evaluator_id)
        await backlog.add(conn, job_id, [(ref, now()) for ref in refs])
        dispatcher = Dispatcher(
            ctx, job_id, version, SubjectKind.DATASET_ITEM, Origin.EXPERIMENT, experiment.batch
        )
        await dispatcher.collect(conn)
        if room := dispatcher.room(_max_running(experiment) // len(judges)):
            due = await backlog.due(conn, job_id, room)
            found = await answers.get_many(conn, experiment, [entry.subject_ref for entry in due])
            requests = {ref: request_for(experiment, version, answer) for ref, answer in found.items()}
            await dispatcher.claim(conn, due, room, requests)
        claimed += [each.workflow_input(version, project.name, ctx.options) for each in dispatcher.claimed]
        done.update(each.subject_ref for each in dispatcher.done)
    return claimed, done


async def _next_pause(
    conn: Connection, experiment: Experiment, idle_passes: int, has_room: bool
) -> float | None:
    """Returns the seconds to sleep, or None if it is over. A new answer or a judge's end cuts them short."""
    due_at, pauses = await answers.next_due(conn, experiment), []
    if await answers.any_judging(conn, experiment):
        pauses.append(min(0.25 * 2 ** min(idle_passes, 10), _MAX_JUDGING_PAUSE_SECONDS))
    if due_at and (has_room or not pauses):
        pauses.append(max(0, (due_at - now()).total_seconds()))
    if pauses:
        return round(min(pauses), 3)
    answered = (await answers.stages(conn, [experiment]))[experiment.serial].total()
    over = experiment.closed or answered == experiment.expected_answers
    return None if over else _IDLE_PAUSE_SECONDS
