"""The scores by which a project's runs can be selected or sorted, spelt as a `where` takes them."""

from engine.access import Caller
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.kinds import EvaluatorKind
from services.context import Context
from services.evaluators import evaluators
from services.paging import Paging
from store.scores import outside

ONLY_IN_EXPERIMENTS = (EvaluatorKind.OUTPUT_CHECK, EvaluatorKind.SIMULATED_USER)


async def of_runs(ctx: Context, caller: Caller) -> list[str]:
    """Returns each evaluator of runs, its criteria if it has several, and the recent outside scores."""
    names = []
    for each in (await evaluators.page(ctx, caller, Paging(1000))).items:
        if each.version_count and each.kind not in ONLY_IN_EXPERIMENTS:
            config = (await ctx.versions.get(caller.project_id, each.evaluator_id, each.version_count)).config
            if config.can_answer(SubjectKind.RUN):
                own, criteria = f"result:{each.evaluator_id}", config.criterion_names
                names += [own, *(f"{own}/{name}" for name in criteria if len(criteria) > 1)]
    async with ctx.db.read() as conn:
        return names + [f"score:{name}" for name in await outside.recent_names(conn, caller.project_id)]
