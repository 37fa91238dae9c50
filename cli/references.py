"""Evaluator versions as they are typed and shown: `name@3`, or `name@sha256:…`."""

from typing import Annotated, Literal

import typer

from jurat.client import Json, segment
from jurat.errors import CommandError

Kind = Literal["run", "step", "session"]
VersionArgument = Annotated[str, typer.Argument(metavar="EVALUATOR@VERSION", help="Such as grounded@1.")]
EvaluatorOption = Annotated[str | None, typer.Option("--evaluator", help="NAME, or NAME@VERSION.")]
Python = Annotated[
    str | None, typer.Option(help="The interpreter that runs your checks. Default: the active environment's.")
]


def version_ref(text: str) -> dict[str, str | int]:
    name, _, version = text.partition("@")
    if not version:
        raise CommandError(
            f"Name the version too, as in {name}@1: there is no latest. `jurat evaluators list` shows them."
        )
    return {"evaluator_id": name, "version": int(version) if version.isdecimal() else version}


def version_path(text: str) -> str:
    ref = version_ref(text)
    return (
        f"/evaluation/evaluators/{segment(str(ref['evaluator_id']))}/versions/{segment(str(ref['version']))}"
    )


def evaluator_filter(text: str | None) -> dict[str, str | None]:
    name, _, version = (text or "").partition("@")
    return {"evaluator_id": name or None, "version": version or None}


def version_name(holder: Json) -> str:
    """Returns `name@version` for any API object that has an `evaluator`."""
    return f"{holder['evaluator']['evaluator_id']}@{holder['evaluator']['version']}"
