"""Looking for text in the database, compressed or not."""

import sqlalchemy as sa

from store.schema import all_tables
from store.tables.traces import run_packs
from tests.support.wire import zstd


async def tables_holding(jurat, word):
    return await holding(jurat.server.db, word)


async def holding(db, word):
    """As stored, and not as parsed: another test leaves a policy that does not parse.

    Packs count as `run_records`, since the tick may move a record there at any time. They are read last, so
    that one which moves meanwhile is not missed.
    """
    async with db.read() as conn:
        found = {
            name
            for name in all_tables().tables.keys() - {run_packs.name}
            if word in repr([tuple(row) for row in await conn.exec_driver_sql(f'SELECT * FROM "{name}"')])
        }
        rows = await conn.execute(sa.select(run_packs.c.record_ids, run_packs.c.data))
    is_packed = any(word in repr((record_ids, zstd.decompress(data))) for record_ids, data in rows)
    return found | {"run_records"} if is_packed else found
