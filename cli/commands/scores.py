import json
import math
from contextlib import suppress
from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, Column, Limit, moment, print_json, print_list, say
from cli.summary_output import print_outside
from jurat.client import Json, segment

app = typer.Typer(
    name="scores", help="Post and read thumbs, ratings and other outside scores.", no_args_is_help=True
)

COLUMNS: dict[str, Column] = {
    "RECEIVED": lambda row: moment(row["received_at"]),
    "NAME": "name",
    "VALUE": lambda row: _shown(row["value"]) + " (replaced)" * row["replaced"],
    "SUBJECT": lambda row: row["session_key"] or "/".join(filter(None, (row["run_id"], row["span_id"]))),
    "COMMENT": lambda row: "(not shown)" if row["comment_withheld"] else row["comment"],
    "ID": "id",
}


@app.command(context_settings={"ignore_unknown_options": True})  # So that a value may be -1.
def add(
    subject: Annotated[str, typer.Argument(help="A run id, RUN_ID/SPAN_ID for a step, or a session key.")],
    name: Annotated[str, typer.Argument(help="Such as thumbs.")],
    value: Annotated[str, typer.Argument(help="true, false, a number or a word.")],
    comment: str | None = None,
    score_id: Annotated[str | None, typer.Option("--id", help="Posting it again replaces the score.")] = None,
    session: Annotated[bool, typer.Option("--session", help="The subject is a session key.")] = False,
    as_json: AsJson = False,
) -> None:
    """Post a score. Its trace need not have arrived."""
    run_id, _, span_id = subject.partition("/")
    named = {"session_key": subject} if session else {"run_id": run_id, "span_id": span_id or None}
    score = connect().post(
        "/scores", {**named, "name": name, "value": _typed(value), "comment": comment, "id": score_id}
    )
    if as_json:
        print_json(score)
    else:
        say(f"Posted {name}={_shown(score['value'])} for {subject} ({score['id']}).")


@app.command("list")
def list_scores(
    run: str | None = None,
    session: str | None = None,
    name: str | None = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List outside scores, newest first."""
    found = connect().items("/scores", limit, run_id=run, session_key=session, name=name)
    print_list(found, as_json, COLUMNS, "No scores match. Post one with `jurat scores add`.")


@app.command()
def summary(
    name: Annotated[str | None, typer.Argument(help="Only this score.")] = None,
    since: Annotated[str | None, typer.Option(help="An ISO time, or a span such as 24h.")] = None,
    until: Annotated[str | None, typer.Option(help="The same, for the end.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, of the run. Repeat it.")] = None,
    group_by: Annotated[str | None, typer.Option(help="A name of the run, or result:EVALUATOR.")] = None,
    every: Annotated[str | None, typer.Option(help="Show each period too: 5m, 1h, 1d, 1w.")] = None,
    as_json: AsJson = False,
) -> None:
    """Sum up outside scores. Each subject's newest counts."""
    wanted = {"since": since, "until": until, "where": where, "group_by": group_by, "every": every}
    found = connect().get("/evaluation/summaries", score=name, **wanted)["outside"]
    if as_json:
        print_json({"items": found})
    else:
        print_outside(found, group_by)


@app.command()
def link(
    run_id: str,
    name: str,
    value: Annotated[
        list[str] | None, typer.Option(help="One that it takes. Default: true and false.")
    ] = None,
    expires_in: str = "1h",
    as_json: AsJson = False,
) -> None:
    """Make a URL with which a browser can post one score of one run."""
    values = {"values": [*map(_typed, value)]} if value else {}
    made = connect().post(
        "/score-links", {"run_id": run_id, "name": name, "expires_in": expires_in, **values}
    )
    print_json(made) if as_json else print(made["url"])


@app.command()
def delete(score_id: str) -> None:
    """Delete a score that was posted by mistake. The one before it counts again."""
    gone = connect().request("DELETE", f"/scores/{segment(score_id)}")
    say(f"Deleted {gone['name']}={_shown(gone['value'])}.")


def _typed(text: str) -> bool | float | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return text


def _shown(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
