from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, print_json, say

app = typer.Typer()


@app.command()
def pause(as_json: AsJson = False) -> None:
    """Stop the judges of rules and backfills. Free evaluators and other requests carry on."""
    answer = connect().post("/evaluation/pause")
    if as_json:
        print_json(answer)
        return
    say("Bulk judging is paused. Rules go on selecting runs, which wait for `jurat resume`.")
    say("What is queued or running will finish, unless you stop it with `jurat evaluations cancel-all`.")


@app.command()
def resume(
    skip_backlog: Annotated[
        bool, typer.Option("--skip-backlog", help="Leave unscored what the judge rules have waiting.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Restart the judges of rules and backfills."""
    answer = connect().post("/evaluation/resume", {"skip_backlog": skip_backlog})
    if as_json:
        print_json(answer)
    else:
        say(
            "Bulk judging has resumed." + (f" Skipped {answer['skipped']:,} waiting." if skip_backlog else "")
        )
