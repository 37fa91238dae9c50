from pathlib import Path
from typing import Annotated

import typer

from cli.confirming import Yes, confirm
from cli.connection import connect
from cli.datasets.output import counted, print_stored, replay_summary, short
from cli.experiments import options
from cli.output import AsJson, Column, Limit, moment, print_fields, print_json, print_list, say, warn
from jurat.client import DELETING_SECONDS, Json, segment
from jurat.errors import JuratError

app = typer.Typer(name="datasets", help="Keep the cases that experiments run over.", no_args_is_help=True)

_PATH = "/datasets"


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="JSON Lines, JSON or CSV.")],
    name: Annotated[str | None, typer.Option(help="The dataset's. Default: the file's.")] = None,
    column_map: options.Map = None,
    as_json: AsJson = False,
) -> None:
    """Store a file's items as a new version, unless a version already holds them."""
    from cli.experiments.inputs import DatasetFile

    stored = DatasetFile.read(file, column_map or ()).upload(connect(), name)
    if as_json:
        print_json(stored)
    else:
        print_stored(stored)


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
    from jurat.references import dataset_path

    if "@" in name:
        _print_items(list(connect().items(f"{dataset_path(name)}/items", limit)), as_json)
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
    without_tool_calls: Annotated[
        bool, typer.Option("--without-tool-calls", help="Leave out the items' recorded tool calls.")
    ] = False,
    without_erased: Annotated[bool, typer.Option("--without-erased", help="Leave out erased items.")] = False,
) -> None:
    """Write a version's items to a file."""
    from cli.datasets.suite_file import format_to_write
    from cli.experiments.inputs import naming
    from engine.datasets.files import write_items
    from engine.datasets.items import Item
    from jurat.references import dataset_path

    file_format, items = format_to_write(file), []
    for fields in connect().items(f"{dataset_path(version)}/items"):
        withheld = fields.pop("withheld", None)
        if without_tool_calls:
            fields.pop("recorded_tool_calls", None)
        elif withheld:
            raise JuratError(
                f"The file would lack the items' recorded tool calls. {withheld['recorded_tool_calls']} "
                "To export the rest, add --without-tool-calls."
            )
        items.append(Item.model_validate(fields))
    erased = sum(item.erased for item in items)
    items = [item for item in items if not (without_erased and item.erased)]
    with naming(file):
        file.write_bytes(write_items(items, file_format))
    say(f"Wrote {counted(len(items))} to {file}.")
    if erased and not without_erased:
        warn(f"Erased, and marked so in the file: {counted(erased)}. --without-erased leaves those out.")


@app.command()
def delete(
    name: str,
    with_experiments: Annotated[
        bool, typer.Option("--with-experiments", help="Also delete the experiments that ran on it.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete a dataset for good, with all its versions."""
    if "@" in name:
        raise JuratError("A dataset is deleted whole. Give its name with no version.", 2)
    also = ", and its experiments," * with_experiments
    confirm(yes, "Deleting", f"Delete every version of {name}{also} for good?")
    params = {"with_experiments": with_experiments}
    deleted = connect().request("DELETE", f"{_PATH}/{segment(name)}", params, DELETING_SECONDS)
    if as_json:
        print_json(deleted)
        return
    counts = {"Versions": deleted["versions"], "Experiments": deleted["experiments"] or None}
    print_fields({"Deleted": name, **counts, "Runs erased": deleted["runs_erased"] or None})


def _print_items(items: list[Json], as_json: bool) -> None:
    columns: dict[str, Column] = {
        "ITEM": "id",
        "INPUT": lambda row: short(row["input"]),
        "EXPECTED": lambda row: short(row["expected_output"]),
        "TOOLS": "expected_tools",
        "TAGS": "tags",
        "METADATA": lambda row: short(row.get("metadata")),
    }
    if any(map(replay_summary, items)):
        columns["WITH"] = replay_summary
    if any(row.get("source_run_id") for row in items):
        columns["SOURCE RUN"] = lambda row: row.get("source_run_id")
    print_list(items, as_json, columns, "No items.")
    for why in {why for row in items for why in row.get("withheld", {}).values()}:
        warn(f"Recorded tool calls are not shown. {why}")
