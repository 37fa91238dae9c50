from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, print_json, print_table, say
from cli.references import VersionArgument, version_path
from jurat.client import Json, segment
from jurat.references import version_ref

app = typer.Typer(
    name="memory", help="Keep reviewers' corrections as worked examples for a judge.", no_args_is_help=True
)


@app.command()
def add(
    evaluator: VersionArgument,
    subjects: Annotated[
        list[str], typer.Argument(metavar="SUBJECT...", help="Labelled runs, steps or sessions.")
    ],
    as_json: AsJson = False,
) -> None:
    """Make examples of labelled subjects, from the evidence that this version reads."""
    ref = version_ref(evaluator)
    body = {"version": ref["version"], "subject_refs": subjects}
    _print(connect().post(_path(str(ref["evaluator_id"])), body), as_json)


@app.command()
def show(
    evaluator: Annotated[str, typer.Argument(help="NAME for now, or NAME@VERSION for what that one pins.")],
    as_json: AsJson = False,
) -> None:
    """List a memory's examples, with the snapshot that a config pins."""
    api, (name, at, _) = connect(), evaluator.partition("@")
    pinned = api.get(version_path(evaluator))["config"].get("memory") if at else None
    if at and not pinned:
        _print({"evaluator_id": name, "snapshot": None, "examples": []}, as_json)
    else:
        _print(api.get(_path(name), snapshot=pinned), as_json, is_pinned=bool(at))


@app.command()
def remove(evaluator: str, example_id: str, as_json: AsJson = False) -> None:
    """Leave an example out of later snapshots. Versions that pin an earlier one keep it."""
    path = f"{_path(evaluator.partition('@')[0])}/{segment(example_id)}"
    _print(connect().request("DELETE", path), as_json)


def _path(name: str) -> str:
    return f"/evaluation/evaluators/{segment(name)}/memory"


def _print(memory: Json, as_json: bool, is_pinned: bool = False) -> None:
    if as_json:
        print_json(memory)
        return
    print_table(
        memory["examples"],
        {
            "EXAMPLE": "example_id",
            "SUBJECT": "subject_ref",
            "LABEL": "label",
            "NOTE": lambda row: (
                "(erased)" if row["erased"] else "(not shown)" if row["note_withheld"] else row["note"]
            ),
        },
        "No examples. Add labelled subjects with `jurat memory add`, and pin the snapshot in a version.",
    )
    if memory["examples"]:
        lead = (
            "This version pins:"
            if is_pinned
            else "To show these to the judge, add a version whose config has:"
        )
        say(f"\n{lead}\n  memory: {memory['snapshot']}")
