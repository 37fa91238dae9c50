"""Listing an experiment's items with their scores and its baseline's."""

import asyncio

from engine.access import Caller
from engine.experiments.item_scores import MARKS_OF_ANSWERS, ItemFilter, ScoredItem, scored_items
from engine.validation import Invalid
from services.context import Context
from services.experiments import reports
from services.experiments.experiments import find
from services.paging import Page, Paging, Serial, cursor_at
from store.experiments import scorecards


class ScoredItems(Page[ScoredItem]):
    total: int
    """How many items pass the filter."""
    answers: int | None
    """For a mark that single answers have, such as a win, how many of those items' answers have it."""


async def page(
    ctx: Context,
    caller: Caller,
    experiment_id: str,
    wanted: ItemFilter,
    paging: Paging,
    baseline_id: str | None = None,
    force: bool = False,
) -> ScoredItems:
    """Lists them against `baseline_id`, or else against the experiment's own baseline, as its report is."""
    experiment = await find(ctx, caller, experiment_id)
    names = [each.evaluator_id for each in experiment.evaluators]
    if wanted.evaluator_id not in (None, *names):
        raise Invalid("evaluator_id", f"It did not score this experiment. Use one of {', '.join(names)}.")
    start = paging.after(Serial) or 0
    baseline = await reports.baseline_of(ctx, caller, experiment, baseline_id, force)
    candidate = await scorecards.read(ctx.db, experiment)
    with reports.refusing_the_incomparable():
        items = await asyncio.to_thread(scored_items, candidate, baseline, experiment.gate, wanted)
    end = start + paging.limit
    cursor = cursor_at(end) if end < len(items) else None
    answers = None
    if wanted.evaluator_id and wanted.mark in MARKS_OF_ANSWERS:
        answers = sum(score.outcomes[wanted.mark] for item in items for score in item.scores)
    return ScoredItems(items=items[start:end], next_cursor=cursor, total=len(items), answers=answers)
