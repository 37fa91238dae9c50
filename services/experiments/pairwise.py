"""What a pairwise judge needs before an experiment begins: answers that another experiment kept."""

import asyncio

from engine.access import Caller, Scope
from engine.experiments.experiment import Experiment, ExperimentState
from engine.experiments.matching import match_items
from engine.experiments.scorecard import Scorecard
from engine.validation import Invalid
from services.context import Context
from services.experiments.experiments import find, require_outputs, scorecard
from services.problems import Problem, require


async def pair_items(
    ctx: Context, caller: Caller, draft: Experiment, blank: Scorecard
) -> tuple[Experiment, dict[str, str]]:
    """Returns the baseline, and its id for each of the draft's items that it shares."""
    # The judge's picks could reveal the baseline's answers to whoever writes its instructions.
    require(caller, Scope.CONTENT_READ)
    baseline = None
    if draft.baseline_name and not draft.baseline_is_file:
        baseline = await find(ctx, caller, draft.baseline_name)
    if baseline is None or not baseline.keep_outputs:
        raise Problem(
            409,
            "outputs_not_kept",
            "A pairwise judge needs a baseline whose answers were kept. Run one on this server with "
            "--keep-outputs and without that judge, and then promote it or name it with --baseline.",
        )
    matching = await asyncio.to_thread(
        match_items, await scorecard(ctx, caller, baseline.experiment_id), blank
    )
    if not matching.baseline_ids:
        detail = f"{draft.baseline_name} has none of these items, so a pairwise judge has nothing to compare."
        raise Problem(409, "not_comparable", detail)
    return baseline, matching.baseline_ids


async def source_of_answers(
    ctx: Context, caller: Caller, name: str, dataset: int, repetitions: int
) -> Experiment:
    """Finds the experiment whose answers a new one is to score. `dataset` is the key of the new one's."""
    source = await find(ctx, require(caller, Scope.CONTENT_READ), name)
    if source.state is not ExperimentState.FINISHED or source.stopped_early:
        detail = f"The experiment {name} has not answered every item. Use one that ran to its end."
        raise Problem(409, "experiment_not_finished", detail)
    if (source.dataset.key, source.repetitions) != (dataset, repetitions):
        raise Invalid(
            "answers_of", f"{name} ran on {source.dataset} with {source.repetitions} repetitions. Give those."
        )
    require_outputs(source)
    return source
