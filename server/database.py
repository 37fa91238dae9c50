"""Opening the database for a command, with its failures put as things to do."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from engine.access import OPERATOR, Scope
from jurat.errors import JuratError
from server.settings import Settings
from store import schema
from store.database import Database, StoreUnavailable
from store.tenancy import keys, projects


@asynccontextmanager
async def opened(settings: Settings, migrating: bool = False) -> AsyncIterator[Database]:
    try:
        db = Database(settings.database)
    except (ValueError, OSError) as error:
        raise JuratError(f"JURAT_DATABASE_URL does not name a database. {error}") from None
    try:
        await (schema.migrate(db) if migrating else schema.require_current(db))
        yield db
    except schema.SchemaMismatch as error:
        raise JuratError(f"{error} The database is {db.location}.") from None
    except projects.TenancyError as error:
        raise JuratError(str(error)) from None
    except StoreUnavailable as error:
        if fault := error.fault:
            raise JuratError(f"{fault.detail} {fault.remedy} The database is {db.location}.") from None
        cause = str(getattr(error.__cause__, "orig", "it is overloaded")).partition("\n")[0]
        raise JuratError(
            f"Cannot use the database at {db.location}: {cause}. Check JURAT_DATABASE_URL."
        ) from None
    finally:
        await db.aclose()


async def bootstrap(db: Database, settings: Settings, even_if_keys_exist: bool = False) -> str | None:
    """Make the first organisation, project and key. Returns a key only if it had to invent one."""
    given = settings.bootstrap_key and settings.bootstrap_key.get_secret_value().strip()
    async with db.write() as conn:
        project = await projects.ensure_first(conn)
        if not given and not even_if_keys_exist and await keys.any_exist(conn):
            return None
        secret = given or keys.new_secret()
        await keys.add(conn, project.project_id, "bootstrap", Scope, secret, OPERATOR)
    return None if given else secret
