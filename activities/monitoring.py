"""The chore that checks every monitor. A change of state and its event are one write."""

import asyncio

import structlog

from activities.announcing import announce
from activities.resources import Resources
from store import monitors
from store.database import now

log = structlog.get_logger(__name__)


async def check_monitors(res: Resources) -> None:
    async with res.db.read() as conn:
        every = await monitors.every(conn)
    for seen in every:
        at = now()
        async with res.db.read() as conn:
            tally = await monitors.window(conn, seen, at)
        # In a thread, since the first interval imports SciPy, and heartbeats must not wait for that.
        found = await asyncio.to_thread(seen.after, tally, at)
        if found == seen:
            continue
        async with res.db.write() as conn:
            if await monitors.move(conn, seen, found) and found.announced is not seen.announced:
                await announce(res, conn, found.project_id, found.event(tally))
                log.info("monitor changed", monitor_id=found.config.monitor_id, state=found.state)
