"""Showing one item of an experiment: its answers, their runs and their scores."""

from dataclasses import dataclass

from pydantic import JsonValue

from engine.access import Caller
from engine.experiments.answers import Crash, item_ref
from engine.experiments.turns import ItemTurn
from engine.policy import ContentKind
from services.context import Context
from services.evaluations import results
from services.evaluations.results import EvaluationView
from services.experiments import experiments
from services.experiments.datasets import ItemView, item_view, why_calls_are_hidden
from services.paging import Paging
from services.problems import not_found
from services.tenancy import policy
from services.tenancy.audit import record_export
from store.evaluations.lists import EvaluationFilter
from store.experiments import answers, datasets

MAX_REPETITIONS = 10


@dataclass(frozen=True)
class ItemAnswer:
    repetition: int
    output: JsonValue
    run_id: str | None
    evaluations: list[EvaluationView]
    turns: tuple[ItemTurn, ...] = ()
    """A conversation's turns, if its output is shown."""
    turn_run_ids: tuple[str | None, ...] = ()
    crash: Crash | None = None
    crashed_in_turn: int | None = None
    """Only for a conversation."""


@dataclass(frozen=True)
class ItemAnswers:
    experiment_id: str
    repetitions: int
    keep_outputs: bool
    withheld: str | None
    """Why `item` and every output is None."""
    item: ItemView | None
    answers: list[ItemAnswer]
    """The answers of the first `shown` repetitions."""
    shown: int = MAX_REPETITIONS


async def get(ctx: Context, caller: Caller, experiment_id: str, item_id: str) -> ItemAnswers:
    experiment = await experiments.find(ctx, caller, experiment_id)
    withheld = policy.why_hidden(caller, await policy.get(ctx, caller), [ContentKind.MODEL_TRANSCRIPT])
    async with ctx.db.read() as conn:
        item = (await datasets.get_items(conn, experiment.dataset, [item_id])).get(item_id)
    if item is None:
        raise not_found("item", f"{item_id} in {experiment_id}")
    if not withheld:
        await record_export(ctx, caller, f"answers of {experiment_id}")
    given = []
    for repetition in range(1, min(experiment.repetitions, MAX_REPETITIONS) + 1):
        ref = item_ref(experiment_id, item_id, repetition)
        async with ctx.db.read() as conn:
            answered = await answers.get_case(conn, caller.project_id, ref)
            stored = (await answers.get_many(conn, experiment, [ref])).get(ref)
        if answered and stored:
            case, run_id = answered
            output, turns = (
                (case.output, case.turns) if experiment.keep_outputs and not withheld else (None, ())
            )
            scores = await results.page(ctx, caller, EvaluationFilter(subject_ref=ref), Paging())
            turn = len(stored.run_ids) if stored.crash and item.is_conversation else None
            given.append(
                ItemAnswer(
                    repetition, output, run_id, scores.items, turns, case.turn_run_ids, stored.crash, turn
                )
            )
    shown = None if withheld else item_view(item, await why_calls_are_hidden(ctx, caller))
    return ItemAnswers(experiment_id, experiment.repetitions, experiment.keep_outputs, withheld, shown, given)
