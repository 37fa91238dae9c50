"""Asks PostgreSQL for a query's results in binary.

By default it sends bytes as hexadecimal text, which doubles their size on the wire and in the driver's
buffer. SQLAlchemy has no option for this, so the driver's cursor factory is changed for the one query.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from store.database import Connection, Row

_BINARY_FORMAT = 1
"""libpq's code for it. Naming psycopg's constant would import psycopg on SQLite too."""


async def fetch_all(
    conn: Connection, query: sa.Executable, parameters: Mapping[str, object]
) -> Sequence[Row]:
    """Runs a query whose rows hold many bytes."""
    if conn.dialect.name != "postgresql":
        return (await conn.execute(query, parameters)).all()
    driver: Any = (await conn.get_raw_connection()).driver_connection
    text_cursor = driver.cursor_factory

    def binary_cursor(*arguments: Any, **options: Any) -> Any:
        cursor = text_cursor(*arguments, **options)
        cursor.format = _BINARY_FORMAT
        return cursor

    driver.cursor_factory = binary_cursor
    try:
        return (await conn.execute(query, parameters)).all()
    finally:
        driver.cursor_factory = text_cursor
