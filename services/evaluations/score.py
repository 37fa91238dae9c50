"""Scoring with free evaluators: one subject in its own workflow, or a page of a backfill or experiment.

A page is scored in *chunks*, each in a thread or a child process. If a chunk fails, its subjects are scored
one by one, so that only the one at fault gets no score.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

import structlog

from clients.check_pool import MAX_PROCESSES, LimitExceeded
from engine.evaluations.evaluation import ExecutionResult, Request
from engine.evaluations.outcomes import ErrorType, Failed, Halt, Outcome, State, Withheld
from engine.evaluations.provenance import Provenance
from engine.evaluations.subjects import Subject
from engine.evaluators.scoring import Reading, score_each
from engine.evaluators.versions import Version
from engine.policy import KEY_MAY_NOT_READ, Policy
from engine.traces.content import RunContent
from services import masking
from services.context import WorkerContext
from services.evaluations.admit import require_transfer
from services.evaluations.finish import finish
from services.evaluations.running import RunningEvaluation
from store.database import Row
from store.evaluations import subjects
from store.evaluations.subjects import LoadedSubject
from store.tenancy import policies
from store.traces import runs, spans

log = structlog.get_logger(__name__)

ScoredBatch = list[tuple[Request, ExecutionResult]]

_CHUNK_SUBJECTS = 100
_CHUNK_BYTES = 4 << 20
_CHUNKS_AT_ONCE = MAX_PROCESSES + 1
"""One more than can be scored, so that its records are read meanwhile."""


class ToScore(NamedTuple):
    request: Request
    subject: Subject
    """Without its content."""
    revision: int | None


async def score_one(running: RunningEvaluation, loaded: LoadedSubject) -> State:
    """Scores a running evaluation's subject, and finishes the evaluation with the result."""
    ctx, evaluation, version = running.ctx, running.evaluation, running.version
    request = Request(version, evaluation.subject, evaluation.origin, narrowed=evaluation.narrowed)
    one = ToScore(request, loaded.subject, loaded.revision)
    [(_, result)] = await score_batch(ctx, [one], evaluation.workflow_id)
    return await finish(ctx, evaluation.execution, version, result, loaded.subject.span_id)


async def score_batch(
    ctx: WorkerContext, batch: Sequence[ToScore], workflow_id: str, seconds: float = math.inf
) -> ScoredBatch:
    """Scores the subjects, in order. After `seconds` it begins no more, and returns only the first few."""
    places: defaultdict[tuple[int, bool], list[int]] = defaultdict(list)
    for index, each in enumerate(batch):
        places[id(each.request.version), each.request.narrowed].append(index)
    results: dict[int, ExecutionResult] = {}
    for indexes in places.values():
        scorer = _Scorer(
            ctx, batch[indexes[0]].request.version, batch, workflow_id, time.monotonic() + seconds
        )
        results |= await scorer.score(indexes)
    return [
        (batch[index].request, results[index]) for index in takewhile(results.__contains__, range(len(batch)))
    ]


async def policy_for(ctx: WorkerContext, version: Version, narrowed: bool) -> Policy:
    """Returns the policy for a check. Raises Halt if it, or the caller's key, withholds what that reads."""
    if not version.config.reads_content:
        return Policy(None)
    if narrowed:
        raise Halt(Withheld(KEY_MAY_NOT_READ))
    async with ctx.db.read() as conn:
        policy = await policies.get(conn, version.project_id)
    require_transfer(policy, version.config.content_kinds)
    return policy


