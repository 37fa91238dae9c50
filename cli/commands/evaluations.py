from typing import Annotated

import typer

from cli.connection import connect
from cli.evaluation_output import print_evaluation
from cli.output import AsJson, Limit, moment, print_json, print_list, say
from cli.references import EvaluatorOption, evaluator_filter, version_name
from jurat.client import segment
from jurat.errors import JuratError

app = typer.Typer(
    name="evaluations", help="Follow and cancel evaluations, scored or not.", no_args_is_help=True
)

_PATH = "/evaluation/evaluations"
_STATES = (
    "scheduled, running, awaiting_approval, scored, unmeasured, withheld, over_budget, failed or cancelled."
)


@app.command("list")
def list_evaluations(
    state: Annotated[str | None, typer.Option(help=_STATES)] = None,
    evaluator: EvaluatorOption = None,
    subject: str | None = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List evaluations, newest first."""
    print_list(
        connect().items(_PATH, limit, state=state, subject_ref=subject, **evaluator_filter(evaluator)),
        as_json,
        {
            "EVALUATION": "evaluation_id",
            "STARTED": lambda row: moment(row["started_at"]),
            "EVALUATOR": version_name,
            "SUBJECT": "subject_ref",
            "STATE": lambda row: " ".join(filter(None, (row["state"], row["error_type"]))),
            "SCORE": lambda row: row["result"] and (row["result"]["choices"] or row["result"]["score"]),
        },
        "No evaluations match.",
    )


@app.command()
def show(evaluation_id: str, as_json: AsJson = False) -> None:
    """Show one evaluation's result, or why it has none."""
    (print_json if as_json else print_evaluation)(connect().get(f"{_PATH}/{segment(evaluation_id)}"))


@app.command()
def cancel(evaluation_id: str, as_json: AsJson = False) -> None:
    """Cancel an evaluation that is scheduled, running or awaiting approval."""
    evaluation = connect().post(f"{_PATH}/{segment(evaluation_id)}/cancel")
    if as_json:
        print_json(evaluation)
    else:
        say("Cancelled." if evaluation["finished_at"] else "It will end as soon as a worker takes it up.")


@app.command("cancel-all")
def cancel_all(
    evaluator: EvaluatorOption = None,
    state: Annotated[str | None, typer.Option(help="scheduled, running or awaiting_approval.")] = None,
    origin: Annotated[str | None, typer.Option(help="on_demand, sampling, backfill or experiment.")] = None,
    job: Annotated[str | None, typer.Option(help="The id of a rule, backfill or experiment.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Needed when no filter is given.")] = False,
    as_json: AsJson = False,
) -> None:
    """Cancel every unfinished evaluation that matches."""
    wanted = {**evaluator_filter(evaluator), "state": state, "origin": origin, "job_id": job}
    if not (everything or any(wanted.values())):
        raise JuratError("Give a filter such as --evaluator, or --all for every unfinished evaluation.")
    answer = connect().post(f"{_PATH}/cancel", {**wanted, "all": everything})
    if as_json:
        print_json(answer)
    else:
        say(f"Cancelled {answer['cancelled']:,}. Rules and backfills start more unless you `jurat pause`.")
