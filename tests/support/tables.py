from store.schema import all_tables


async def tables_holding(jurat, word):
    """As stored, and not as parsed: another test leaves a policy that does not parse."""
    async with jurat.server.db.read() as conn:
        return {
            name
            for name in all_tables().tables
            if word in repr([tuple(row) for row in await conn.exec_driver_sql(f'SELECT * FROM "{name}"')])
        }
