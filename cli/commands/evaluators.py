import json
from pathlib import Path
from typing import Annotated

import typer

from cli.connection import connect
from cli.files import read_document
from cli.output import AsJson, moment, print_fields, print_json, print_list, say
from cli.references import version_path
from engine.short_names import short_name
from jurat.client import TOOL_LISTING_SECONDS, Json, segment
from jurat.errors import JuratError
from services.evaluators.templates import template_files

app = typer.Typer(
    name="evaluators", help="Write and read evaluators and their versions.", no_args_is_help=True
)

_PATH = "/evaluation/evaluators"
_FILE_HELP = "JSON or YAML, with evaluator_id, kind and config."
_File = Annotated[Path, typer.Argument(help=_FILE_HELP)]


@app.command()
def create(
    file: Annotated[Path | None, typer.Argument(help=_FILE_HELP)] = None,
    template: Annotated[
        str | None, typer.Option(help="A ready rubric: see `jurat evaluators templates`.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="An evaluator_id in place of the file's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make an evaluator and its version 1 from a file or a template."""
    if (file is None) == (template is None):
        raise JuratError("Give either a FILE or --template NAME.")
    written = _read(file or _template_file(template or ""))
    body = written | ({"evaluator_id": name} if name else {})
    _report(connect().post(_PATH, body, TOOL_LISTING_SECONDS), as_json)


@app.command("add-version")
def add_version(file: _File, as_json: AsJson = False) -> None:
    """Add a version to the evaluator that a file names. Earlier versions stay as they are."""
    written = _read(file)
    if not isinstance(name := written.get("evaluator_id"), str):
        raise JuratError(f"{file} needs an evaluator_id, to say which evaluator gets the version.")
    _report(connect().post(f"{_PATH}/{segment(name)}/versions", written, TOOL_LISTING_SECONDS), as_json)


@app.command("list")
def list_evaluators(as_json: AsJson = False) -> None:
    """List the evaluators."""
    print_list(
        connect().items(_PATH),
        as_json,
        {
            "EVALUATOR": "evaluator_id",
            "KIND": lambda row: short_name(row["kind"]),
            "VERSIONS": "version_count",
            "METRIC": "metric_name",
            "NAME": "display_name",
        },
        "No evaluators. Make one with `jurat evaluators create FILE`.",
    )


@app.command()
def show(
    name: Annotated[
        str, typer.Argument(help="NAME for its versions, or NAME@VERSION for that one's config.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show an evaluator's versions, or one of them."""
    if "@" not in name:
        print_list(
            connect().items(f"{_PATH}/{segment(name)}/versions"),
            as_json,
            {
                "VERSION": "version",
                "CREATED": lambda row: moment(row["created_at"]),
                "BY": lambda row: (row.get("created_by") or {}).get("name"),
                "DIGEST": "digest",
            },
            "No versions.",
        )
    elif as_json:
        print_json(connect().get(version_path(name)))
    else:
        version = connect().get(version_path(name))
        print_fields(
            {
                "Kind": short_name(version["kind"]),
                "Metric": version["metric_name"],
                "Digest": version["digest"],
                "Provider": version.get("provider"),
            }
        )
        say(json.dumps(version["config"], indent=2, ensure_ascii=False))


def _read(file: Path) -> Json:
    if file.suffix == ".py":
        raise JuratError(f"For a Python file, use `jurat checks add {file}`.")
    return read_document(file)


def _report(written: Json, as_json: bool) -> None:
    if as_json:
        print_json(written)
    else:
        version = written["version"]
        say(f"Created {version['evaluator_id']}@{version['version']} ({version['digest']}).")


@app.command()
def templates(
    name: Annotated[str | None, typer.Argument(help="Print this one's file, to save and edit.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the ready rubrics that `create --template` takes. Needs no server."""
    if name is None:
        files = map(read_document, template_files().values())
        print_list(files, as_json, {"TEMPLATE": "evaluator_id", "PASSES IF": "display_name"}, "No templates.")
    elif as_json:
        print_json(read_document(_template_file(name)))
    else:
        print(_template_file(name).read_text(encoding="utf-8"), end="")


def _template_file(name: str) -> Path:
    known = template_files()
    if path := known.get(name.lower().replace("-", "_")):
        return path
    raise JuratError(f"There is no template {name}. Use one of {', '.join(known)}.")
