from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, moment, print_json, print_list, say
from jurat.client import Json, segment

app = typer.Typer(name="keys", help="Make, list and revoke this project's API keys.", no_args_is_help=True)

_SCOPE_HELP = (
    "ingest, feedback, read, content:read, evaluate, configure, approve or admin. Repeat it, or use commas."
)


@app.command()
def create(
    name: str,
    scope: Annotated[list[str], typer.Option("--scope", "--scopes", help=_SCOPE_HELP)],
    expires_in: Annotated[str | None, typer.Option(help="How long it works, such as 90d or 12h.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it once."""
    scopes = [part.strip() for given in scope for part in given.split(",")]
    expiry = {} if expires_in is None else {"expires_in": expires_in}
    created = connect().post("/keys", {"name": name, "scopes": scopes, **expiry})
    if as_json:
        print_json(created)
    else:
        if expires_at := created.get("expires_at"):
            say(f"It expires at {moment(expires_at)} UTC.", stderr=True)
        say(f"Key {created['key_id']} is shown only this once:", stderr=True)
        say(created["key"])


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    print_list(
        sorted(connect().items("/keys"), key=lambda key: key["created_at"]),
        as_json,
        {
            "KEY": "key_id",
            "NAME": "name",
            "SCOPES": "scopes",
            "CREATED": lambda key: moment(key["created_at"]),
            "BY": _maker,
            "LAST USED": lambda key: moment(key.get("last_used_at")),
            "EXPIRES": lambda key: moment(key.get("expires_at")),
            "REVOKED": lambda key: moment(key["revoked_at"]),
        },
        "No keys.",
    )


def _maker(key: Json) -> str | None:
    """Who made the key. If another key did, the person behind that one follows in brackets."""
    by, person = key.get("created_by"), key.get("person")
    if person and person != by:
        return f"{key['created_by']['name']} ({person['name']})"
    return str(by["name"]) if by else None


@app.command()
def revoke(key_id: str, as_json: AsJson = False) -> None:
    """Revoke a key, at once and for good."""
    key = connect().request("DELETE", f"/keys/{segment(key_id)}")
    if as_json:
        print_json(key)
    else:
        say(f"Revoked {key['name']}.")
