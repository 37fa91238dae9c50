from temporalio import activity

from engine.sampling.backfills import BackfillState


@activity.defn
async def advance_backfill(backfill_id: str) -> BackfillState:
    """Score a page with a free evaluator, or keep a judge supplied for a while."""
    raise NotImplementedError


@activity.defn
async def cancel_backfill(backfill_id: str) -> None:
    raise NotImplementedError
