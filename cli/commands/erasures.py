from typing import Annotated

import typer

from cli.connection import connect
from cli.erasure_output import print_receipt, wait_for
from cli.output import AsJson, Limit, moment, print_list
from jurat.client import segment

app = typer.Typer(name="erasures", help="Read the receipts of users' erasures.", no_args_is_help=True)


@app.command("list")
def list_erasures(limit: Limit = 50, as_json: AsJson = False) -> None:
    """List users' erasures, newest first."""
    print_list(
        connect().items("/erasures", limit),
        as_json,
        {
            "ERASURE": "erasure_id",
            "REQUESTED": lambda row: moment(row["requested_at"]),
            "BY": "requested_by",
            "STATE": "state",
            "RUNS": lambda row: sum(count for name, count in row["removed"].items() if name.endswith("runs")),
            "ITEMS": lambda row: row["removed"]["items"],
        },
        "No erasures. Start one with `jurat users erase USER_ID`.",
    )


@app.command()
def show(
    erasure_id: str,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until it has finished.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what an erasure removed, and what may remain."""
    api = connect()
    receipt = api.get(f"/erasures/{segment(erasure_id)}")
    print_receipt(wait_for(api, receipt) if wait else receipt, as_json)
