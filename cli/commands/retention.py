from typing import Annotated

import typer

from cli.confirming import Yes, confirm
from cli.connection import connect
from cli.output import AsJson, print_json, print_table
from jurat.client import Json
from jurat.errors import JuratError

app = typer.Typer(name="retention", help="Set how long this project keeps runs.", no_args_is_help=True)

_LIMITS = {"content_retention_days": "Content is erased", "span_retention_days": "Runs are deleted"}
_DEFAULT = "default"


@app.command()
def show(as_json: AsJson = False) -> None:
    """Show the project's retention, and the server's."""
    _print(connect().get("/retention"), as_json)


@app.command("set")
def set_retention(
    content_days: Annotated[
        str | None, typer.Option(metavar="DAYS", help="Erase content at this age. `default` is the server's.")
    ] = None,
    span_days: Annotated[
        str | None, typer.Option(metavar="DAYS", help="Delete runs at this age. `default` is the server's.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Keep this project's runs for less time than the server does. A limit that you leave out stays."""
    given = zip(_LIMITS, (content_days, span_days), strict=True)
    if not (changes := {name: _days(text) for name, text in given if text is not None}):
        raise JuratError("Give --content-days, --span-days or both.", 2)
    api = connect()
    now = api.get("/retention")
    if any(days and days < (now["in_force"][name] or float("inf")) for name, days in changes.items()):
        confirm(yes, "Erasing older runs", "Runs that are already older will be erased for good. Go on?")
    _print(api.put("/retention", now["project"] | changes), as_json)


def _days(text: str) -> float | None:
    if text == _DEFAULT:
        return None
    if not text.replace(".", "", 1).isdecimal():
        raise JuratError(f"{text} is not a number of days. Give one such as 30, or `{_DEFAULT}`.", 2)
    return float(text)


def _print(view: Json, as_json: bool) -> None:
    def after(whose: str, name: str, unset: str | None) -> str | None:
        return f"after {days:g} day{'s' * (days != 1)}" if (days := view[whose][name]) else unset

    if as_json:
        print_json(view)
        return
    print_table(
        _LIMITS,
        {
            "WHAT": _LIMITS.get,
            "IN FORCE": lambda name: after("in_force", name, "never"),
            "PROJECT": lambda name: after("project", name, None),
            "SERVER": lambda name: after("server", name, "never"),
        },
    )
