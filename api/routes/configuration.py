from fastapi import APIRouter

from api.auth import Configurer, Reader
from api.context import AppContext
from api.services.configuration import applying, exporting

router = APIRouter(prefix="/api/v1/configuration", tags=["configuration"], max_body_size=8 << 20)


@router.get("")
async def export_configuration(ctx: AppContext, caller: Reader) -> exporting.Folder:
    """Evaluators, rules, monitors, policy and budget, as the files that `apply` takes."""
    return await exporting.export(ctx, caller, {})


@router.post("/export")
async def export_into_folder(ctx: AppContext, caller: Reader, body: exporting.Present) -> exporting.Folder:
    """The same, under the paths and in the words of a folder that exists. It changes nothing."""
    return await exporting.export(ctx, caller, body.files)


@router.post("/apply")
async def apply_configuration(ctx: AppContext, caller: Configurer, body: applying.Apply) -> applying.Applied:
    """All of it or none. Changing the policy or the budget also takes `admin`."""
    return await applying.apply(ctx, caller, body)
