"""The `jurat` command: every `app` in `cli/commands/`.

A command module imports what is slow (the server's packages, pydantic, Rich) inside its functions, so that
`--help` stays quick. Its `app` has a name if it is a group of commands, and a module adds to another's
group by importing that `app`.
"""

import gc
import importlib
import os
import pkgutil
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cli import commands
from cli.output import say
from jurat.errors import OWN_ERROR, JuratError

_PACKAGES = (
    "activities",
    "api",
    "cli",
    "clients",
    "engine",
    "jurat",
    "sdk",
    "server",
    "services",
    "store",
    "workflows",
)
_ALLOCATIONS_A_COLLECTION = 20_000
"""At Python's default, the garbage collector spends its time on the SDKs' objects, which never die."""

TASKS = {
    "Get started": "demo dev init doctor",
    "Look at traces": "traces runs search masking",
    "Write and run evaluators": "evaluators checks evaluate evaluations results history approvals tools",
    "Score live traffic": "rules scores explain backfill backfills pause resume monitors webhooks",
    "Find out what went wrong": "why failures mcp",
    "Test before a release": "datasets experiments gates",
    "Check a judge against people": "review labels memory",
    "Control access, spending and configuration": "policy budget keys audit orgs projects apply export",
    "Erase data": "users erasures retention",
    "Run in production": "serve worker migrate",
}
"""The sections of `jurat --help`. Every command is in one."""


class _GroupedByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        summaries = {name: each.get_short_help_str(limit=200) for name, each in self.commands.items()}
        width = max(map(len, summaries))
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), summaries[name]) for name in names.split()])


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jurat {version('jurat')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Jurat scores AI-agent runs. Start with `jurat demo` or `jurat dev`."""


def build(only: Sequence[str] | None = None) -> typer.Typer:
    """Builds the command tree. To start faster, groups not in `only` are listed but left empty."""
    app = typer.Typer(
        cls=_GroupedByTask,
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    modules = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    for part in dict.fromkeys(importlib.import_module(module.name).app for module in modules):
        unused = only is not None and part.info.name and part.info.name not in only
        app.add_typer(typer.Typer(name=part.info.name, help=part.info.help) if unused else part)
    return app


def with_default_command(root: TyperGroup, arguments: list[str]) -> list[str]:
    """Adds `show` or `list` to a group that is named with no command, if that needs no argument."""
    group, rest = root.commands.get(arguments[0]) if arguments else None, arguments[1:]
    if not isinstance(group, TyperGroup) or group.invoke_without_command or rest[:1] == ["--help"]:
        return arguments
    if rest and not rest[0].startswith("-"):
        return arguments
    for name in ("show", "list"):
        if name in group.commands and not any(each.required for each in group.commands[name].params):
            return [arguments[0], name, *rest]
    return arguments


def _unexpected(error: BaseException) -> str:
    """Names the exception's type and its last place in Jurat's code. Its text may quote content."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    root, place = Path(__file__).parents[1], ""
    for frame in traceback.extract_tb(error.__traceback__):
        path = Path(frame.filename)
        if path.is_relative_to(root) and path.relative_to(root).parts[0] in _PACKAGES:
            place = f" at {path.relative_to(root)}:{frame.lineno}"
    cause = f" ({os.strerror(error.errno)})" if isinstance(error, OSError) and error.errno else ""
    return f"Jurat failed with an unexpected {type(error).__name__}{cause}{place}."


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    try:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        root = typer.main.get_group(build(only=sys.argv[1:]))
        root(with_default_command(root, sys.argv[1:]), prog_name="jurat")
    except JuratError as error:
        say(f"Error: {error}", "red", stderr=True)
        sys.exit(error.exit_code)
    except Exception as error:
        print(f"Error: {_unexpected(error)}", file=sys.stderr)
        sys.exit(OWN_ERROR)
    finally:
        gc.freeze()  # Spares the exit a last collection, which takes a server over a second.


if __name__ == "__main__":
    main()
