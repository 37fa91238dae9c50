"""Routes that find kinds of failure, and put them to use."""

from fastapi import APIRouter

from api.auth import Configurer, ContentConfigurer, ReaderOrConfigurer
from api.dependencies import AppContext, Paged
from engine.access import Name
from services.experiments.run_items import SelectedRuns
from services.failures import drawing, reports, uses
from services.failures.drawing import AnalysisPlan, NewAnalysis
from services.failures.reports import AnalysisSummary, AnalysisView
from services.paging import Page

router = APIRouter(prefix="/api/v1/evaluation/failure-kinds", tags=["kinds of failure"])


@router.post("")
async def find_kinds(
    ctx: AppContext, caller: ContentConfigurer, body: NewAnalysis
) -> AnalysisView | AnalysisPlan:
    """Starts a job that finds and counts the kinds of a version's failures. `dry_run` only gives the cost."""
    if body.dry_run:
        return await drawing.plan(ctx, caller, body)
    return await reports.view(ctx, caller, await drawing.start(ctx, caller, body))


@router.get("")
async def list_analyses(
    ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged, evaluator_id: Name | None = None
) -> Page[AnalysisSummary]:
    return await reports.page(ctx, caller, evaluator_id, paging)


@router.get("/{kinds_job_id}")
async def get_analysis(ctx: AppContext, caller: ReaderOrConfigurer, kinds_job_id: str) -> AnalysisView:
    """Returns the analysis. Its kinds take `content:read` and the policy's `read` cells."""
    return await reports.get(ctx, caller, kinds_job_id)


@router.post("/{kinds_job_id}/cancel")
async def cancel_analysis(ctx: AppContext, caller: Configurer, kinds_job_id: str) -> AnalysisView:
    return await reports.cancel(ctx, caller, kinds_job_id)


@router.post("/{kinds_job_id}/classifier")
async def save_kinds(
    ctx: AppContext, caller: ContentConfigurer, kinds_job_id: str, body: uses.NewClassifier
) -> uses.SavedClassifier:
    """Saves the kinds as a classifier. Their names and descriptions become config, which any reader sees."""
    return await uses.save_classifier(ctx, caller, kinds_job_id, body)


@router.post("/{kinds_job_id}/dataset")
async def add_kind_to_dataset(
    ctx: AppContext, caller: ContentConfigurer, kinds_job_id: str, body: uses.KindToDataset
) -> SelectedRuns:
    """Adds the runs of one kind to a dataset."""
    return await uses.add_to_dataset(ctx, caller, kinds_job_id, body)
