"""Each evaluator's last word on several runs, for a list of them. It holds no content."""

from collections.abc import Collection

from api.context import Context
from engine.access import Caller
from store import run_scores
from store.run_scores import RunScore


async def of_runs(ctx: Context, caller: Caller, run_ids: Collection[str]) -> list[RunScore]:
    async with ctx.db.read() as conn:
        return await run_scores.of_runs(conn, caller.project_id, run_ids)