@dataclass
class _Scorer:
    """Scores those subjects of a batch that one version was asked for. They are named by their index."""

    ctx: WorkerContext
    version: Version
    batch: Sequence[ToScore]
    workflow_id: str
    deadline: float
    policy: Policy = field(init=False)
    sizes: dict[str, Row] = field(default_factory=dict)
    """The runs whose records are to be read."""
    results: dict[int, ExecutionResult] = field(default_factory=dict)

    async def score(self, indexes: Sequence[int]) -> dict[int, ExecutionResult]:
        try:
            self.policy = await policy_for(self.ctx, self.version, self.batch[indexes[0]].request.narrowed)
        except Halt as halt:
            return {index: self._result(halt.outcome, None, self.batch[index].revision) for index in indexes}
        if run_ids := {run_id for index in indexes if (run_id := self._run_to_read(index))}:
            async with self.ctx.db.read() as conn:
                self.sizes = await runs.record_sizes(conn, self.version.project_id, run_ids)
        chunks = self._chunks(indexes)

        async def work() -> None:
            for chunk in chunks:
                await self._score_chunk(chunk)

        workers = [asyncio.create_task(work()) for _ in range(min(_CHUNKS_AT_ONCE, len(indexes)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        return self.results

    def _run_to_read(self, index: int) -> str | None:
        config, subject = self.version.config, self.batch[index].subject
        is_read = config.reads_content and (config.reads_run or not subject.case)
        return subject.run.run_id if subject.run and is_read and not self._reads_turns(subject) else None

    def _reads_turns(self, subject: Subject) -> bool:
        """Whether the content is that of a session's or a conversation's runs, which are read one by one."""
        config = self.version.config
        is_conversation = subject.run and subject.case and subject.case.item.is_conversation
        return config.reads_content and bool(subject.session or (is_conversation and config.reads_run))

    def _chunks(self, indexes: Sequence[int]) -> Iterator[list[int]]:
        most = _CHUNK_SUBJECTS if self.sizes or self.version.config.is_slow_to_score else len(indexes)
        chunk, size = list[int](), 0
        for index in indexes:
            stored = self.sizes.get(self._run_to_read(index) or "")
            if chunk and (len(chunk) == most or size + (stored.record_bytes if stored else 0) > _CHUNK_BYTES):
                yield chunk
                chunk, size = [], 0
            chunk.append(index)
            size += stored.record_bytes if stored else 0
        yield chunk

    async def _score_chunk(self, chunk: Sequence[int]) -> None:
        if chunk[0] > 0 and time.monotonic() > self.deadline:
            return
        readings = await self._read(chunk)
        config = self.version.config
        run = self.ctx.checks.run if config.is_slow_to_score else asyncio.to_thread
        masker = await masking.masker_for(self.ctx, self.version.project_id)
        try:
            scored = await run(
                score_each, config, self.policy, [each for each, _ in readings.values()], masker
            )
        except OSError:
            raise  # No process could start. That is no subject's fault, so the activity is retried.
        except Exception as error:
            if len(chunk) > 1:
                for index in chunk:
                    await self._score_chunk([index])
                return
            self.results[chunk[0]] = self._result(self._failure(error), None, self.batch[chunk[0]].revision)
        else:
            for (index, (_, revision)), (outcome, digest) in zip(readings.items(), scored, strict=True):
                self.results[index] = self._result(outcome, digest, revision)

    async def _read(self, chunk: Sequence[int]) -> dict[int, tuple[Reading, int | None]]:
        """Returns what is to be scored of each subject, and its revision. One that is gone has failed."""
        stored = {index: row for index in chunk if (row := self.sizes.get(self._run_to_read(index) or ""))}
        records = {}
        if kept := {row.id: index for index, row in stored.items() if not row.content_erased}:
            revisions = {key: self.batch[index].revision or 0 for key, index in kept.items()}
            async with self.ctx.db.read() as conn:
                records = await spans.get_records(
                    conn, {key: stored[i].run_id for key, i in kept.items()}, revisions
                )
        found = {}
        for index in chunk:
            request, subject, revision = self.batch[index]
            if row := stored.get(index):
                erased = replace(subject, content=RunContent(erased=True)) if row.content_erased else None
                found[index] = Reading(erased or subject, None if erased else records[row.id]), revision
            elif self._reads_turns(subject):
                ctx, project_id, name = self.ctx, self.version.project_id, request.subject
                as_session = subject.session is not None
                if loaded := await subjects.read(ctx.db, ctx.reader, project_id, name, True, as_session):
                    found[index] = Reading(loaded.subject), loaded.revision
            elif not self._run_to_read(index):
                found[index] = Reading(subject), revision
            if index not in found:
                self.results[index] = self._result(Failed(ErrorType.SUBJECT_NOT_FOUND), None, revision)
        return found

    def _failure(self, error: Exception) -> Failed:
        if isinstance(error, LimitExceeded):
            return Failed(ErrorType.CHECK_LIMIT)
        log.error("scoring failed", evaluator=str(self.version), exc_info=error)
        return Failed(ErrorType.INTERNAL)

    def _result(self, outcome: Outcome, digest: str | None, revision: int | None) -> ExecutionResult:
        return ExecutionResult(outcome, Provenance(self.version.digest, digest, self.workflow_id), revision)
