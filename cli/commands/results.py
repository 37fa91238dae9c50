from typing import Annotated

import typer

from cli.client import connect
from cli.output import AsJson, Limit, moment, print_list
from cli.references import EvaluatorOption, evaluator_filter, version_name

app = typer.Typer(name="results", help="Read scores.", no_args_is_help=True)


@app.command("list")
def list_results(
    evaluator: EvaluatorOption = None,
    subject: str | None = None,
    label: Annotated[str | None, typer.Option(help="pass, fail or measured.")] = None,
    since: Annotated[str | None, typer.Option(help="An ISO time, or a span such as 24h.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="name=value, of the run. Repeat it.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List results, newest first. `jurat evaluations show` has the whole of one."""
    wanted = {"subject_ref": subject, "label": label, "since": since, "where": where}
    print_list(
        connect().items("/evaluation/results", limit, **wanted, **evaluator_filter(evaluator)),
        as_json,
        {
            "SCORED": lambda row: moment(row["created_at"]),
            "EVALUATOR": version_name,
            "SUBJECT": "subject_ref",
            "SCORE": "score",
            "LABEL": lambda row: row["unit"] or row["label"],
            "MARKED": lambda row: [name for name in ("stale", "narrowed", "superseded") if row[name]],
            "EVALUATION": "evaluation_id",
        },
        "No results match.",
    )
