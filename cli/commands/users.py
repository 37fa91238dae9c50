from typing import Annotated

import typer

from cli.confirming import Yes, confirm
from cli.connection import connect
from cli.erasure_output import print_receipt, wait_for
from cli.output import AsJson
from jurat.client import segment

app = typer.Typer(
    name="users", help="Erase what is kept about one of your agent's users.", no_args_is_help=True
)


@app.command()
def erase(
    user_id: Annotated[str, typer.Argument(help="As the spans have it in user.id, or its pseudonym.")],
    detach: Annotated[bool, typer.Option("--detach", help="Start it, and do not wait.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase a user's runs for good, with the dataset items made from them, and print the receipt."""
    confirm(yes, "Erasing", "Erase this user's runs, and the dataset items made from them, for good?")
    api = connect()
    receipt = api.request("DELETE", f"/users/{segment(user_id)}/content")
    print_receipt(receipt if detach else wait_for(api, receipt), as_json)
