"""Evaluator versions as they are typed and shown: `name@3`, or `name@sha256:…`."""

from typing import Annotated, Literal

import typer

from jurat.client import Json, segment
from jurat.references import version_ref

Kind = Literal["run", "step", "session"]
VersionArgument = Annotated[str, typer.Argument(metavar="EVALUATOR@VERSION", help="Such as grounded@1.")]
EvaluatorOption = Annotated[str | None, typer.Option("--evaluator", help="NAME, or NAME@VERSION.")]
Python = Annotated[
    str | None, typer.Option(help="The interpreter that runs your checks. Default: the active environment's.")
]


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
