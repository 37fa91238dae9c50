from typing import Annotated

import typer

from cli.connection import connect
from cli.evaluation_output import label_text, print_approval, still_needed
from cli.output import AsJson, Limit, print_json, say, warn
from jurat.client import Json, segment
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
    """Show one call, why the judge asks for it, who decided it and how it ended."""
    approval = connect().get(f"{_PATH}/{segment(approval_id)}")
    if as_json:
        print_json(approval)
    else:
        print_approval(approval, _context(approval))


def _context(approval: Json) -> dict[str, object]:
    """An older server sends none of these."""
    tool, rubric, evaluation = (approval.get(name) or {} for name in ("tool", "rubric", "evaluation"))
    named = [*rubric.get("criteria", ()), *rubric.get("choices", ())]
    checking = [rubric.get("instructions"), *(f"{each['name']}: {each['description']}" for each in named)]
    result = evaluation.get("result")
    why = result["explanation"] if result else evaluation.get("reason") or evaluation.get("waits_for_budget")
    standing = [label_text(result) if result else evaluation.get("state"), why]
    return {
        "The tool": tool.get("description") or None,
        "Checking": " ".join(filter(None, checking)) or None,
        "Judge said": approval.get("judge_said"),
        "The call": approval.get("call_outcome"),
        "Outcome": None if approval["state"] == "pending" else ". ".join(filter(None, standing)) or None,
    }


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
