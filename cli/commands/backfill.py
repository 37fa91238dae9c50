from typing import Annotated

import typer

from cli.backfill_output import PATH, follow, print_backfill, print_plan
from cli.connection import connect
from cli.output import AsJson, print_json, say
from cli.references import VersionArgument
from cli.selections import Batch, MaxAwaiting, ProviderSpans, Tool, Where, selection
from jurat.references import version_ref

app = typer.Typer()

_COUNTING_SECONDS = 300


@app.command()
def backfill(
    evaluator: VersionArgument,
    since: Annotated[str | None, typer.Option(help="Received since a time, or a span such as 7d.")] = None,
    until: Annotated[str | None, typer.Option(help="Received before a time, or a span ago.")] = None,
    where: Where = None,
    tool: Tool = None,
    rate: Annotated[float, typer.Option(help="The share to score: the same runs as a rule's.")] = 1.0,
    max_awaiting_approval: MaxAwaiting = None,
    provider_spans: ProviderSpans = False,
    batch: Batch = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Give the count and worst-case cost.")] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Start it, and do not wait.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score past runs with one evaluator version."""
    body = selection(
        where,
        provider_spans,
        tool,
        evaluator=version_ref(evaluator),
        since=since,
        until=until,
        sampling_rate=rate,
        max_awaiting_approval=max_awaiting_approval,
        batch=batch or None,
        dry_run=dry_run,
    )
    api = connect()
    answer = api.request("POST", PATH, json=body, timeout=_COUNTING_SECONDS)
    if dry_run:
        (print_json if as_json else print_plan)(answer)
        return
    name = answer["backfill_id"]
    if not detach:
        say(f"Started {name}. Ctrl-C leaves it running.", stderr=True)
        answer = follow(api, answer)
    print_backfill(answer, as_json)
    if answer["state"] == "failed":
        raise typer.Exit(2)
    if answer["state"] == "running":
        say(f"It carries on by itself. Follow it with `jurat backfills show {name}`.", stderr=True)
