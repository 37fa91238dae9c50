"""Routes for evaluators, their versions, and the tools and checks that they may call."""

from fastapi import APIRouter, Response

from api.auth import Configurer, ContentReader, ReaderOrConfigurer
from api.dependencies import AppContext, Paged
from api.preconditions import SeenRevision, set_etag
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.versions import Exact
from services.evaluators import checks, evaluators, tools
from services.evaluators.evaluators import EvaluatorView, NewEvaluator, NewVersion, VersionView, Written
from services.paging import Page

router = APIRouter(prefix="/api/v1/evaluation", tags=["evaluators"])


@router.post("/evaluators")
async def create_evaluator(ctx: AppContext, caller: Configurer, body: NewEvaluator) -> Written:
    return await evaluators.create(ctx, caller, body)


@router.post("/evaluators/ensure")
async def ensure_version(ctx: AppContext, caller: Configurer, body: NewEvaluator) -> VersionView:
    """Returns the version with this definition, and creates the evaluator or version if need be."""
    return await evaluators.ensure(ctx, caller, body)


@router.get("/evaluators")
async def list_evaluators(ctx: AppContext, caller: ReaderOrConfigurer, paging: Paged) -> Page[EvaluatorView]:
    return await evaluators.page(ctx, caller, paging)


@router.get("/evaluators/{evaluator_id}")
async def get_evaluator(
    ctx: AppContext, caller: ReaderOrConfigurer, evaluator_id: str, response: Response
) -> EvaluatorView:
    """Returns the evaluator. Its `ETag` changes with each new version."""
    evaluator = await evaluators.get(ctx, caller, evaluator_id)
    set_etag(response, evaluator.version_count)
    return evaluator


@router.post("/evaluators/{evaluator_id}/versions")
async def add_version(
    ctx: AppContext,
    caller: Configurer,
    evaluator_id: str,
    body: NewVersion,
    seen: SeenRevision,
    response: Response,
) -> Written:
    """Adds a version. `If-Match` takes the evaluator's `ETag`."""
    written = await evaluators.add_version(ctx, caller, evaluator_id, body, seen)
    set_etag(response, written.evaluator.version_count)
    return written


@router.get("/evaluators/{evaluator_id}/versions")
async def list_versions(
    ctx: AppContext, caller: ReaderOrConfigurer, evaluator_id: str, paging: Paged
) -> Page[VersionView]:
    return await evaluators.versions(ctx, caller, evaluator_id, paging)


@router.get("/evaluators/{evaluator_id}/versions/{version}")
async def get_version(
    ctx: AppContext, caller: ReaderOrConfigurer, evaluator_id: str, version: Exact
) -> VersionView:
    return evaluators.view_of(await evaluators.find_version(ctx, caller, evaluator_id, version))


@router.get("/tools")
async def list_tools(ctx: AppContext, caller: ReaderOrConfigurer) -> tools.ToolList:
    return await tools.catalogue(ctx, caller)


@router.get("/checks")
async def list_checks(ctx: AppContext, caller: ReaderOrConfigurer) -> checks.CheckList:
    """Lists the functions that a code evaluator can call."""
    return await checks.catalogue(ctx, caller)


@router.get("/variables")
async def get_variables(
    ctx: AppContext, caller: ContentReader, subject_ref: str, subject_kind: SubjectKind = SubjectKind.RUN
) -> checks.Variables:
    """Returns a subject as an expression or a function is given it."""
    return await checks.variables_of(ctx, caller, subject_kind, subject_ref)
