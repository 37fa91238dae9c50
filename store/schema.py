"""Checks and migrates the database's schema, through Alembic."""

import importlib
import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from store import columns, tables
from store.database import Database, take_lock


class SchemaMismatch(Exception):
    """The schema is older or newer than this release. The message says which, and what to do."""


def all_tables() -> sa.MetaData:
    for module in pkgutil.iter_modules(tables.__path__, f"{tables.__name__}."):
        importlib.import_module(module.name)
    return columns.metadata


def is_in_tables(name: str | None, *_: object) -> bool:
    """Whether `all_tables` should describe this table or index.

    The full-text indexes differ by database, and partitions come and go.
    """
    return not re.search(r"_terms_index|^run_packs_\d", name or "")


def alembic_config(conn: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


async def migrate(db: Database) -> None:
    """Applies the missing migrations in one transaction. Processes that start together take turns."""
    async with db.write() as conn:
        await take_lock(conn, "migrate")
        if not await conn.run_sync(_is_current):
            await conn.run_sync(_upgrade)


async def require_current(db: Database) -> None:
    async with db.read() as conn:
        if not await conn.run_sync(_is_current):
            raise SchemaMismatch("The database's schema is behind this release. Run `jurat migrate`.")


def _upgrade(conn: sa.Connection) -> None:
    with _without_cascades(conn):
        command.upgrade(alembic_config(conn), "head")


@contextmanager
def _without_cascades(conn: sa.Connection) -> Iterator[None]:
    """Runs the block in a transaction of its own, with SQLite's foreign keys off.

    SQLite alters a table by copying and dropping it, and the drop would delete every row that refers to it.
    The setting can be changed only between transactions.
    """
    if conn.dialect.name != "sqlite":
        yield
        return
    for statement in ("COMMIT", "PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE"):
        conn.exec_driver_sql(statement)
    try:
        yield
        conn.exec_driver_sql("COMMIT")
    except BaseException:
        conn.invalidate()  # Closing it rolls back, and the next connection enforces foreign keys again.
        raise
    conn.exec_driver_sql("PRAGMA foreign_keys=ON")


def _is_current(conn: sa.Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config())
    found = MigrationContext.configure(conn).get_current_revision()
    if found is not None and found not in {script.revision for script in scripts.walk_revisions()}:
        raise SchemaMismatch(f"A newer Jurat wrote this database (schema {found}). Upgrade Jurat to open it.")
    return found == scripts.get_current_head()
