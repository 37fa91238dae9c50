"""Starting evaluations from a backlog, for a rule, a backfill or an experiment's judge alike.

An entry changes state in the transaction that claims its evaluation, so a crash can neither skip a subject
nor start it twice.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from clients.temporal import TemporalUnavailable
from engine.batches import MAX_PREPARING
from engine.evaluations.delays import not_ended_early
from engine.evaluations.evaluation import Evaluation, Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import State
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.evaluators.versions import Version
from engine.sampling.backlog import BacklogEntry, EntryState, needs_evaluation, plan_retry
from engine.sampling.flow import UNLIMITED, FlowStatus
from services.context import WorkerContext
from services.evaluations import start
from services.evaluations.launch import start_workflows
from store.database import Connection, now
from store.evaluations import batches, evaluations, subjects
from store.sampling import backlog, flow
from store.tenancy import projects

_SCHEDULED_PAUSE_TICKS = 12
MAX_CHECKS_RUNNING = 32
"""A user's server takes few calls at a time, so an on-demand call would queue behind any more than this."""


@dataclass
class Dispatcher:
    """One pass over one backlog. Call `collect` and `claim` under its owner's lock, then `launch`."""

    ctx: WorkerContext
    job_id: str
    version: Version
    kind: SubjectKind
    origin: Origin
    batched: bool = False
    status: FlowStatus = field(init=False)
    running: int = 0
    in_batches: int = 0
    """How many of `running` have been charged, and only wait for their batch."""
    awaiting_approval: int = 0
    ended: list[Evaluation] = field(default_factory=list)
    """The evaluations that have ended since the last pass."""
    done: list[Evaluation] = field(default_factory=list)
    """The last evaluation of each subject that has left the backlog in this pass."""
    claimed: list[Evaluation] = field(default_factory=list)

    async def collect(self, conn: Connection) -> None:
        """Counts what is in flight. What has ended leaves the backlog, or waits for another try."""
        self.status = await flow.status_of(conn, self.version, self.batched)
        if self.origin is Origin.EXPERIMENT:  # Someone is waiting for it, so `jurat pause` does not stop it.
            self.status = replace(self.status, pause=None)
        started = await backlog.started(conn, self.job_id)
        self.running = sum(evaluation.state is State.RUNNING for _, evaluation in started)
        self.awaiting_approval = sum(evaluation.state is State.AWAITING_APPROVAL for _, evaluation in started)
        if self.batched:
            self.in_batches = await batches.count_requests(
                conn, [e.workflow_id for _, e in started if e.unfinished]
            )
        self.ended = [evaluation for _, evaluation in started if not evaluation.unfinished]
        unmeasured = [evaluation for evaluation in self.ended if evaluation.state is State.UNMEASURED]
        grown = await subjects.stale_among(conn, self.version.project_id, unmeasured)
        tick, kept = timedelta(seconds=self.ctx.options.tick_seconds), []
        for entry, evaluation in started:
            if evaluation.unfinished:
                continue
            has_grown = evaluation.evaluation_id in grown
            if again := plan_retry(entry, evaluation, self.origin, self.status.hold, has_grown, tick):
                kept.append(again)
            else:
                self.done.append(evaluation)
        await backlog.rewrite(conn, self.job_id, kept, [evaluation.subject_ref for evaluation in self.done])

    def room(self, max_running: int, max_awaiting_approval: int = UNLIMITED) -> int:
        """Returns how many more evaluations may start, given these limits and any pause or hold."""
        allowed = self.status.room(self.running, self.awaiting_approval, max_awaiting_approval)
        if self.batched:
            max_running = min(max_running, self.in_batches + MAX_PREPARING)
        elif self.version.config.calls_out and not self.version.config.uses_model:
            max_running = min(max_running, MAX_CHECKS_RUNNING)
        return max(0, min(allowed, max_running - self.running))

    async def claim(
        self,
        conn: Connection,
        entries: Sequence[BacklogEntry],
        room: int,
        requests: Mapping[str, Request] | None = None,
        delayed_until: Mapping[str, datetime] | None = None,
    ) -> int:
        """Claims the entries' evaluations in order until `room` is used, and returns what is left of it.

        Pass `requests`, by subject, if they must say more than who asks and for what. An outcome from
        before a subject's `delayed_until` does not count.
        """
        if not entries or room <= 0:
            return room
        refs = [entry.subject_ref for entry in entries]
        found = await evaluations.generations_of(conn, self.version, self.kind, refs)
        kept, done, put_off = [], [], []
        for entry in entries:
            earlier = found[entry.subject_ref]
            counted = not_ended_early(earlier, self.job_id, (delayed_until or {}).get(entry.subject_ref))
            evaluation = earlier[0] if earlier else None
            if evaluation is None or (
                not evaluation.unfinished and needs_evaluation(entry, counted, self.origin)
            ):
                request = requests[entry.subject_ref] if requests else self._request(entry)
                if (
                    evaluation := await start.claim(conn, replace(request, batched=self.batched), earlier)
                ) is None:
                    continue
                self.claimed.append(evaluation)
            elif evaluation.unfinished and evaluation.cancel_requested:
                continue
            elif evaluation.state is State.SCHEDULED and self.origin is Origin.SAMPLING:
                # Someone's delayed request holds the subject, and may yet be cancelled.
                pause = timedelta(seconds=self.ctx.options.tick_seconds * _SCHEDULED_PAUSE_TICKS)
                put_off.append(replace(entry, due_at=now() + pause))
                continue
            elif not evaluation.unfinished or evaluation.state is State.SCHEDULED:  # That could take days.
                done.append(evaluation)
                continue
            # One that someone else started is followed too, so that it is retried if it fails.
            kept.append(replace(entry, state=EntryState.STARTED, evaluation_id=evaluation.evaluation_id))
            if len(kept) == room:
                break
        await backlog.rewrite(
            conn, self.job_id, kept + put_off, [evaluation.subject_ref for evaluation in done]
        )
        self.done += done
        self.running += len(kept)
        return room - len(kept)

    def _request(self, entry: BacklogEntry) -> Request:
        return Request(self.version, SubjectName(self.kind, entry.subject_ref), self.origin, self.job_id)

    async def launch(self) -> None:
        """Starts the workflows of the claimed evaluations. Call it after the commit."""
        if self.claimed:
            async with self.ctx.db.read() as conn:
                project = await projects.get(conn, self.version.project_id)
            with suppress(TemporalUnavailable):
                await start_workflows(self.ctx, project, self.version, self.claimed)
