from pathlib import Path
from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, console, print_json, say, warn
from jurat.errors import JuratError

app = typer.Typer(name="traces", help="Import trace files, and re-read stored spans.", no_args_is_help=True)

_TIMEOUT_SECONDS = 600


@app.command("import")
def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files, folders, or - for stdin.")],
    as_json: AsJson = False,
) -> None:
    """Import OTLP, Tempo, Jaeger, Langfuse or LangSmith files, or conversations of chat messages.

    Scores in the files become outside scores, which takes the `feedback` scope.
    What can be read is imported. If anything cannot, the command says where and exits with 1.
    """
    from cli import trace_files

    report = trace_files.import_all(connect(), files)
    imported = bool(report.run_ids or report.scores)
    if as_json:
        print_json(vars(report))
    elif imported:
        say(report.summary())
    for warning in report.warnings:
        warn(warning)
    for problem in report.problems:
        say(problem, "red", stderr=True)
    if report.problems:
        raise JuratError("Some input was not imported." if imported else "Nothing was imported.")


@app.command()
def reprocess(as_json: AsJson = False) -> None:
    """Derive every run afresh from its spans, after an upgrade or a change of settings. Results stay."""
    api, count, cursor = connect(), 0, None
    with console(stderr=True).status("Reprocessing") as status:
        while True:
            page = api.request("POST", "/traces/reprocess", {"cursor": cursor}, _TIMEOUT_SECONDS)
            count += page["runs"]
            status.update(f"Reprocessed {count:,} runs")
            if not (cursor := page["next_cursor"]):
                break
    if as_json:
        print_json({"runs": count})
    else:
        say(f"Reprocessed {count:,} runs.")
