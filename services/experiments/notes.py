"""The notes of a report: why scores or traces are missing, and what to do about it."""

from collections.abc import AsyncIterator, Sequence

from engine.access import Caller, Scope
from engine.evaluations.outcomes import State
from engine.experiments.answers import AnswerStage
from engine.experiments.experiment import Experiment, ExperimentState
from engine.experiments.report import Summary
from engine.experiments.scorecard import MissingScore
from services.context import Context
from services.evaluations import results
from services.experiments.trace_problems import explain_traces
from services.paging import Paging
from store.evaluations.lists import EvaluationFilter
from store.experiments import answers

_EXPLAINED = (MissingScore.UNMEASURED, MissingScore.WITHHELD, MissingScore.OVER_BUDGET, MissingScore.FAILED)


async def notes_on(
    ctx: Context, caller: Caller, experiment: Experiment, summaries: Sequence[Summary]
) -> tuple[str, ...]:
    notes = [note async for note in _reasons(ctx, caller, experiment, summaries)]
    async with ctx.db.read() as conn:
        stages = (await answers.stages(conn, [experiment]))[experiment.serial]
    if resumable := stages[AnswerStage.RESUMABLE]:
        notes.append(
            f"{resumable:,} of the answers may still get a score. Without --embedded their outputs are kept, "
            f"and `jurat experiments resume {experiment.experiment_id}` scores them without calling the "
            "target." + (" If the simulator failed, give it the target too." if experiment.simulator else "")
        )
    elif (
        experiment.state is ExperimentState.FINISHED
        and not experiment.stopped_early
        and any(MissingScore.OVER_BUDGET in each.coverage.gaps for each in summaries)
    ):
        notes.append("The unscored outputs are no longer kept, so only a new experiment can score them.")
    if any(MissingScore.ERASED in each.coverage.gaps for each in summaries):
        notes.append(
            "Erased items count as missing coverage. For a version without them, run `jurat datasets export "
            f"{experiment.dataset} FILE --without-erased`, and import the file."
        )
    notes += [
        f"{each.evaluator} saw only part of some evidence, and may have missed a fault. "
        "Set template_version: 2, or if it is set, raise max_evidence_chars."
        for each in summaries
        if each.coverage.evidence_cut
    ]
    return (*notes, *await explain_traces(ctx, caller, experiment))


async def _reasons(
    ctx: Context, caller: Caller, experiment: Experiment, summaries: Sequence[Summary]
) -> AsyncIterator[str]:
    """One evaluation's reason for each sort of missing score, if the caller may list evaluations."""
    for summary in summaries if Scope.READ in caller.scopes else ():
        for gap in (gap for gap in _EXPLAINED if gap in summary.coverage.gaps):
            wanted = EvaluationFilter(
                job_id=experiment.experiment_id, evaluator_id=summary.evaluator, state=State(gap)
            )
            for first in (await results.page(ctx, caller, wanted, Paging(limit=1))).items:
                count = f"{summary.coverage.gaps[gap]:,} {gap.replace('_', ' ')}"
                yield f"{summary.evaluator}, {count}, such as {first.subject_ref}: {first.reason}"
