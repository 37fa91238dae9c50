from typing import Annotated, Literal

import typer

from cli.connection import connect
from cli.output import AsJson, Column, Limit, print_json, print_list
from cli.references import EvaluatorOption, Kind, evaluator_filter
from cli.selections import Where
from cli.why_output import print_why
from jurat.client import Json
from jurat.errors import JuratError

app = typer.Typer()


@app.command()
def why(
    named: Annotated[
        str | None,
        typer.Argument(metavar="[EVALUATOR[@VERSION]]", help="Or score:NAME, for an outside score."),
    ] = None,
    option: EvaluatorOption = None,
    since: Annotated[
        str | None, typer.Option(help="A time, or a span such as 7d. Default: 24h, or the monitor's window.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="A time, or a span ago. Default: now.")] = None,
    monitor: Annotated[str | None, typer.Option(help="Explain what this monitor watches.")] = None,
    experiment: Annotated[str | None, typer.Option(help="Set this experiment against its baseline.")] = None,
    baseline: Annotated[str | None, typer.Option(help="Another experiment to set it against.")] = None,
    where: Where = None,
    kind: Annotated[Kind | None, typer.Option(help="What was scored. Default: the commonest.")] = None,
    criterion: Annotated[str | None, typer.Option(help="Explain only this criterion of a judge.")] = None,
    choice: Annotated[
        str | None, typer.Option(help="Explain the share that has this choice or word.")
    ] = None,
    statistic: Annotated[
        Literal["pass_rate", "mean"] | None, typer.Option(help="Default: the pass rate, if there is one.")
    ] = None,
    runs: Annotated[
        str | None, typer.Option(metavar="NAME=VALUE", help="List the runs that this finding counts.")
    ] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """Say what explains a fall or a rise, against the window before or a baseline."""
    if named and option:
        raise JuratError("Name the evaluator once, with or without --evaluator.")
    evaluator = named or option
    if not (evaluator or monitor or experiment):
        raise JuratError("Name an evaluator, as in `jurat why grounded`, or give --monitor or --experiment.")
    score = (evaluator or "").removeprefix("score:")
    query = {
        **({"score": score} if evaluator and score != evaluator else evaluator_filter(evaluator)),
        "since": since,
        "until": until,
        "monitor_id": monitor,
        "experiment_id": experiment,
        "baseline_id": baseline,
        "where": where,
        "subject_kind": kind,
        "criterion": criterion,
        "choice": choice,
        "statistic": statistic,
    }
    if runs:
        rows = connect().items("/evaluation/why/runs", limit, slice=runs, **query)
        columns: dict[str, Column] = {"RUN": "run_id", "VALUE": _value, "SUBJECT": _other_subject}
        print_list(rows, as_json, columns, "No result is in that slice.")
    elif as_json:
        print_json(connect().get("/evaluation/why", **query))
    else:
        print_why(connect().get("/evaluation/why", **query))


def _value(row: Json) -> object:
    return row["state"].replace("_", " ") if row["value"] is None else row["value"]


def _other_subject(row: dict[str, str]) -> str:
    return "the run" if row["subject_ref"] == row["run_id"] else row["subject_ref"]
