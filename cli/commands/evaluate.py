import time
from typing import Annotated

import typer

from cli.connection import connect
from cli.evaluation_output import print_result, still_needed
from cli.output import AsJson, console, moment, print_json, say, warn
from cli.references import Kind, VersionArgument
from jurat.client import Api, Json
from jurat.errors import JuratError, Refused
from jurat.references import version_ref
from jurat.text import call_text

app = typer.Typer()

_SIX_MINUTES = 360


@app.command()
def evaluate(
    evaluator: VersionArgument,
    subject: Annotated[str, typer.Argument(help="A run id, RUN_ID/SPAN_ID for a step, or a session key.")],
    kind: Annotated[Kind | None, typer.Option(help="Needed only for a session.")] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Score it anew if it has grown since.")] = False,
    detach: Annotated[bool, typer.Option("--detach", "--async", help="Start it, and print its id.")] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Go on waiting if the judge stops for approval.")
    ] = False,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for the answer.")] = _SIX_MINUTES,
    delay: Annotated[str | None, typer.Option(help="Score it this much later, such as 3d.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score one run, step or session with one evaluator version."""
    body = {
        "evaluator": version_ref(evaluator),
        "subject_kind": kind or ("step" if "/" in subject else "run"),
        "subject_ref": subject,
        "refresh": refresh,
        "delay": delay,
    }
    api, headers = connect(), {"Prefer": "respond-async"} if detach else {}
    if not console(stderr=True).is_terminal and not as_json:
        say("Evaluating...", stderr=True)
    try:
        with console(stderr=True).status("Evaluating"):
            answer = api.request("POST", "/evaluation/evaluate", json=body, headers=headers, timeout=timeout)
    except Refused as refusal:
        if kind is None and refusal.problem["detail"].startswith("subject_ref:"):
            raise JuratError(f"{refusal.problem['detail']} For a session, add --kind session.") from None
        raise
    if answer.get("state") == "awaiting_approval":
        _show_approvals(api, answer["evaluation_id"])
        answer = _outcome(api, answer["evaluation_id"]) if wait else answer
    if as_json:
        print_json(answer)
    elif "result" in answer:
        if answer["already_evaluated"]:
            say("Already evaluated. This is the stored result.", stderr=True)
        print_result(answer["result"])
    else:
        if answer["state"] == "scheduled":
            say(f"It is due at {moment(answer['due_at'])} UTC. To score it sooner, cancel it and ask again.")
        say(f"Follow it with `jurat evaluations show {answer['evaluation_id']}`.")


def _show_approvals(api: Api, evaluation_id: str) -> None:
    warn("The judge is waiting for a person to approve a tool call.")
    if {"read", "approve"}.isdisjoint(api.get("/whoami")["scopes"]):
        return
    for approval in api.items("/evaluation/approvals", state="pending", evaluation_id=evaluation_id):
        say(f"  {call_text(approval)}\n  jurat approvals approve {approval['approval_id']}", stderr=True)
        if needed := still_needed(approval):
            say(f"  It needs {needed}.", stderr=True)


def _outcome(api: Api, evaluation_id: str) -> Json:
    with console(stderr=True).status("Waiting. Ctrl-C leaves the evaluation as it is"):
        while not (evaluation := api.get(f"/evaluation/evaluations/{evaluation_id}"))["finished_at"]:
            time.sleep(0.5)
    if not evaluation["result"]:
        raise JuratError(f"{evaluation['reason']} ({evaluation['error_type'] or evaluation['state']})")
    return {"already_evaluated": False, "result": evaluation["result"]}
