from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cli.config_folder import read_folder, readable_files, write_folder
from cli.connection import connect
from cli.output import AsJson, print_json, print_table, say, warn

app = typer.Typer()

_Folder = Annotated[Path, typer.Argument(metavar="DIR", help="One YAML or JSON file for each thing.")]
_TIMEOUT_SECONDS = 300
"""How long to wait. The server may have to start tool servers, to look up a judge's tools."""
_WOULD = {"created": "to create", "updated": "to update", "deleted": "to delete"}


@app.command()
def apply(
    folder: _Folder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change.")] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete rules, monitors and projects' budgets that it lacks.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make the project's evaluators, rules, monitors, policy and budget match a folder."""
    body = {"files": read_folder(folder), "dry_run": dry_run, "prune": prune}
    applied = connect().request("POST", "/configuration/apply", timeout=_TIMEOUT_SECONDS, json=body)
    if as_json:
        print_json(applied)
        return
    rows = [
        {**change, "said": (_WOULD if dry_run else {}).get(action, action.replace("_", " "))}
        for change in applied["changes"]
        for action in [change["action"]]
    ]
    print_table(rows, {"ACTION": "said", "PART": "part", "NAME": "name", "FILE": "file", "DETAIL": "detail"})
    counts = Counter(row["said"] for row in rows if row["action"] in _WOULD)
    total = ", ".join(f"{count} {said}" for said, count in counts.items())
    say(f"\n{total}.{' This was a dry run.' if dry_run else ''}" if counts else "\nNothing to change.")
    if applied.get("warning"):
        warn(applied["warning"])


@app.command()
def export(
    folder: _Folder,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files that say otherwise.")] = False,
) -> None:
    """Write the project's evaluators, rules, monitors, policy and budget to a folder."""
    body = {"files": readable_files(folder)}
    files = connect().request("POST", "/configuration/export", timeout=_TIMEOUT_SECONDS, json=body)["files"]
    written, others = write_folder(folder, files, force)
    say(f"Exported to {folder}: {len(written)} written, {len(files) - len(written)} already the same.")
    if others:
        say(f"Also there, and `jurat apply` would read them: {', '.join(others)}", "yellow")
