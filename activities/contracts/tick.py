from temporalio import activity


@activity.defn
async def keep_ticking(shift_seconds: float) -> None:
    """Do every chore once a tick, for this long."""
    raise NotImplementedError
