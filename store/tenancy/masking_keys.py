"""Each project's random key for masking. It never changes, so a process reads it once."""

import secrets

import sqlalchemy as sa

from store.database import Database, upsert
from store.tables.masking import masking_keys


class MaskingKeys:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._known: dict[str, bytes] = {}

    async def find(self, project_id: str) -> bytes | None:
        """Returns None if the project has never masked."""
        if project_id not in self._known:
            async with self._db.read() as conn:
                secret = await conn.scalar(sa.select(masking_keys.c.secret).filter_by(project_id=project_id))
            if secret is None:
                return None
            self._known[project_id] = bytes.fromhex(secret)
        return self._known[project_id]

    async def ensure(self, project_id: str) -> bytes:
        """Call it outside any transaction, since it may write. Of two that race, the first key stands."""
        while (key := await self.find(project_id)) is None:
            async with self._db.write() as conn:
                new = upsert(conn, masking_keys).values(project_id=project_id, secret=secrets.token_hex(32))
                await conn.execute(new.on_conflict_do_nothing())
        return key
