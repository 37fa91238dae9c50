"""Waiting for a user's erasure, and printing receipts and copies."""

import time
from collections.abc import Sequence

from cli.output import moment, print_fields, print_json, print_table, say, warn
from jurat.client import Api, Json
from jurat.errors import JuratError

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 30
_REMOVED = {
    "runs": "Runs that name the user",
    "session_runs": "Other runs of their sessions",
    "items": "Dataset items",
    "answers": "Experiments' answers",
    "experiment_runs": "Experiments' runs",
    "judge_calls": "Traces of judges' calls",
    "explanations": "Explanations",
    "approvals": "Approvals' arguments",
    "notes": "Reviewers' notes",
    "comments": "Comments",
    "examples": "Memory examples",
    "jobs": "Jobs' text",
    "evaluations_stopped": "Evaluations stopped",
}


def wait_for(api: Api, receipt: Json) -> Json:
    name, patience = receipt["erasure_id"], time.monotonic() + _PATIENCE_SECONDS
    later = f"It goes on without this command. `jurat erasures show {name} --wait` gives the receipt."
    try:
        while receipt["state"] == "running":
            if time.monotonic() > patience:
                patience = float("inf")
                warn(f"Still running. It needs a worker, which `jurat doctor` checks. {later}")
            time.sleep(_POLL_SECONDS)
            receipt = api.get(f"/erasures/{name}")
    except KeyboardInterrupt:
        raise JuratError(f"Interrupted. {later}", 130) from None
    except JuratError as error:
        raise JuratError(f"{error} The erasure is stored. {later}", error.exit_code) from None
    return receipt


def print_receipt(receipt: Json, as_json: bool) -> None:
    if as_json:
        print_json(receipt)
        return
    print_fields(
        {
            "Erasure": receipt["erasure_id"],
            "State": receipt["state"],
            "Requested": f"{moment(receipt['requested_at'])} by {receipt['requested_by']}",
            "Finished": moment(receipt["finished_at"]),
            "Watched until": moment(receipt["watched_until"]),
            "Runs left": receipt["runs_left"] or None,
        }
    )
    removed = {title: receipt["removed"][name] or None for name, title in _REMOVED.items()}
    if any(removed.values()):
        say("\nRemoved", "bold")
        print_fields(removed)
    elif receipt["state"] == "finished":
        say("\nNothing was removed: no content leads to this user. The id must match exactly.", "yellow")
    if receipt["may_remain"]:
        say("\nMay remain", "bold")
    for each in receipt["may_remain"]:
        say(f"{'-' if each['count'] is None else format(each['count'], ','):>6}  {each['detail']}")
        for run_id in each["run_ids"]:
            say(f"{'':8}{run_id}")


def merged_copies(answers: Sequence[Json], name: str, erased: Sequence[str]) -> Json:
    """The copies that several answers name, without the runs that the command erased anyway."""
    found = [answer[name] for answer in answers if name in answer]
    items = {(item["dataset_id"], item["item_id"]): item for each in found for item in each["items"]}
    runs = {
        kind: list(dict.fromkeys(id_ for each in found for id_ in each.get(kind, ()) if id_ not in erased))
        for kind in ("later_turns", "experiment_runs")
    }
    return {**runs, "items": list(items.values())} if items or any(runs.values()) else None


def print_copies(copies: Json, erased: bool) -> None:
    rows = [("later turn", run_id) for run_id in copies["later_turns"]]
    for item in copies["items"]:
        versions = ", ".join(f"{item['dataset_id']}@{number}" for number in item["versions"])
        rows.append(("dataset item", f"{item['item_id']} in {versions}"))
    rows += [("experiment's run", run_id) for run_id in copies["experiment_runs"]]
    say("")
    print_table(
        rows, {"COPY ERASED" if erased else "COPY LEFT": lambda row: row[0], "WHERE": lambda row: row[1]}
    )
    if not erased:
        say("\nThese may still hold the text. To erase them too, repeat the command with --copies.", "yellow")
