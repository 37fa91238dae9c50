"""Connections to SQLite or PostgreSQL. Query modules take a `Connection` from `read()` or `write()`."""

import asyncio
import select
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from datetime import UTC, datetime
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from store.sqlite import WRITER_PRAGMAS, connect
from store.write_faults import WriteFault, WriteHealth, write_fault_of

Connection = AsyncConnection
Row = sa.Row[*tuple[Any, ...]]
Upsert = postgresql.Insert | sqlite.Insert

_DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
}
_INSERTS: dict[str, Callable[[sa.Table], Upsert]] = {"sqlite": sqlite.insert, "postgresql": postgresql.insert}
_WAIT_SECONDS = 15
_POOL_SIZE = 10
_TRUSTED_SECONDS = 1
_NETWORK_LIMITS = {
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
"""These make a connection to a vanished host fail in a minute, not the default two hours."""


class StoreUnavailable(Exception):
    """The database is down or overloaded, or has a `fault` that stops writes. The work may succeed later."""

    def __init__(self, *args: object, fault: WriteFault | None = None) -> None:
        super().__init__(*args)
        self.fault = fault


class Database:
    def __init__(self, url: str) -> None:
        parsed = _parse_url(url)
        self.location = parsed.render_as_string(hide_password=True)
        self.is_postgres = parsed.get_backend_name() != "sqlite"
        if not self.is_postgres:
            # With one write connection, writers queue here instead of spinning on SQLite's lock.
            self._write_slots = asyncio.Semaphore(1)
            self._writer = _sqlite_engine(parsed, 1, *WRITER_PRAGMAS)
            sa.event.listen(self._writer.sync_engine, "begin", _begin_writing)
            self._reader = _sqlite_engine(parsed, 4)
        else:
            self._write_slots = asyncio.Semaphore(_POOL_SIZE)
            self._writer = _engine(parsed, _POOL_SIZE, connect_args=_NETWORK_LIMITS)
            _test_doubtful_connections(self._writer.sync_engine)
            _configure_postgres_sessions(self._writer.sync_engine)
            self._reader = self._writer.execution_options(isolation_level="AUTOCOMMIT")
        self._party_slots = WeakValueDictionary[str, asyncio.Semaphore]()
        self.write_health = WriteHealth(self._writer.sync_engine)
        self.large_read = asyncio.Lock()
        """Held while a very large run is read and parsed, which takes three times its size in memory."""

    @property
    def is_busy(self) -> bool:
        """Whether a write would have to wait for its turn."""
        return self._write_slots.locked()

    @asynccontextmanager
    async def read(self) -> AsyncIterator[Connection]:
        """Opens a connection for reading. Do not nest it in another read or write.

        Each statement sees what was committed when it began.
        """
        async with _translate_outages(), self._reader.connect() as conn:
            yield conn

    @asynccontextmanager
    async def write(self, party: str | None = None) -> AsyncIterator[Connection]:
        """Opens a transaction that commits on exit. Call nothing slow inside: SQLite has one writer.

        Writes that may come by the hundred name a `party`, such as their project. They wait among themselves
        first, so that another's write is never behind more than a few of them.
        """
        async with (
            _acquire_slot(self._slots_of(party)) if party else nullcontext(),
            _acquire_slot(self._write_slots),
            _translate_outages(),
            self._writer.begin() as conn,
        ):
            yield conn

    def _slots_of(self, party: str) -> asyncio.Semaphore:
        """On SQLite, one writes while the next stands ready."""
        return self._party_slots.setdefault(party, asyncio.Semaphore(_POOL_SIZE if self.is_postgres else 2))

    async def ping(self) -> None:
        async with self.read() as conn:
            await conn.execute(sa.select(1))

    async def aclose(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


def now() -> datetime:
    return datetime.now(UTC)


def upsert(conn: Connection, table: sa.Table) -> Upsert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return _INSERTS[conn.dialect.name](table)


def prepared(
    table: sa.Table, finish: Callable[[Upsert], sa.Executable]
) -> Callable[[Connection], sa.Executable]:
    """Builds an upsert once for each dialect, since building a statement takes longer than running it."""
    built = {dialect: finish(insert(table)) for dialect, insert in _INSERTS.items()}
    return lambda conn: built[conn.dialect.name]


async def take_lock(conn: Connection, name: str) -> None:
    """Takes a named lock until the transaction ends. SQLite needs none, as it has one writer."""
    if conn.dialect.name == "postgresql":
        await conn.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(name, 0))))


