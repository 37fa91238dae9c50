"""Routes for what a project's experiments do unless they are told otherwise."""

from fastapi import APIRouter, Response

from api.auth import Admin, ReaderOrAdmin
from api.dependencies import AppContext
from api.preconditions import SeenRevision, set_etag
from services.experiments import settings
from services.experiments.settings import ExperimentSettings

router = APIRouter(prefix="/api/v1/experiment-settings", tags=["experiments"])


@router.get("")
async def get_experiment_settings(
    ctx: AppContext, caller: ReaderOrAdmin, response: Response
) -> ExperimentSettings:
    set_etag(response, found := await settings.get(ctx, caller))
    return found


@router.put("")
async def put_experiment_settings(
    ctx: AppContext, caller: Admin, body: ExperimentSettings, seen: SeenRevision, response: Response
) -> ExperimentSettings:
    """Sets whether new experiments keep their outputs. Those that have begun do not change."""
    set_etag(response, body)
    return await settings.put(ctx, caller, body, seen)
