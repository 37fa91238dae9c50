import json
from pathlib import Path
from typing import Annotated

import typer

from cli.connection import connect
from cli.experiments import options
from cli.output import AsJson, Limit, moment, print_json, print_list, say
from jurat.client import Json, segment
from jurat.errors import CommandError

app = typer.Typer(name="datasets", help="Keep the cases that experiments run over.", no_args_is_help=True)

_PATH = "/datasets"
_SHOWN_CHARS = 80


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="JSON Lines, JSON or CSV.")],
    name: Annotated[str | None, typer.Option(help="The dataset's. Default: the file's.")] = None,
    column_map: options.Map = None,
    as_json: AsJson = False,
) -> None:
    """Store a file's items as a new version, unless a version already holds them."""
    from cli.experiments.inputs import DatasetFile

    _report(DatasetFile.read(file, column_map or ()).upload(connect(), name), as_json)


@app.command("add-runs")
def add_runs(
    name: str,
    run_ids: Annotated[list[str], typer.Argument(metavar="RUN_ID...")],
    expect_recorded: Annotated[
        bool, typer.Option("--expect-recorded", help="Expect the answer and the tools that each run had.")
    ] = False,
    tag: Annotated[list[str] | None, typer.Option(help="For each new item. Repeat it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a new version, with an item for the question of each run."""
    body = {"run_ids": run_ids, "expect_recorded": expect_recorded, "tags": tag or []}
    _report(connect().request("POST", f"{_PATH}/{segment(name)}/runs", timeout=600, json=body), as_json)


@app.command("list")
def list_datasets(as_json: AsJson = False) -> None:
    """List the datasets."""
    print_list(
        connect().items(_PATH),
        as_json,
        {
            "DATASET": "dataset_id",
            "VERSIONS": lambda row: row["newest"]["version"],
            "ITEMS IN THE NEWEST": lambda row: row["newest"]["item_count"],
            "BASELINE": "baseline",
        },
        "No datasets. Make one with `jurat datasets import FILE`.",
    )


@app.command()
def show(
    name: Annotated[str, typer.Argument(help="NAME for its versions, or NAME@VERSION for that one's items.")],
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """Show a dataset's versions, or the items of one."""
    from cli.experiments.inputs import dataset_path

    if "@" in name:
        print_list(
            connect().items(f"{dataset_path(name)}/items", limit),
            as_json,
            {
                "ITEM": "id",
                "INPUT": lambda row: _short(row["input"]),
                "EXPECTED": lambda row: _short(row["expected_output"]),
                "TOOLS": "expected_tools",
                "TAGS": "tags",
                "METADATA": lambda row: _short(row.get("metadata")),
            },
            "No items.",
        )
        return
    print_list(
        connect().items(f"{_PATH}/{segment(name)}/versions"),
        as_json,
        {
            "VERSION": "version",
            "CREATED": lambda row: moment(row["created_at"]),
            "ITEMS": "item_count",
            "DIGEST": "digest",
        },
        "No versions.",
    )


@app.command()
def export(
    version: Annotated[str, typer.Argument(metavar="DATASET@VERSION")],
    file: Annotated[Path, typer.Argument(help="Its ending chooses the format: .jsonl, .json or .csv.")],
) -> None:
    """Write a version's items to a file."""
    from cli.experiments.inputs import fetch_items, naming
    from engine.datasets.files import write_items
    from engine.files.records import Format

    if file.suffix.lower() == ".tsv":
        raise CommandError(f"A table is exported with commas. Name it {file.with_suffix('.csv')}.")
    with naming(file):
        file_format = Format.from_file_name(file.name)
        items = fetch_items(connect(), version)
        file.write_bytes(write_items(items, file_format))
    say(f"Wrote {_counted(len(items))} to {file}.")


def _report(stored: Json, as_json: bool) -> None:
    if as_json:
        print_json(stored)
        return
    version = stored["version"]
    name = f"{version['dataset_id']}@{version['version']}"
    what = f"Created {name} with" if stored["created"] else f"Nothing is new: {name} already has"
    say(f"{what} {_counted(version['item_count'])} ({version['digest']}).")


def _counted(items: int) -> str:
    return f"{items:,} item{'' if items == 1 else 's'}"


def _short(value: Json) -> str | None:
    if value is None:
        return None
    text = " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split())
    return text if len(text) <= _SHOWN_CHARS else f"{text[: _SHOWN_CHARS - 1]}…"
