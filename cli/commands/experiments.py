import json
from pathlib import Path
from typing import Annotated

import typer

from cli.connection import connect
from cli.experiments import options
from cli.output import AsJson, Limit, moment, print_fields, print_json, print_list, say
from jurat.client import Json, segment
from jurat.errors import CommandError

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
            "STATE": "state",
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
    from cli.experiments.reports import Destinations, report_between, scores_named

    with options.errors_exit_with_2():
        to = Destinations(as_json, markdown)
        to.prepare(has_gate=False)
        to.deliver(report_between(scores_named(candidate), scores_named(baseline), None, force))


@app.command()
@options.errors_exit_with_2()
def promote(name: str, force: options.Force = False, as_json: AsJson = False) -> None:
    """Make an experiment the baseline for its dataset."""
    from jurat.experiment import SLOW_SECONDS

    view = connect().request("POST", f"{_PATH}/{segment(name)}/promote", {"force": force}, SLOW_SECONDS)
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
        raise CommandError(f"The experiment {name} is {state}. Export one that has finished.")
    export_scores(api, name, file)
    say(f"Wrote the scores of {name} to {file}.")


@app.command()
@options.errors_exit_with_2()
def outputs(name: str) -> None:
    """Print what the target answered, as JSON Lines that --outputs reads. It takes --keep-outputs."""
    for answer in connect().items(f"{_PATH}/{segment(name)}/answers", outputs=True):
        fields = {field: answer[field] for field in ("repetition", "output", "run_id")}
        print(json.dumps({"id": answer["item_id"], **fields, "error": answer["crash"]}))


@app.command()
@options.errors_exit_with_2()
def cancel(name: str, as_json: AsJson = False) -> None:
    """End an experiment and its judges. The scores that it has stay."""
    view = connect().post(f"{_PATH}/{segment(name)}/cancel")
    if as_json:
        print_json(view)
    else:
        say(f"Cancelled {name}, with {_answered(view)} answered.")


def _dataset(view: Json) -> str:
    return f"{view['dataset']['dataset_id']}@{view['dataset']['version']}"


def _answered(view: Json) -> str:
    progress = view["progress"]
    crashed = f" ({progress['crashed']:,} crashed)" if progress["crashed"] else ""
    return f"{progress['answered']:,} of {progress['expected']:,}{crashed}"
