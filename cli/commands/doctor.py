from typing import Annotated

import typer

from cli.connection import connect
from cli.output import AsJson, print_json, say
from jurat.client import Json
from jurat.errors import JuratError

app = typer.Typer()

_STYLES = {"ok": "", "warning": "yellow", "failed": "red", "skipped": "dim"}
_CHECKUP_SECONDS = 120


@app.command()
def doctor(
    call_model: Annotated[
        bool, typer.Option("--call-model", help="Also make one paid call of a few tokens to each model.")
    ] = False,
    wait: Annotated[float, typer.Option(min=1, max=60, help="Seconds to wait for a worker.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Check the database, schema, Temporal, a live worker, judges, prices and tool servers."""
    checks = _examine({"wait_seconds": wait, "call_model": call_model})
    failures = sum(check["status"] == "failed" for check in checks)
    if as_json:
        print_json({"healthy": not failures, "checks": checks})
    else:
        _print_checks(checks)
        say(f"\n{failures} check{'s' * (failures > 1)} failed." if failures else "\nNo check failed.", "bold")
    raise typer.Exit(1 if failures else 0)


def _examine(asked: Json) -> list[Json]:
    """Gets the report from the server. If that does not answer, checks with this machine's settings."""
    try:
        api = connect()
        report = api.request("POST", "/checkup", json=asked, timeout=asked["wait_seconds"] + _CHECKUP_SECONDS)
    except JuratError as error:
        from cli.local_checks import check_from_here

        return check_from_here(error, asked)
    server = {"name": "server", "status": "ok", "detail": f"{api.url} answers.", "remedy": None}
    return [server, *report["checks"]]


def _print_checks(checks: list[Json]) -> None:
    for check in checks:
        status = check["status"]
        say(f"{status:<9}{check['name']:<14}{check['detail']}", _STYLES[status])
        if check["remedy"]:
            say(f"{'':<23}{check['remedy']}", "bold")
