"""Asking before something that cannot be undone."""

import sys
from typing import Annotated

import typer

from jurat.errors import JuratError

Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


def confirm(yes: bool, doing: str, question: str) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise JuratError(f"{doing} cannot be undone. Add --yes to go ahead.", 2)
    typer.confirm(question, abort=True, err=True)
