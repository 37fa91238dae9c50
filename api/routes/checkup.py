from fastapi import APIRouter

from api.auth import Admin
from api.context import AppContext
from api.services import checkup

router = APIRouter(prefix="/api/v1", tags=["health"])


@router.post("/checkup")
async def run_checkup(ctx: AppContext, caller: Admin, body: checkup.CheckupRequest) -> checkup.Report:
    """The checks of `jurat doctor`. It answers 200 whatever they find: read `healthy`."""
    return await checkup.run(ctx, caller, body)
