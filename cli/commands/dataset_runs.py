"""The command of `jurat datasets` that makes items of recorded runs."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from cli.commands.datasets import app
from cli.connection import connect
from cli.experiments import options
from cli.output import AsJson, print_json
from cli.references import Python
from cli.selections import Where
from jurat.client import Json
from jurat.errors import JuratError
from jurat.references import version_ref

__all__ = ["app"]

_FOR_VERIFY = "With --verify:"


@app.command("add-runs")
def add_runs(
    name: str,
    run_ids: Annotated[list[str] | None, typer.Argument(metavar="[RUN_ID...]")] = None,
    failed: Annotated[
        str | None, typer.Option(metavar="EVALUATOR[@VERSION]", help="Take what this evaluator failed.")
    ] = None,
    where: Where = None,
    since: Annotated[str | None, typer.Option(help="Received since a time, or a span such as 7d.")] = None,
    until: Annotated[str | None, typer.Option(help="Received before a time, or a span ago.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=1000, help="The most runs to take, newest first.  [default: 100]")
    ] = None,
    expect_recorded: Annotated[
        bool, typer.Option("--expect-recorded", help="Expect the answer and the tools that each run had.")
    ] = False,
    tag: Annotated[list[str] | None, typer.Option(help="For each new item. Repeat it.")] = None,
    partial_history: Annotated[
        bool, typer.Option("--partial-history", help="Take a run even if earlier turns are missing.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option(help="Also add the items to this .jsonl, .json or .csv file.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be added.")] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Add only the cases that the target fails today.")
    ] = False,
    command: options.Command = None,
    url: options.Url = None,
    header: options.Headers = None,
    evaluator: Annotated[
        list[str] | None,
        typer.Option(help=f"{_FOR_VERIFY} NAME@VERSION, a file or a folder. Default: that of --failed."),
    ] = None,
    python: Python = None,
    repetitions: Annotated[int, typer.Option(min=1, max=100, help=f"{_FOR_VERIFY} calls for each case.")] = 1,
    concurrency: options.Concurrency = 4,
    timeout: options.Timeout = 300,
    trace_wait: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds for a trace to follow its answer.")
    ] = 15,
    judge_wait: options.JudgeWait = 300,
    keep: Annotated[
        bool, typer.Option("--keep", help=f"{_FOR_VERIFY} keep the cases, outputs and traces for a day.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add items that replay runs. --verify exits with 0 if all fail, 1 if some pass, 3 if it cannot tell."""
    from cli.datasets import adding, output
    from cli.datasets.suite_file import SuiteFile
    from cli.datasets.verify import Verification
    from cli.experiments.inputs import read_evaluators
    from cli.experiments.run import source_of
    from jurat.experiments.runner import TargetCalls

    with options.errors_exit_with_2() if verify else nullcontext():
        wanted = {
            "failed": _evaluator(failed),
            "where": where,
            "since": since,
            "until": until,
            "limit": limit,
        }
        body = _selection(run_ids, {key: value for key, value in wanted.items() if value is not None})
        body |= {"expect_recorded": expect_recorded, "tags": tag or [], "partial_history": partial_history}
        how = None
        if verify:
            target = source_of(command, url, header, None, concurrency, timeout)
            if not isinstance(target, TargetCalls):
                raise JuratError("--verify needs the target: --command or --url.")
            if not (evaluator or failed):
                raise JuratError("--verify needs to know what a failure is: give --evaluator or --failed.")
            how = Verification(
                target, read_evaluators(evaluator or (), python), repetitions, trace_wait, judge_wait, keep
            )
        elif command or url or header or evaluator or keep or repetitions > 1:
            raise JuratError("A target, --evaluator, --repetitions and --keep are for --verify. Add it.")
        file = SuiteFile.read(export) if export else None
        answer = adding.add_runs(connect(), name, body, file, how, dry_run)
        if as_json:
            print_json(answer)
        else:
            output.print_taken(answer, dry_run)
        output.warn_of_omissions(answer)
    raise typer.Exit(adding.verification_exit_code(answer) if verify and not dry_run else 0)


def _evaluator(text: str | None) -> Json:
    if text is None:
        return None
    return version_ref(text) if "@" in text else {"evaluator_id": text}


def _selection(run_ids: list[str] | None, wanted: Json) -> Json:
    if bool(run_ids) == bool(wanted):
        raise JuratError(
            "Give either the runs' ids, or a filter: --failed, --where, --since, --until or --limit.", 2
        )
    return {"run_ids": run_ids} if run_ids else {"filter": wanted}
