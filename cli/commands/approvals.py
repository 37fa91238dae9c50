from typing import Annotated

import typer

from cli.connection import connect
from cli.evaluation_output import print_approval, still_needed
from cli.output import AsJson, Limit, print_json, say, warn
from jurat.client import segment
from jurat.errors import JuratError
from jurat.text import call_text

app = typer.Typer(
    name="approvals", help="See and decide the tool calls that judges wait on.", no_args_is_help=True
)

_PATH = "/evaluation/approvals"
_Ids = Annotated[list[str], typer.Argument(metavar="APPROVAL_ID...")]
_Reason = Annotated[str | None, typer.Option(help="For the record. The judge is not told it.")]


@app.command("list")
def list_approvals(
    state: Annotated[
        str, typer.Option(help="pending, approved, rejected, expired, cancelled or all.")
    ] = "pending",
    evaluation: Annotated[str | None, typer.Option(help="Only this evaluation's.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """Show each call exactly as it would be made, and the evaluation that asks for it."""
    wanted = {"state": None if state == "all" else state, "evaluation_id": evaluation}
    found = list(connect().items(_PATH, limit + 1, **wanted))
    if len(found) > limit:
        warn(f"The list stops at {limit:,}. Raise --limit to see the rest.")
    if as_json:
        print_json({"items": found[:limit]})
        return
    for approval in found[:limit]:
        print_approval(approval)
        say("")
    if not found:
        say("No call is waiting for approval." if state == "pending" else "No approvals match.")


@app.command()
def show(approval_id: str, as_json: AsJson = False) -> None:
    """Show one call, and who decided it."""
    (print_json if as_json else print_approval)(connect().get(f"{_PATH}/{segment(approval_id)}"))


@app.command()
def approve(approval_ids: _Ids, reason: _Reason = None, as_json: AsJson = False) -> None:
    """Let these calls run, once each. Some tools need a second approver too."""
    _decide(approval_ids, "approve", reason, as_json)


@app.command()
def reject(approval_ids: _Ids, reason: _Reason = None, as_json: AsJson = False) -> None:
    """Refuse these calls. Each judge goes on without its tool."""
    _decide(approval_ids, "reject", reason, as_json)


def _decide(approval_ids: list[str], decision: str, reason: str | None, as_json: bool) -> None:
    body = {"approval_ids": approval_ids, "decision": decision, "reason": reason}
    answer = connect().request("POST", f"{_PATH}/decisions", json=body, timeout=300)
    if as_json:
        print_json(answer)
    for outcome in () if as_json else answer["items"]:
        if (approval := outcome["approval"]) and approval["state"] == "pending":
            say(f"Your approval of {call_text(approval)} counts once. It needs {still_needed(approval)}.")
        elif approval:
            say(f"{approval['state'].capitalize()} {call_text(approval)}")
    if refused := [f"{each['approval_id']}: {each['detail']}" for each in answer["items"] if each["detail"]]:
        raise JuratError("\n".join(refused))
