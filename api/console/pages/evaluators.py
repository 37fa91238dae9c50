"""Pages that list evaluators and show their versions."""

from fastapi import Request, Response

from api.auth import ReaderOrConfigurer
from api.console import diffs
from api.console.pages.overview import with_units
from api.console.rendering import render
from api.console.routing import Paged, pages
from api.dependencies import AppContext
from engine.access import Scope
from engine.evaluators.versions import Exact
from services.evaluators import evaluators
from services.monitoring import monitors, summaries
from services.paging import Paging
from services.sampling import rules

router = pages("/evaluators")


@router.get("")
async def list_evaluators(
    request: Request, ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged
) -> Response:
    page = await evaluators.page(ctx, caller, paging)
    return await render(request, "evaluators", page=page, rules=await rules.every(ctx, caller))


@router.get("/{evaluator_id}")
async def show_evaluator(
    request: Request,
    ctx: AppContext,
    caller: ReaderOrConfigurer,
    evaluator_id: str,
    version: Exact | None = None,
    against: Exact | None = None,
) -> Response:
    """Shows a version, by default the newest, against another, by default the one before it."""
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    shown = await evaluators.find_version(ctx, caller, evaluator_id, version or evaluator.version_count)
    older = await evaluators.find_version(ctx, caller, evaluator_id, against or max(shown.version - 1, 1))
    all_monitors = (await monitors.page(ctx, caller, Paging(1000))).items
    query = summaries.SummaryQuery(evaluator_id, shown.version)
    summed = (await summaries.summarise(ctx, caller, query)).items if Scope.READ in caller.scopes else []
    return await render(
        request,
        "evaluator",
        warnings=[summary.warning for summary in summed if summary.warning],
        summaries=summed,
        evaluator=evaluator,
        version=shown,
        older=older,
        lines=await diffs.diff_or_notice(ctx.checks, older.definition.fields, shown.definition.fields),
        rules=[
            each for each in await rules.every(ctx, caller) if each.evaluator.evaluator_id == evaluator_id
        ],
        monitors=await with_units(
            ctx,
            caller,
            (each for each in all_monitors if each.evaluator and each.evaluator.evaluator_id == evaluator_id),
        ),
    )
