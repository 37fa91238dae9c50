import json
import sys
from typing import Annotated, Literal

import typer

from cli.connection import connect
from cli.evaluation_output import explanation_text, label_text
from cli.output import AsJson, Limit, moment, print_json, print_list, say
from cli.references import EvaluatorOption, evaluator_filter, version_name
from cli.summary_output import print_outside, print_summaries
from engine.files.csv_cells import Cell, csv_header, csv_rows
from jurat.client import Json
from jurat.errors import JuratError

app = typer.Typer(name="results", help="Read, sum up and export scores.", no_args_is_help=True)

_Since = Annotated[str | None, typer.Option(help="An ISO time, or a span such as 24h.")]
_Until = Annotated[str | None, typer.Option(help="The same, for the end.")]
_Where = Annotated[
    list[str] | None,
    typer.Option(help="NAME=VALUE, of the run or of a score, such as result:intent=billing. Repeat it."),
]
_GroupBy = Annotated[
    str | None, typer.Option(help="Sum up by a name of the run, score:NAME or result:EVALUATOR.")
]


@app.command("list")
def list_results(
    evaluator: EvaluatorOption = None,
    subject: str | None = None,
    label: Annotated[str | None, typer.Option(help="pass, fail, measured or classified.")] = None,
    since: _Since = None,
    until: _Until = None,
    where: _Where = None,
    group_by: _GroupBy = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List results, newest first, with the explanation under each failure.

    `jurat evaluations show` has the whole of one.
    """
    if group_by is not None:
        if subject or label:
            raise JuratError("--group-by sums up every subject and label. Leave out --subject and --label.")
        summary(evaluator, since, until, where, group_by, as_json=as_json)
        return
    wanted = {"subject_ref": subject, "label": label, "since": since, "until": until, "where": where}
    print_list(
        connect().items("/evaluation/results", limit, **wanted, **evaluator_filter(evaluator)),
        as_json,
        {
            "SCORED": lambda row: moment(row["created_at"]),
            "EVALUATOR": version_name,
            "SUBJECT": "subject_ref",
            "SCORE": "score",
            "LABEL": lambda row: row["unit"] or label_text(row),
            "MARKED": lambda row: [name for name in ("stale", "narrowed", "superseded") if row[name]],
            "EVALUATION": "evaluation_id",
        },
        "No results match.",
        note=lambda row: explanation_text(row) if row["label"] == "fail" else None,
    )


@app.command()
def summary(
    evaluator: EvaluatorOption = None,
    since: _Since = None,
    until: _Until = None,
    where: _Where = None,
    group_by: _GroupBy = None,
    every: Annotated[str | None, typer.Option(help="Show each period too: 5m, 1h, 1d, 1w.")] = None,
    criterion: Annotated[str | None, typer.Option(help="Only this criterion of --evaluator.")] = None,
    choice: Annotated[str | None, typer.Option(help="The share of this choice, as the pass rate.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each version's pass rate and mean, and how many subjects have no score."""
    wanted = {"since": since, "until": until, "where": where, "group_by": group_by, "every": every}
    wanted |= {"criterion": criterion, "choice": choice, **evaluator_filter(evaluator)}
    found = connect().get("/evaluation/summaries", **wanted)
    if as_json:
        print_json({name: found[name] for name in ("items", "outside") if name == "items" or found[name]})
        return
    print_summaries(found["items"], group_by)
    if found["outside"]:
        say("")
        print_outside(found["outside"], group_by)


@app.command()
def export(
    after: Annotated[str | None, typer.Option(metavar="CURSOR", help="Go on after this cursor.")] = None,
    form: Annotated[Literal["jsonl", "csv"], typer.Option("--format")] = "jsonl",
    header: Annotated[bool, typer.Option(help="Start CSV with its column names.")] = True,
    evaluator: EvaluatorOption = None,
    since: _Since = None,
    explanations: Annotated[
        bool, typer.Option("--explanations", help="Add those that the key and the policy allow.")
    ] = False,
    choices: Annotated[bool, typer.Option("--choices", help="Add a column of choices to CSV.")] = False,
) -> None:
    """Write every outcome, scored or not, to standard output. Each row carries its cursor."""
    api, out, count, lacks_choices = connect(), sys.stdout.buffer, 0, False
    wanted = {"since": since, "explanations": explanations, **evaluator_filter(evaluator)}
    while True:
        page = api.get("/evaluation/results/export", cursor=after, limit=1000, **wanted)
        if form == "jsonl":
            out.write("".join(f"{json.dumps(row)}\n" for row in page["items"]).encode())
        else:
            columns = [*page["columns"], *(["choices"] if choices else [])]
            out.write(csv_header(columns) if header else b"")
            out.write(csv_rows([_cell(row[name]) for name in columns] for row in page["items"]))
            lacks_choices |= not choices and any(row.get("choices") for row in page["items"])
        out.flush()
        after, count, header = page["cursor"], count + len(page["items"]), False
        if page["next_cursor"] is None:
            break
    if lacks_choices:
        say("Some results have choices. To have them in CSV, export again with --choices.", stderr=True)
    say(f"Rows exported: {count:,}. Go on from here with --after {after}", stderr=True)


def _cell(value: Json) -> Cell:
    if isinstance(value, list | dict) and not value:
        return None
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value
