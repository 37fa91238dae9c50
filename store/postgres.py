"""Readying a PostgreSQL connection for use."""

import time
from typing import Any

import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry

IDLE_SECONDS = 1


def forgo_compiling(engine: sa.Engine) -> None:
    """PostgreSQL compiles a statement that it guesses is costly, which takes longer than running it."""

    @sa.event.listens_for(engine, "connect")
    def turn_off(connection: Any, _: Any) -> None:
        connection.cursor().execute("SET jit = off")
        connection.commit()


def ping_after_idling(engine: sa.Engine) -> None:
    """`pool_pre_ping` checks at every use, and most uses are one statement, so it doubles their cost."""

    @sa.event.listens_for(engine, "checkin")
    def note(_: Any, entry: ConnectionPoolEntry) -> None:
        entry.info["returned_at"] = time.monotonic()

    @sa.event.listens_for(engine, "checkout")
    def ping(connection: Any, entry: ConnectionPoolEntry, _: Any) -> None:
        if "returned_at" in entry.info and time.monotonic() - entry.info["returned_at"] >= IDLE_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error:
                raise sa.exc.InvalidatePoolError from None
