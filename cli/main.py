"""The `jurat` command: every `app` in `cli/commands/`.

A command module imports what is slow (the server's packages, pydantic) inside its functions, so that
`--help` stays quick. Its `app` has a name if it is a group of commands, and a module adds to another's
group by importing that `app`.
"""

import importlib
import pkgutil
import sys

import typer

from cli import commands
from cli.errors import CommandError
from cli.output import say


def build() -> typer.Typer:
    app = typer.Typer(
        help="Jurat scores AI-agent runs. Start with `jurat demo` or `jurat dev`.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    modules = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    for part in dict.fromkeys(importlib.import_module(module.name).app for module in modules):
        app.add_typer(part)
    return app


def main() -> None:
    try:
        build()(prog_name="jurat")
    except CommandError as error:
        say(f"Error: {error}", "red", stderr=True)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
