"""Listing experiments with their gates' verdicts.

A verdict takes every score of the experiment and of its baseline. So it is worked out once, and remembered
until those can have changed.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from engine.access import Caller
from engine.experiments.decision import decide
from engine.experiments.experiment import Experiment, ExperimentState
from engine.experiments.matching import NotComparable
from engine.statistics.claims import ClaimResult
from engine.validation import Invalid
from services.context import Context
from services.experiments.experiments import ExperimentView, views_of
from services.paging import Page, Paging, Serial
from services.revisions import revision_of
from store.database import StoreUnavailable
from store.experiments import experiments, scorecards, verdicts

_DECIDING_SECONDS = 1
"""After this long, a request begins no further verdict, and leaves the rest to the next request."""


class ListedExperiment(ExperimentView):
    gate_verdict: ClaimResult | None
    """Against its own baseline. Null unless it has finished and has a gate, or until it is worked out."""


async def page(
    ctx: Context, caller: Caller, paging: Paging, dataset_id: str | None = None, scratch: bool = True
) -> Page[ListedExperiment]:
    """Lists experiments, newest first. Without `scratch`, it leaves out those that only verified cases."""
    async with ctx.db.read() as conn:
        after = paging.after(Serial)
        rows = await experiments.newest(conn, caller.project_id, dataset_id, after, paging.fetch, scratch)
    kept, cursor = paging.cut(rows, lambda experiment: experiment.serial)
    decided = await _verdicts(ctx, [each for each in kept if each.state is ExperimentState.FINISHED])
    listed = [
        ListedExperiment(**dict(view), gate_verdict=decided.get(view.experiment_id))
        for view in await views_of(ctx, caller, kept)
    ]
    return Page(items=listed, next_cursor=cursor)


async def names_on(ctx: Context, caller: Caller, dataset_id: str) -> list[str]:
    async with ctx.db.read() as conn:
        return [
            each.experiment_id for each in await experiments.on_dataset(conn, caller.project_id, dataset_id)
        ]


async def possible_baselines(ctx: Context, caller: Caller, dataset_id: str) -> list[str]:
    """The names of those among a dataset's newest experiments that ran to their end."""
    async with ctx.db.read() as conn:
        newest = await experiments.newest(conn, caller.project_id, dataset_id, None, Paging.limit)
    finished = [each for each in newest if each.state is ExperimentState.FINISHED]
    return [each.experiment_id for each in finished if not each.stopped_early]


async def _verdicts(ctx: Context, finished: Sequence[Experiment]) -> dict[str, ClaimResult]:
    async with ctx.db.read() as conn:
        remembered = await verdicts.of(conn, finished)
    decided, deadline = {}, time.monotonic() + _DECIDING_SECONDS
    for experiment in finished:
        if experiment.gate is None or (known := remembered.get(experiment.serial)) is None:
            continue
        # Taken before the scores are read, so that a change in between leaves the verdict out of date.
        revision = revision_of(known.facts)
        if known.verdict and known.revision == revision:
            decided[experiment.experiment_id] = known.verdict
        elif time.monotonic() < deadline:
            scores = await scorecards.read(ctx.db, experiment)
            baseline = await scorecards.read_baseline(ctx.db, experiment)
            # The report says why a gate no longer fits. A database that takes no writes still gives lists.
            with suppress(Invalid, NotComparable, StoreUnavailable):
                verdict = (await asyncio.to_thread(decide, experiment.gate, scores, baseline)).verdict
                decided[experiment.experiment_id] = verdict
                async with ctx.db.write() as conn:
                    await verdicts.remember(conn, experiment, verdict, revision)
    return decided
