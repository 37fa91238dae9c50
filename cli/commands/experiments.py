import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cli.confirming import Yes, confirm
from cli.connection import connect
from cli.experiments import options
from cli.output import AsJson, Limit, moment, nanos_in, print_fields, print_json, print_list, say, warn
from cli.references import Python
from jurat.client import DELETING_SECONDS, Json, segment
from jurat.errors import JuratError, Refused

app = typer.Typer(
    name="experiments",
    help="Run an agent over a dataset, and compare it with a baseline.",
    no_args_is_help=True,
)

_PATH = "/experiments"
_Scores = Annotated[str, typer.Argument(help="An experiment, or a file of its scores.")]


@app.command("list")
@options.errors_exit_with_2()
def list_experiments(dataset: str | None = None, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List experiments, newest first."""
    print_list(
        connect().items(_PATH, limit, dataset_id=dataset),
        as_json,
        {
            "EXPERIMENT": lambda row: row["experiment_id"] + (" (baseline)" if row["is_baseline"] else ""),
            "STARTED": lambda row: moment(row["created_at"]),
            "STATE": lambda row: "stopped early" if row["stopped_early"] else row["state"],
            "GATE": lambda row: row.get("gate_verdict"),
            "DATASET": _dataset,
            "ANSWERED": _answered,
            "EVALUATORS": lambda row: [f"{e['evaluator_id']}@{e['version']}" for e in row["evaluators"]],
        },
        "No experiments. Run one with `jurat experiments run`.",
    )


@app.command()
@options.errors_exit_with_2()
def show(
    name: str,
    group_by: options.GroupBy = None,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    as_json: AsJson = False,
) -> None:
    """Show an experiment's report as it stands, under the gate and baseline that it was run with."""
    from cli.experiments.reports import Destinations, report_on

    api, to = connect(), Destinations(as_json, markdown, junit, group_by=group_by)
    view = api.get(f"{_PATH}/{segment(name)}")
    to.prepare(has_gate=view["gate"] is not None)
    if not as_json:
        print_fields(
            {
                "State": view["state"],
                "Reason": view["failure_reason"],
                "Dataset": _dataset(view),
                "Answered": _answered(view),
                "Awaiting approval": view["progress"]["awaiting_approval"] or None,
                "Hold": view["hold_reason"],
                "Batches": view.get("batch_status"),
                "Workflow": view["workflow_id"],
            }
        )
        say("")
    report_on(api, view, to)


@app.command()
def compare(
    baseline: _Scores,
    candidate: _Scores,
    force: options.Force = False,
    markdown: options.Markdown = None,
    as_json: AsJson = False,
) -> None:
    """Show how the candidate differs from the baseline, item by item."""
    from cli.experiments.reports import Destinations, are_the_same, report_between, scores_named

    with options.errors_exit_with_2():
        if are_the_same(baseline, candidate):
            warn(f"{candidate} is compared with itself, so nothing can have changed.")
        to = Destinations(as_json, markdown)
        to.prepare(has_gate=False)
        to.deliver(report_between(scores_named(candidate), scores_named(baseline), None, force))


@app.command()
@options.errors_exit_with_2()
def promote(name: str, force: options.Force = False, as_json: AsJson = False) -> None:
    """Make an experiment the baseline for its dataset."""
    from cli.experiments.inputs import fetch_scores
    from engine.experiments.values import passes_of
    from jurat.experiments.remote import SLOW_SECONDS

    api = connect()
    view = api.request("POST", f"{_PATH}/{segment(name)}/promote", {"force": force}, SLOW_SECONDS)
    with suppress(Refused):  # A key may promote what it may not read.
        for each in (each for each in fetch_scores(api, name).evaluators if not each.is_measurement):
            outcomes = [passes_of(trials, crash=None) for trials in each.trials.values()]
            if failing := sum(known > 0 and not passed for passed, known in outcomes):
                warn(f"{each.name} fails {failing:,} of its items. max_new_failures will not count those.")
    if as_json:
        print_json(view)
    else:
        say(f"{name} is now the baseline for the dataset {view['dataset']['dataset_id']}.")


@app.command()
@options.errors_exit_with_2()
def export(name: str, file: Path) -> None:
    """Write an experiment's scores and digests, with no content, to serve as a baseline elsewhere."""
    from cli.experiments.reports import export_scores

    api = connect()
    if (state := api.get(f"{_PATH}/{segment(name)}")["state"]) != "finished":
        raise JuratError(f"The experiment {name} is {state}. Export one that has finished.")
    export_scores(api, name, file)
    say(f"Wrote the scores of {name} to {file}.")


@app.command()
@options.errors_exit_with_2()
def outputs(name: str) -> None:
    """Print what the target answered, as JSON Lines that --outputs reads. They must have been kept."""
    for answer in connect().items(f"{_PATH}/{segment(name)}/answers", outputs=True):
        fields = {field: answer[field] for field in ("repetition", "output", "run_id")}
        print(json.dumps({"id": answer["item_id"], **fields, "error": answer["crash"]}))


@app.command()
@options.errors_exit_with_2()
def settings(
    keep_outputs: Annotated[
        bool | None, typer.Option(help="Whether this project's new experiments keep what the target answers.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show or change what this project's experiments do by default."""
    api, path = connect(), "/experiment-settings"
    view = api.get(path) if keep_outputs is None else api.put(path, {"keep_outputs": keep_outputs})
    if as_json:
        print_json(view)
    else:
        say(f"New experiments {'keep' if view['keep_outputs'] else 'do not keep'} their outputs.")


@app.command()
@options.errors_exit_with_2()
def cancel(name: str, as_json: AsJson = False) -> None:
    """End an experiment and its judges. The scores that it has stay."""
    view = connect().post(f"{_PATH}/{segment(name)}/cancel")
    if as_json:
        print_json(view)
    else:
        say(f"Cancelled {name}, with {_answered(view)} answered.")


@app.command()
@options.errors_exit_with_2()
def embedded(
    checks: Annotated[list[Path] | None, typer.Option(help="A Python file of checks. Repeat it.")] = None,
    python: Python = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    allow: Annotated[list[str] | None, typer.Option(help="Policy cells to allow.")] = None,
    evaluations: Annotated[int | None, typer.Option(min=0, help="The most to judge.")] = None,
    dollars: Annotated[
        int | None, typer.Option(parser=nanos_in, metavar="AMOUNT", help="The most to spend.")
    ] = None,
) -> None:
    """Run a throwaway Jurat until stdin ends, for the pytest plugin or a script. Prints its URL and key."""
    from cli.experiments.embedded import Permission, serve_until_told
    from jurat.checks.files import CheckFile
    from server import process

    if evaluations is not None and not allow:
        raise JuratError("Judging sends content to a model. Permit that too, by allowing judge_transfer.")
    # A file is read by the experiment that uses it, so that a broken one spoils no other.
    files = [CheckFile(path.absolute(), python, {}) for path in checks or ()]
    permission = Permission(allow or (), evaluations, dollars)
    process.run(lambda stop: serve_until_told(files, permission, port, stop), "warning")


def _dataset(view: Json) -> str:
    return f"{view['dataset']['dataset_id']}@{view['dataset']['version']}"


def _answered(view: Json) -> str:
    progress = view["progress"]
    crashed = f" ({progress['crashed']:,} crashed)" if progress["crashed"] else ""
    return f"{progress['answered']:,} of {progress['expected']:,}{crashed}"


@app.command()
@options.errors_exit_with_2()
def delete(name: str, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete an experiment for good, and erase the traces of its target."""
    confirm(yes, "Deleting", f"Delete the experiment {name} for good?")
    deleted = connect().request("DELETE", f"{_PATH}/{segment(name)}", timeout=DELETING_SECONDS)
    if as_json:
        print_json(deleted)
    else:
        print_fields({"Deleted": name, "Runs erased": deleted["runs_erased"]})