@asynccontextmanager
async def _acquire_slot(slots: asyncio.Semaphore) -> AsyncIterator[None]:
    """Queues writers in order of arrival. The pool alone lets newcomers overtake, which starves others."""
    try:
        async with asyncio.timeout(_WAIT_SECONDS if slots.locked() else None):
            await slots.acquire()
    except TimeoutError as error:
        raise StoreUnavailable from error
    try:
        yield
    finally:
        slots.release()


@asynccontextmanager
async def _translate_outages() -> AsyncIterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
        if _is_statement_error(getattr(error, "orig", None)):
            raise
        raise StoreUnavailable(fault=write_fault_of(getattr(error, "orig", None))) from error
    except sa.exc.InternalError as error:
        if fault := write_fault_of(error.orig):
            raise StoreUnavailable(fault=fault) from error
        raise


def _is_statement_error(error: BaseException | None) -> bool:
    """Whether the SQL is invalid or a value too large. Drivers report these like outages."""
    over_a_postgres_limit = (getattr(error, "sqlstate", None) or "").startswith("54")
    return over_a_postgres_limit or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR


def _parse_url(url: str) -> sa.URL:
    try:
        parsed = sa.make_url(url)
        return parsed.set(drivername=_DRIVERS[parsed.get_backend_name()])
    except (sa.exc.ArgumentError, KeyError, ValueError):
        raise ValueError("Use postgresql://user:password@host/name or sqlite:///path/to/jurat.db.") from None


def _engine(url: sa.URL, connections: int, **options: Any) -> AsyncEngine:
    # Parameters hold content, and would otherwise appear in error text.
    return create_async_engine(
        url,
        hide_parameters=True,
        pool_size=connections,
        max_overflow=0,
        pool_timeout=_WAIT_SECONDS,
        **options,
    )


def _configure_postgres_sessions(engine: sa.Engine) -> None:
    """Turns off JIT compilation on a direct connection, and prepared statements on one through a pooler.

    Compiling a statement takes longer than running it. But a pooler in transaction mode shares each session
    among its clients, so nothing may be left in one. A pooler shows itself by giving its client a made-up
    process id.
    """

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: Any) -> None:
        driver, cursor = connection.driver_connection, connection.cursor()
        cursor.execute("SELECT pg_backend_pid()")
        if cursor.fetchone()[0] == driver.info.backend_pid:
            cursor.execute("SET jit = off")
        else:
            driver.prepare_threshold = None
        connection.commit()


def _test_doubtful_connections(engine: sa.Engine) -> None:
    """Pings a pooled connection before use, unless it has just worked and the server has said nothing since.

    A server that ends a session says so. `pool_pre_ping` would add a round trip to every read.
    """

    @sa.event.listens_for(engine, "checkin")
    def note_use(_: Any, record: Any) -> None:
        record.info["used_at"] = time.monotonic()

    @sa.event.listens_for(engine, "checkout")
    def test(connection: Any, record: Any, _: Any) -> None:
        try:
            news = select.poll()
            news.register(connection.driver_connection.fileno(), select.POLLIN)
            if time.monotonic() - record.info.get("used_at", 0) > _TRUSTED_SECONDS or news.poll(0):
                engine.dialect.do_ping(connection)
        except engine.dialect.loaded_dbapi.Error as error:
            raise sa.exc.InvalidatePoolError from error


def _sqlite_engine(url: sa.URL, connections: int, *pragmas: str) -> AsyncEngine:
    creator = partial(connect, url.database or "", _WAIT_SECONDS, *pragmas)
    return _engine(url, connections, async_creator=creator)


def _begin_writing(conn: sa.Connection) -> None:
    conn.exec_driver_sql("BEGIN IMMEDIATE")
