"""Finding the answers of an experiment that can be scored now, because their runs have come or are late."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from engine.evaluations.evaluation import ExecutionResult, Request
from engine.evaluations.identity import Origin
from engine.evaluations.item_subjects import item_subject, whole_trace
from engine.evaluations.provenance import Provenance
from engine.evaluations.subjects import Case
from engine.evaluators.versions import Version
from engine.experiments.answers import Answer, may_be_asked_again
from engine.experiments.experiment import Experiment
from engine.traces.runs import Run
from services.context import WorkerContext
from services.evaluations.score import ToScore
from store.database import Connection, now
from store.evaluations import evaluations
from store.experiments import answers, datasets, strays
from store.traces import runs
from store.traces.runs import StoredRun

_TRACE_POLL = timedelta(seconds=1)
_MAX_GROWTH = timedelta(minutes=2)
"""A run that still grows this long after its trace was due is scored as it is."""


@dataclass(frozen=True)
class ReadyAnswer:
    answer: Answer
    case: Case
    runs: Sequence[StoredRun]
    """The run of each of its turns. Empty if any is missing."""

    @property
    def revision(self) -> int | None:
        return sum(each.revision for each in self.runs) if self.runs else None

    def to_score(self, experiment: Experiment, versions: Sequence[Version]) -> list[ToScore]:
        if self.answer.unmeasured:
            return []
        answer = self.answer if self.runs else replace(self.answer, run_id=None)
        traced, revision = [each.run for each in self.runs], self.runs[-1].revision if self.runs else None
        subjects = {
            as_session: item_subject(answer.subject_ref, self.case, traced, as_session=as_session)
            for as_session in {version.config.reads_session for version in versions}
        }
        return [
            ToScore(
                request_for(experiment, version, answer), subjects[version.config.reads_session], revision
            )
            for version in versions
        ]


def request_for(experiment: Experiment, version: Version, answer: Answer) -> Request:
    narrowed = answer.narrowed and answer.run_id is not None and version.config.reads_content
    return Request(
        version, answer.subject, Origin.EXPERIMENT, experiment.experiment_id, narrowed, answer.run_id
    )


async def find_ready(
    ctx: WorkerContext, conn: Connection, experiment: Experiment, limit: int
) -> tuple[list[ReadyAnswer], dict[int, datetime]]:
    """Returns the answers that can be scored now, and when to check each of the others again."""
    due = await answers.due(conn, experiment, limit)
    found = await runs.among(conn, experiment.project_id, {id_ for a in due for id_ in a.run_ids if id_})
    settle, later = timedelta(seconds=ctx.options.settle_seconds), {}
    for answer in due:
        times = (_not_before(experiment, answer, found.get(id_ or ""), settle) for id_ in answer.run_ids)
        if at := max(filter(None, times), default=None):
            later[answer.serial] = at
    due = [answer for answer in due if answer.serial not in later]
    if experiment.reads_runs:
        due = await _mark_incomplete(conn, experiment, due, found)
    items = await datasets.get_items(conn, experiment.dataset, {answer.item_id for answer in due})
    cases = [Case(items[a.item_id], a.output, a.turns or (), a.turn_run_ids or ()) for a in due]
    return [ReadyAnswer(a, case, _runs_of(a, found)) for a, case in zip(due, cases, strict=True)], later


async def leave_unmeasured(
    conn: Connection, locked: Experiment, versions: Sequence[Version], taken: Sequence[Answer]
) -> None:
    """Gives every evaluator's outcome to those answers whose conversation did not take place in full."""
    workflow_id = locked.key.workflow_id
    for again in {may_be_asked_again(answer.unmeasured) for answer in taken if answer.unmeasured}:
        some = [
            (a, a.unmeasured) for a in taken if a.unmeasured and may_be_asked_again(a.unmeasured) == again
        ]
        results = [
            (
                request_for(locked, each, answer),
                ExecutionResult(why, Provenance(each.digest, None, workflow_id)),
            )
            for answer, why in some
            for each in versions
        ]
        await evaluations.put_results(conn, results, workflow_id, final=not again)
        await answers.set_aside(conn, locked, [answer.serial for answer, _ in some], resumable=again)


async def _mark_incomplete(
    conn: Connection, experiment: Experiment, due: list[Answer], found: Mapping[str, StoredRun]
) -> list[Answer]:
    """Marks the answers beside whose runs the target began a trace: it may hold the very step that fails."""
    own = {a.serial: [each for each in _runs_of(a, found) if each.experiment_run] for a in due}
    if not (stored := [each for some in own.values() for each in some]):
        return due
    began = (min(each.received_at, a.answered_at) - _length(each.run) for a in due for each in own[a.serial])
    services = {each.run.service for each in stored}
    suspects = await strays.suspects(conn, experiment, min(began) - strays.EXPORT_DELAY, now(), services)
    return [
        replace(answer, trace_incomplete=True)
        if suspects.may_hold_steps_of([_until_answered(each.run, answer) for each in own[answer.serial]])
        else answer
        for answer in due
    ]


def _until_answered(run: Run, answer: Answer) -> Run:
    """A target may go on working after its outermost span has ended."""
    return replace(run, end_ns=max(run.end_ns, int(answer.answered_at.timestamp() * 1e9)))


def _length(run: Run) -> timedelta:
    return timedelta(microseconds=(run.end_ns - run.start_ns) // 1000)


def _runs_of(answer: Answer, found: Mapping[str, StoredRun]) -> list[StoredRun]:
    stored = [found.get(run_id or "") for run_id in answer.run_ids]
    is_whole = not answer.trace_incomplete and whole_trace([each.run if each else None for each in stored])
    return [each for each in stored if each and is_whole]


def _not_before(
    experiment: Experiment, answer: Answer, run: StoredRun | None, settle: timedelta
) -> datetime | None:
    """Returns when to check one of an answer's runs again. The target has answered, so any wait is short."""
    at, deadline = now(), answer.answered_at + timedelta(seconds=experiment.trace_wait_seconds)
    if not experiment.reads_runs or answer.run_id is None or answer.unmeasured or at > deadline + _MAX_GROWTH:
        return None
    if run and run.lagging:
        return at + _TRACE_POLL
    if run and (quiet_at := min(run.settles_at, run.received_at + settle)) > at:
        return quiet_at
    if (run and run.is_settled(at)) or at >= deadline:
        return None
    return min(at + _TRACE_POLL, deadline)
