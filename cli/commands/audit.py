from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, Limit, moment, print_list
from jurat.client import Json

app = typer.Typer()


@app.command()
def audit(
    actor: Annotated[str | None, typer.Option(help="The name or id of a key or a person.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as key.created, or its group, key.")] = None,
    target: Annotated[str | None, typer.Option(help="What was changed, as the list shows it.")] = None,
    since: Annotated[str | None, typer.Option(help="An ISO time, or a span such as 24h.")] = None,
    until: Annotated[str | None, typer.Option(help="The same, for the end.")] = None,
    limit: Limit = 50,
    every: Annotated[bool, typer.Option("--all", help="Show every entry, whatever the limit.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show who changed what in this project, newest first."""
    from engine.audit import describe

    wanted = {"actor": actor, "action": action, "target": target, "since": since, "until": until}
    print_list(
        connect().items("/audit", None if every else limit, **wanted),
        as_json,
        {
            "AT": lambda entry: moment(entry["at"]),
            "WHO": _who,
            "ACTION": "action",
            "TARGET": "target",
        },
        "No entries.",
        lambda entry: "; ".join(describe(entry["before"], entry["after"])),
    )


def _who(entry: Json) -> str:
    """A key is given with its id, since two keys can have one name."""
    kind = entry["actor_kind"]
    return f"{entry['actor']} (key {entry['actor_id']})" if kind == "key" else f"{entry['actor']} ({kind})"
