"""What the runner asks of the server while an experiment runs: trace ids, a key, and storing answers."""

import asyncio
import secrets
from typing import Annotated, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from engine.access import Caller, Scope
from engine.experiments.answers import NewAnswer
from engine.experiments.experiment import (
    TARGET_KEY_PREFIX,
    Experiment,
    ExperimentState,
)
from engine.masking.items import mask_answers
from engine.validation import OMIT_IF_EMPTY, Invalid, Strict
from services import masking
from services.context import Context
from services.experiments import conversations
from services.experiments.experiments import find
from services.experiments.lifecycle import lock_running, wake
from services.traces.erasure import erase_run
from store.database import Connection
from store.erasure import items
from store.evaluators import evaluators as evaluator_rows
from store.experiments import answers, experiments, run_answers
from store.experiments import datasets as dataset_rows
from store.tenancy import keys
from store.traces import runs, spans

_MOST_RUNS = 10_000


class Answers(Strict):
    answers: tuple[NewAnswer, ...] = Field((), max_length=1000)
    last: StrictBool = False
    """No more will come, so the experiment may finish although some items have no answer."""

    @property
    def run_ids(self) -> set[str]:
        return {run_id for answer in self.answers for run_id in answer.run_ids}

    def without(self, item_ids: set[str]) -> Self:
        return self.model_copy(
            update={"answers": tuple(a for a in self.answers if a.item_id not in item_ids)}
        )

    @model_validator(mode="after")
    def _names_few_runs(self) -> Self:
        if len(self.run_ids) > _MOST_RUNS:
            raise Invalid("answers", f"Their turns name over {_MOST_RUNS:,} runs. Send fewer at a time.")
        return self


class AnswersAccepted(BaseModel):
    added: int
    narrowed: int = 0
    """How many name a run whose content no judge will be shown, because the key lacks `content:read`."""
    erased_items: Annotated[list[str], OMIT_IF_EMPTY] = []
    """The dataset's erased items. A runner that has yet to put one of them to the target must not."""


class TraceParents(BaseModel):
    traceparents: list[str]


class TargetKey(BaseModel):
    key: str


async def issue_traceparents(ctx: Context, caller: Caller, experiment_id: str, count: int) -> TraceParents:
    """Issues a `traceparent` for each call. A trace under one has a root at once, and is never sampled."""
    parents = [(secrets.token_hex(16), secrets.token_hex(8)) for _ in range(count)]
    async with lock_running(ctx, caller, experiment_id) as (conn, experiment):
        for run_id, span_id in parents:
            await runs.expect(conn, caller.project_id, run_id, span_id, experiment.serial)
    return TraceParents(traceparents=[f"00-{run_id}-{span_id}-01" for run_id, span_id in parents])


async def issue_target_key(ctx: Context, caller: Caller, experiment_id: str) -> TargetKey:
    """Issues a key that can only send traces. It lasts until the next is issued or the experiment ends.

    Like any key, it does not outlast the key that makes it.
    """
    name, secret = TARGET_KEY_PREFIX + experiment_id, keys.new_secret()
    async with lock_running(ctx, caller, experiment_id) as (conn, experiment):
        key = await keys.add(
            conn, caller.project_id, name, [Scope.INGEST], secret, expires_at=caller.expires_at
        )
        await experiments.replace_target_key(conn, experiment, key.key_id)
    return TargetKey(key=secret)


async def add_answers(ctx: Context, caller: Caller, experiment_id: str, body: Answers) -> AnswersAccepted:
    """Stores all of the answers or none. Sending one again changes nothing."""
    found = await find(ctx, caller, experiment_id)
    async with ctx.db.read() as conn:
        erased_before = set(await items.erased_ids(conn, found.dataset))
    await _erase_late_runs(ctx, found, body, erased_before)
    if found.state is ExperimentState.FINISHED and not body.without(erased_before).answers:
        return AnswersAccepted(added=0, erased_items=sorted(erased_before))
    masker = await masking.masker_for(ctx, caller.project_id)
    masked = await asyncio.to_thread(mask_answers, masker, body.answers)
    async with lock_running(ctx, caller, experiment_id) as (conn, experiment):
        known = await dataset_rows.existing_ids(conn, experiment.dataset, {a.item_id for a in body.answers})
        for index, answer in enumerate(body.answers):
            if answer.item_id not in known:
                raise Invalid(f"answers[{index}].item_id", f"{experiment.dataset} has no such item.")
            if answer.repetition > experiment.repetitions:
                raise Invalid(f"answers[{index}].repetition", f"It may be at most {experiment.repetitions}.")
        erased = set(await items.erased_ids(conn, experiment.dataset))
        given, body = body, body.without(erased)
        masked = [answer for answer in masked if answer.item_id not in erased]
        unreadable = await _unreadable_runs(conn, caller, experiment, body)
        unmeasured = await conversations.accept(conn, experiment, masked, masker)
        added = await answers.add(conn, experiment, masked, unreadable, unmeasured)
        named = await runs.among(conn, caller.project_id, body.run_ids)
        for run_id in (run_id for run_id, run in named.items() if run.content_erased):
            await run_answers.erase_outputs(conn, caller.project_id, run_id)
        await experiments.mark_due(conn, experiment, closing=body.last)
    await _erase_late_runs(ctx, experiment, given, erased - erased_before)
    await wake(ctx, experiment)
    narrowed = sum(bool(answer.run_ids & unreadable) for answer in body.answers)
    return AnswersAccepted(added=added, narrowed=narrowed, erased_items=sorted(erased))


async def _erase_late_runs(ctx: Context, experiment: Experiment, body: Answers, erased: set[str]) -> None:
    """Erases the traces of calls that the runner made for items which have since been erased.

    It takes only runs that the experiment started, since its key may not erase any other.
    """
    project_id = experiment.project_id
    if not (named := body.run_ids - body.without(erased).run_ids):
        return
    async with ctx.db.write() as conn:
        if late := await runs.expected_by(conn, project_id, experiment.serial, named):
            # A trace that is yet to come needs a row to keep its erasure.
            await spans.lock_runs(conn, project_id, late, spans.Settling().from_now())
    for run_id in late:
        await erase_run(ctx.db, ctx.reader, project_id, run_id)


async def _unreadable_runs(
    conn: Connection, caller: Caller, experiment: Experiment, body: Answers
) -> set[str]:
    """Finds the runs hidden from judges: without `content:read`, any that the experiment did not start."""
    if Scope.CONTENT_READ in caller.scopes:
        return set()
    if not any(each.config.reads_content for each in await evaluator_rows.pinned_by(conn, experiment)):
        return set()
    named = body.run_ids
    return named - await runs.expected_by(conn, experiment.project_id, experiment.serial, named)
