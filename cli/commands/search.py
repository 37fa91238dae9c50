from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, Limit, moment, print_json, say, warn
from cli.references import EvaluatorOption, evaluator_filter, version_name
from jurat.client import Json

app = typer.Typer()

_LARGEST_PAGE = 1000


@app.command()
def search(
    words: Annotated[
        list[str], typer.Argument(help="""What a match must hold. Write a phrase as '"no refund"'.""")
    ],
    places: Annotated[
        list[str] | None,
        typer.Option("--in", help="runs, explanations, or a run's messages, tools or system. Repeat it."),
    ] = None,
    evaluator: EvaluatorOption = None,
    label: Annotated[str | None, typer.Option(help="Only results with this label, and their runs.")] = None,
    since: Annotated[str | None, typer.Option(help="An ISO time, or a span such as 24h.")] = None,
    until: Annotated[str | None, typer.Option(help="The same, for the end.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE, of the run or of a score. Repeat it.")
    ] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Find runs and judges' explanations by their words."""
    wanted = {"q": " ".join(words), "in": places, "label": label, "since": since, "until": until}
    wanted |= {"where": where, **evaluator_filter(evaluator)}
    api, hits = connect(), list[Json]()
    page = first = api.get("/search", **wanted, limit=min(limit, _LARGEST_PAGE))
    hits += page["items"]
    while page["next_cursor"] and len(hits) < limit:
        rest = min(limit - len(hits), _LARGEST_PAGE)
        page = api.get("/search", **wanted, limit=rest, cursor=page["next_cursor"])
        hits += page["items"]
    if as_json:
        print_json(first | {"items": hits, "next_cursor": page["next_cursor"]})
        return
    for hit in hits:
        say(_heading(hit), "bold")
        say(f"  {hit['excerpt']}")
    if not hits:
        say("No match in what was searched." if first["warnings"] else "No match.")
    if page["next_cursor"]:
        say("There may be more. Raise --limit, or narrow the search.", stderr=True)
    if not places and any(hit["role"] == "system" for hit in hits):
        say("To leave out system prompts, add --in messages --in tools --in explanations.", stderr=True)
    for warning in first["warnings"]:
        warn(warning)


def _heading(hit: Json) -> str:
    kind = hit["subject_kind"].rpartition("_")[2].lower()
    subject = f"{moment(hit['at'])}  {kind} {hit['subject_ref']}"
    if hit["source"] == "run":
        return f"{subject}  {hit['role']}"
    return f"{subject}  {version_name(hit)} {hit['label']}, evaluation {hit['evaluation_id']}"
