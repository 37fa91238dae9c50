"""Records when keys were last used, in the background, so that no request waits for it or fails by it."""

import asyncio
from datetime import datetime, timedelta

import structlog

from store.database import Database, now
from store.tenancy import keys

log = structlog.get_logger(__name__)

_INTERVAL = timedelta(minutes=1)


class KeyUse:
    """Writes a key's time at most once a minute. If the database refuses, a later use tries again."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._recent: dict[str, datetime] = {}
        self._unwritten: dict[str, datetime] = {}
        self._writer: asyncio.Task[None] | None = None

    def note(self, key_id: str) -> None:
        at = now()
        if key_id in self._recent and at - self._recent[key_id] < _INTERVAL:
            return
        self._recent[key_id] = self._unwritten[key_id] = at
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def aclose(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer], timeout=1)
            self._writer.cancel()

    async def _write(self) -> None:
        oldest = now() - _INTERVAL
        self._recent = {key_id: at for key_id, at in self._recent.items() if at > oldest}
        while self._unwritten:
            times, self._unwritten = self._unwritten, {}
            try:
                async with self._db.write() as conn:
                    await keys.note_use(conn, times)
            except Exception as error:
                log.info("last use of keys not recorded", error=type(error).__name__)
