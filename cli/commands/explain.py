import typer

from cli.connection import connect
from cli.evaluation_output import result_text
from cli.output import AsJson, moment, print_json, print_table, say
from cli.references import version_name
from jurat.client import Json, segment

app = typer.Typer()


@app.command()
def explain(run_id: str, as_json: AsJson = False) -> None:
    """Say, for every rule and unfinished backfill, why a run has or lacks a score."""
    found = connect().get(f"/runs/{segment(run_id)}/explain")
    if as_json:
        print_json(found)
        return
    if found["note"]:
        say(found["note"])
    for rule in found["rules"]:
        _print_rule(rule)
    for backfill in found["backfills"]:
        say(
            f"{version_name(backfill)}, {backfill['backfill_id']}: {backfill['state'].replace('_', ' ')}",
            "bold",
        )
        say(f"  {backfill['reason']}\n")
    if others := found["other_evaluations"]:
        say("Other evaluations of this run", "bold")
        print_table(
            others,
            {
                "EVALUATOR": version_name,
                "ORIGIN": "origin",
                "STATE": "state",
                "SCORE": lambda row: row["result"] and result_text(row["result"]),
                "REASON": _reason,
            },
        )


def _reason(evaluation: Json) -> str | None:
    if evaluation["state"] == "scheduled":
        return f"Due at {moment(evaluation['due_at'])} UTC."
    if wait := evaluation.get("waits_for"):
        return f"Queued for {wait}."
    reason: str | None = evaluation.get("waits_for_budget") or evaluation["reason"]
    return reason


def _print_rule(rule: Json) -> None:
    is_step = rule["subject_kind"].endswith("STEP") and rule["subject_ref"]
    step = f", step {rule['subject_ref'].partition('/')[2]}" if is_step else ""
    say(f"{version_name(rule)}{step}: {rule['state'].replace('_', ' ')}", "bold")
    say(f"  {rule['reason']}")
    if rule["evaluation"]:
        say(f"  Evaluation {rule['evaluation']['evaluation_id']}", "dim")
    backlog = rule["backlog"] + rule.get("over_budget", 0)
    say(f"  Last tick {moment(rule['last_tick_at']) or 'never'}, backlog {backlog:,}\n", "dim")
