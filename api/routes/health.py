import asyncio

from fastapi import APIRouter

from api.context import AppContext

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def is_alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
async def is_ready(ctx: AppContext) -> dict[str, str]:
    """503 unless both the database and Temporal answer."""
    await asyncio.gather(ctx.db.ping(), ctx.orchestrator.ping())
    return {"status": "ready"}
