"""Organisations and their projects."""

import secrets
from collections.abc import Collection

import sqlalchemy as sa

from engine.access import Project
from store.database import Connection, Row, now, take_lock
from store.tables.tenancy import organisations, projects


class TenancyError(Exception):
    """A name is taken or unknown. The message says which."""


async def create_organisation(conn: Connection, name: str, project_name: str) -> Project:
    await take_lock(conn, "tenancy")
    if await _organisation_id(conn, name):
        raise TenancyError(f"There is already an organisation named {name}. Choose another name.")
    organisation_id = secrets.token_hex(6)
    await conn.execute(
        organisations.insert().values(organisation_id=organisation_id, name=name, created_at=now())
    )
    return await _insert(conn, Project(secrets.token_hex(6), project_name, organisation_id, is_first=True))


async def create_project(conn: Connection, name: str, organisation_name: str | None) -> Project:
    """Adds a project to the named organisation, or else to the first."""
    await take_lock(conn, "tenancy")
    if organisation_name is None:
        organisation_id: str | None = (await ensure_first(conn)).organisation_id
    else:
        organisation_id = await _organisation_id(conn, organisation_name)
    if organisation_id is None:
        raise TenancyError(f"No organisation is named {organisation_name}. Make it with `jurat orgs create`.")
    return await _insert(conn, Project(secrets.token_hex(6), name, organisation_id, is_first=False))


async def ensure_first(conn: Connection) -> Project:
    """Returns the first organisation's first project. In an empty database, it makes both as `default`."""
    await take_lock(conn, "tenancy")
    row = (await conn.execute(projects.select().order_by(projects.c.created_at).limit(1))).first()
    return from_row(row) if row else await create_organisation(conn, "default", "default")


async def lock_configuration(conn: Connection, project_id: str) -> None:
    """Puts changes of a project's settings in one order, so that each sees what it replaces."""
    await take_lock(conn, f"configuration {project_id}")


async def get(conn: Connection, project_id: str) -> Project:
    return from_row((await conn.execute(projects.select().where(projects.c.project_id == project_id))).one())


async def find(conn: Connection, name: str) -> Project | None:
    row = (await conn.execute(projects.select().where(projects.c.name == name))).first()
    return from_row(row) if row else None


async def named(conn: Connection, names: Collection[str]) -> list[Project]:
    query = projects.select().where(projects.c.name.in_(names)).order_by(projects.c.name)
    return [from_row(row) for row in await conn.execute(query)]


async def with_organisation_names(conn: Connection) -> list[tuple[str, Project]]:
    query = sa.select(projects, organisations.c.name.label("organisation")).join(organisations)
    return [
        (row.organisation, from_row(row)) for row in await conn.execute(query.order_by(projects.c.created_at))
    ]


def from_row(row: Row) -> Project:
    return Project(row.project_id, row.name, row.organisation_id, row.is_first)


async def _organisation_id(conn: Connection, name: str) -> str | None:
    query = sa.select(organisations.c.organisation_id).where(organisations.c.name == name)
    found: str | None = await conn.scalar(query)
    return found


async def _insert(conn: Connection, project: Project) -> Project:
    if await find(conn, project.name):
        raise TenancyError(f"There is already a project named {project.name}. Choose another name.")
    await conn.execute(projects.insert().values(**vars(project), created_at=now()))
    return project
