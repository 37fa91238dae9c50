"""The operator's commands for organisations and projects. They use the database, and need no key."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands.server import DataDir
from cli.output import AsJson, print_fields, print_json, print_list
from jurat.errors import JuratError

if TYPE_CHECKING:
    from engine.access import Project
    from store.database import Connection

app = typer.Typer()
orgs = typer.Typer(
    name="orgs", help="Make organisations, which hold projects and a budget.", no_args_is_help=True
)
projects = typer.Typer(name="projects", help="Make and list projects.", no_args_is_help=True)
app.add_typer(orgs)
app.add_typer(projects)


@orgs.command("create")
def create_organisation(
    name: str,
    project: Annotated[str | None, typer.Option(help="Its first project's name, if not the same.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make an organisation and its first project, and print a key with every scope."""
    from store.tenancy import projects as stored

    _check(name, project or name)
    _print_new_key(lambda conn: stored.create_organisation(conn, name, project or name), data_dir, as_json)


@projects.command("create")
def create_project(
    name: str,
    org: Annotated[str | None, typer.Option(help="The organisation's name, if not the first.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a project, and print a key with every scope."""
    from store.tenancy import projects as stored

    _check(name)
    _print_new_key(lambda conn: stored.create_project(conn, name, org), data_dir, as_json)


@projects.command("key")
def make_key(name: str, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Print a new key with every scope, for a project whose admin keys are lost or revoked."""
    from store.tenancy import projects as stored

    async def find(conn: "Connection") -> "Project":
        if project := await stored.find(conn, name):
            return project
        raise JuratError(f"No project is named {name}. `jurat projects list` shows them.")

    _check(name)
    _print_new_key(find, data_dir, as_json)


@projects.command("list")
def list_projects(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List every organisation's projects."""
    import asyncio

    from server import database
    from server.settings import Settings
    from store.tenancy import projects as stored

    async def read() -> list[dict[str, object]]:
        async with database.opened(Settings.load().in_folder(data_dir)) as db, db.read() as conn:
            found = await stored.with_organisation_names(conn)
        return [{"organisation": org, "project": p.name, "is_first": p.is_first} for org, p in found]

    columns = {"ORGANISATION": "organisation", "PROJECT": "project", "SETS THE BUDGET": "is_first"}
    print_list(asyncio.run(read()), as_json, columns, "No projects.")


def _check(*names: str) -> None:
    from pydantic import TypeAdapter, ValidationError

    from engine.access import Name

    for name in names:
        try:
            TypeAdapter(Name).validate_python(name)
        except ValidationError:
            raise JuratError(
                f"{name!r} cannot be a name. Use up to 100 letters, digits, _ . and -."
            ) from None


def _print_new_key(
    make: Callable[["Connection"], Awaitable["Project"]], data_dir: Path | None, as_json: bool
) -> None:
    import asyncio

    from engine.access import OPERATOR, Scope
    from server import database
    from server.settings import Settings
    from store.tenancy import keys

    async def write() -> dict[str, str]:
        async with database.opened(Settings.load().in_folder(data_dir)) as db, db.write() as conn:
            project, secret = await make(conn), keys.new_secret()
            await keys.add(conn, project.project_id, "operator", Scope, secret, OPERATOR)
        return {"project": project.name, "key": secret}

    made = asyncio.run(write())
    if as_json:
        print_json(made)
    else:
        print_fields({"Project": made["project"], "Key, shown only this once": made["key"]})
