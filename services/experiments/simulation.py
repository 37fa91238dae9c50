"""Getting a simulated user's next message for a runner. Each message is one evaluation by the simulator.

The request must hold all that the simulator is shown of the item. Its message then tells the caller nothing
of a stored item that the caller did not know, so asking needs no right to read content.
"""

import asyncio
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from clients.temporal import TemporalUnavailable
from engine.access import Caller
from engine.datasets.conversations import Message, SimulatedUser
from engine.datasets.items import MAX_ID_CHARS, Item
from engine.evaluations.evaluation import Evaluation, Request
from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import CONTENT_ERASED, SIMULATOR, UNFINISHED, Scored, Unmeasured
from engine.evaluations.reasons import reason_for
from engine.evaluations.simulator_faults import CANCELLED, cause_of, may_pass
from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.experiments.answers import item_ref
from engine.experiments.experiment import MAX_REPETITIONS, Experiment
from engine.experiments.turns import Turns, follows_script, most_turns, simulated_turn_ref
from engine.masking.items import mask_history, mask_item, mask_turns, mask_user
from engine.masking.masker import Masker
from engine.sampling.flow import judge_fault
from engine.text import Text
from engine.validation import Invalid, Strict
from services import masking
from services.context import Context
from services.evaluations import start
from services.evaluations.launch import start_workflows
from services.experiments.experiments import find
from services.experiments.lifecycle import lock_running
from services.problems import Problem
from store.database import Connection
from store.erasure import items
from store.evaluations import evaluations
from store.experiments import answers, datasets, simulated_turns, turn_runs
from store.traces import runs

_WAIT_SECONDS = 2
"""Short, since a runner has fewer threads to wait in than it may have conversations."""


class Dialogue(Strict):
    item_id: Annotated[Text, Field(max_length=MAX_ID_CHARS)]
    repetition: int = Field(1, ge=1, le=MAX_REPETITIONS)
    session_id: Annotated[Text, Field(min_length=1, max_length=200)]
    """Names this attempt at the conversation. A call that failed is made again only for a new attempt."""
    simulated_user: SimulatedUser
    history: tuple[Message, ...] = ()
    """These two must be the item's own."""
    turns: Turns


class NextMessage(BaseModel):
    state: Literal["running", "spoke", "ended", "failed"]
    """While it is `running`, send the same request again."""
    message: str | None = None
    fault: str | None = None
    """Why it `failed`. Send this as the answer's `simulator_fault`."""
    reason: str | None = None
    resumable: bool = False
    """The fault lies outside this conversation, so others may meet it, and a resume asks the item again."""


async def next_message(ctx: Context, caller: Caller, experiment_id: str, body: Dialogue) -> NextMessage:
    """Starts the simulator on a dialogue, unless it already has, and waits a little for its message."""
    experiment = await find(ctx, caller, experiment_id)
    masker = await masking.masker_for(ctx, caller.project_id)
    body = await asyncio.to_thread(_masked, masker, body)
    async with ctx.db.read() as conn:
        if body.item_id in await items.erased_ids(conn, experiment.dataset):
            return _failed(CONTENT_ERASED)
        item = await _item_of(conn, experiment, body, masker)
    if len(body.turns) >= most_turns(item):
        return NextMessage(state="ended")
    assert experiment.simulator is not None
    pinned, answer_ref = experiment.simulator, item_ref(experiment_id, body.item_id, body.repetition)
    version = await ctx.versions.get(caller.project_id, pinned.evaluator_id, pinned.version)
    subject = SubjectName(SubjectKind.TURN, simulated_turn_ref(answer_ref, body.turns))
    request = Request(version, subject, Origin.SIMULATION, experiment_id, item_run_id=body.turns[-1].run_id)
    run_ids = {turn.run_id for turn in body.turns if turn.run_id}
    async with lock_running(ctx, caller, experiment_id) as (conn, locked):
        if await answers.get_many(conn, locked, [answer_ref]):
            detail = f"{answer_ref} already has an answer. Is another runner at work on this experiment?"
            raise Problem(409, "already_answered", detail)
        if any(run.content_erased for run in (await runs.among(conn, caller.project_id, run_ids)).values()):
            return _failed(CONTENT_ERASED)
        await turn_runs.add(conn, caller.project_id, [(run_id, answer_ref) for run_id in run_ids])
        evaluation, is_new = await _claim(conn, locked, request, answer_ref, body)
    if is_new:
        with suppress(TemporalUnavailable):  # The reconciler starts it later.
            await start_workflows(ctx, caller.project, version, [evaluation])
    if evaluation.unfinished:
        evaluation = await start.wait_while(ctx, evaluation, UNFINISHED, _WAIT_SECONDS, poll_often=False)
    return await _view(ctx, evaluation)


def _masked(masker: Masker, body: Dialogue) -> Dialogue:
    parts = {
        "session_id": masker.text(body.session_id),
        "simulated_user": mask_user(masker, body.simulated_user),
        "history": mask_history(masker, body.history),
        "turns": mask_turns(masker, body.turns),
    }
    return body.model_copy(update=parts)


async def _item_of(conn: Connection, experiment: Experiment, body: Dialogue, masker: Masker) -> Item:
    """One refusal covers every difference from the stored item, so that none can be guessed on its own."""
    if body.repetition > experiment.repetitions:
        raise Invalid("repetition", f"It may be at most {experiment.repetitions}.")
    item = (await datasets.get_items(conn, experiment.dataset, [body.item_id])).get(body.item_id)
    item = item and mask_item(masker, item)  # It may have been stored before masking was turned on.
    if not (
        item
        and experiment.simulator
        and (item.simulated_user, item.history) == (body.simulated_user, body.history)
        and follows_script(item, body.turns)
    ):
        reason = f"{experiment.dataset} has no item with this id, simulated user, history and first messages."
        raise Invalid("item_id", f"{reason} Use the dataset that the experiment began with.")
    return item


async def _claim(
    conn: Connection, locked: Experiment, request: Request, answer_ref: str, body: Dialogue
) -> tuple[Evaluation, bool]:
    """Returns the evaluation that answers the request, and whether it is new."""
    # In this order, an evaluation that has ended is seen with its message.
    earlier = await evaluations.generations(conn, request)
    stored = await simulated_turns.get(conn, locked.project_id, request.subject.ref)
    if earlier and earlier[0].unfinished:
        return earlier[0], False
    if earlier and stored and (stored.message is not None or stored.session_id == body.session_id):
        return earlier[0], False
    await simulated_turns.ask(conn, locked, request.subject.ref, answer_ref, body.session_id, body.turns)
    claimed = await start.claim(conn, request, earlier)
    assert claimed is not None  # Every claim of it is made under the experiment's lock.
    return claimed, True


async def _view(ctx: Context, evaluation: Evaluation) -> NextMessage:
    if (outcome := evaluation.outcome) is None:
        return NextMessage(state="running")
    if not isinstance(outcome, Scored):
        return _failed(str(judge_fault(outcome, evaluation.provenance) or cause_of(outcome)))
    async with ctx.db.read() as conn:
        stored = await simulated_turns.get(conn, evaluation.project_id, evaluation.subject_ref)
    if stored is None or stored.message is None:
        return _failed(CANCELLED)
    return (
        NextMessage(state="spoke", message=stored.message) if stored.message else NextMessage(state="ended")
    )


def _failed(cause: str) -> NextMessage:
    reason = reason_for(Unmeasured((SIMULATOR, cause)))
    return NextMessage(state="failed", fault=cause, reason=reason, resumable=may_pass(cause))
