"""The reports that set a version's verdicts against reviewers' labels, or against later outcomes."""

from fastapi import Request, Response

from api.auth import Reader
from api.console.forms import catch_problem
from api.console.rendering import render
from api.console.routing import pages
from api.dependencies import AppContext
from engine.evaluators.versions import Exact, VersionRef
from services.calibration import agreement
from services.evaluators import evaluators
from services.scores import outcomes
from store.evaluations.lists import EvaluationFilter

router = pages("/review")


@router.get("/agreement/{evaluator_id}")
async def show_agreement(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    evaluator_id: str,
    version: Exact | None = None,
    against: Exact | None = None,
    random_only: bool = False,
) -> Response:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    ref = VersionRef(evaluator_id=evaluator_id, version=version or evaluator.version_count)
    if (await evaluators.find_version(ctx, caller, evaluator_id, ref.version)).config.categories:
        picks = await agreement.choice_report(ctx, caller, ref, random_only)
        return await render(request, "choice_agreement", evaluator=evaluator, ref=ref, report=picks)
    other = VersionRef(evaluator_id=evaluator_id, version=against) if against else None
    report = await agreement.report(ctx, caller, ref, other, random_only)
    rate = await agreement.corrected(ctx, caller, ref)
    return await render(request, "agreement", evaluator=evaluator, ref=ref, report=report, rate=rate)


@router.get("/outcomes/{evaluator_id}")
async def show_outcomes(
    request: Request,
    ctx: AppContext,
    caller: Reader,
    evaluator_id: str,
    version: Exact | None = None,
    outcome: str = "",
) -> Response:
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    ref, report = VersionRef(evaluator_id=evaluator_id, version=version or evaluator.version_count), None
    with catch_problem() as caught:
        report = (
            await outcomes.report(ctx, caller, ref, outcome.strip(), EvaluationFilter()) if outcome else None
        )
    return await render(request, "outcomes", caught.problem, evaluator=evaluator, ref=ref, report=report)
