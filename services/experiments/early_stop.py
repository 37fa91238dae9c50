"""Stopping an experiment as soon as its gate is certain to fail."""

import asyncio
from dataclasses import dataclass, replace

from activities.contracts.bulk import AdvanceInput, AdvanceResult
from engine.evaluations.outcomes import State
from engine.experiments.answers import AnswerStage
from engine.experiments.decision import is_certain_to_fail
from engine.experiments.experiment import Experiment, ExperimentKey, ExperimentState
from engine.experiments.gate import Gate
from engine.experiments.matching import NotComparable
from engine.experiments.scorecard import Scorecard
from engine.validation import Invalid
from services.context import WorkerContext
from services.experiments import lifecycle, worker
from store.experiments import answers, experiments, scorecards

_GROWTH = 1.1
"""The scores are read again once there are this many times as many, so all reads cost about ten in full."""
_MOST_WATCHED = 20


@dataclass
class _Watch:
    items: scorecards.Items
    baseline: Scorecard | None
    checked_at: int = 0


class EarlyStopper:
    """It remembers only what saves reading, so any worker can take an experiment over."""

    def __init__(self) -> None:
        self._watches: dict[ExperimentKey, _Watch] = {}

    async def advance(self, ctx: WorkerContext, params: AdvanceInput) -> AdvanceResult:
        """Scores a page of answers, and then stops the experiment if it may."""
        result = await worker.advance(ctx, params)
        may_stop = result.state is ExperimentState.RUNNING and await self._may_stop(ctx, params.key)
        if may_stop and await lifecycle.stop_early(ctx, params.key):
            # The judges just claimed are still started. They call no model, and end as cancelled.
            result = replace(result, state=ExperimentState.FINISHED)
        if result.state is not ExperimentState.RUNNING:
            self._watches.pop(params.key, None)
        return result

    async def _may_stop(self, ctx: WorkerContext, key: ExperimentKey) -> bool:
        async with ctx.db.read() as conn:
            experiment = await experiments.get(conn, key)
            if not (experiment and experiment.shuffle_seed and experiment.gate):
                return False
            at = (await answers.stages(conn, [experiment]))[experiment.serial]
        # An answer counts once when the free evaluators have scored it, and again when the judges have.
        progress = 2 * (at.total() - at[AnswerStage.WAITING]) - at[AnswerStage.JUDGING]
        watch = self._watches.get(key) or await self._watch(ctx, experiment)
        if progress <= watch.checked_at * _GROWTH:
            return False
        fails = await _fails(ctx, experiment, experiment.gate, watch)
        if not fails:
            watch.checked_at = progress
        return fails

    async def _watch(self, ctx: WorkerContext, experiment: Experiment) -> _Watch:
        watch = _Watch(
            await scorecards.read_items(ctx.db, experiment.dataset),
            await scorecards.read_baseline(ctx.db, experiment),
        )
        if len(self._watches) >= _MOST_WATCHED:
            del self._watches[next(iter(self._watches))]
        self._watches[experiment.key] = watch
        return watch


async def _fails(ctx: WorkerContext, experiment: Experiment, gate: Gate, watch: _Watch) -> bool:
    rows = await scorecards.read_rows(ctx.db, experiment)

    def check() -> bool:
        # A failed evaluation of an answer that is still being judged may be tried again, so it is open.
        final = [row for row in rows if (row.state, row.stage) != (State.FAILED, AnswerStage.JUDGING)]
        card = scorecards.of_rows(experiment, final, items=watch.items)
        return is_certain_to_fail(gate, card, watch.baseline)

    try:
        return await asyncio.to_thread(check)
    except (Invalid, NotComparable):  # The report says what is wrong. The scores are still worth having.
        return False
