"""Printing what became of a dataset, and of each run that was to be added to it."""

import json

from cli.output import Column, print_table, say, warn
from jurat.client import Json

_SHOWN_CHARS = 80


def counted(items: int) -> str:
    return f"{items:,} item{'' if items == 1 else 's'}"


def short(value: Json) -> str | None:
    if value is None:
        return None
    text = " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split())
    return text if len(text) <= _SHOWN_CHARS else f"{text[: _SHOWN_CHARS - 1]}…"


def replay_summary(item: Json) -> str | None:
    """What an item has for a replay, beside its input."""
    nouns = {"history": "earlier message", "recorded_tool_calls": "tool call", "follow_ups": "follow-up"}
    parts = [
        f"{n} {noun}{'' if n == 1 else 's'}" for key, noun in nouns.items() if (n := len(item.get(key, ())))
    ]
    parts += ["tool calls withheld"] if item.get("withheld") else []
    parts += ["a simulated user"] if item.get("simulated_user") else []
    return ", ".join(parts) or None


def print_stored(stored: Json, verified: bool = False) -> None:
    version = stored["version"]
    if version is None or (verified and not stored["created"]):
        say("Nothing was added to the dataset.")
        return
    name = f"{version['dataset_id']}@{version['version']}"
    what = f"Created {name} with" if stored["created"] else f"Nothing is new: {name} already has"
    say(f"{what} {counted(version['item_count'])} ({version['digest']}).")


def print_taken(answer: Json, dry_run: bool) -> None:
    runs = answer["runs"]
    verified = [run["verification"] for run in runs if "verification" in run]
    columns: dict[str, Column] = {"RUN": "run_id", "DATASET": lambda run: _change(run, "change", dry_run)}
    if any("file_change" in run for run in runs):
        columns["FILE"] = lambda run: _change(run, "file_change", dry_run)
    if dry_run:
        columns["INPUT"] = lambda run: run["item"] and short(run["item"]["input"])
        columns["WITH"] = lambda run: run["item"] and replay_summary(run["item"])
    if verified:
        columns["ON TODAY'S AGENT"] = lambda run: run.get("verification", {}).get("detail")
    print_table(runs, columns, "No run matches.")
    if verified:
        count = sum(each["outcome"] == "reproduced" for each in verified)
        say(f"Reproduced {count:,} of {len(verified):,}.")
    if dry_run:
        say("This was a dry run. Nothing was added.")
        return
    print_stored(answer, bool(verified))
    if file := answer.get("file"):
        say(f"Wrote {counted(file['written'])} to {file['path']}.")


def warn_of_omissions(answer: Json) -> None:
    for run in answer["runs"]:
        for note in run["notes"]:
            warn(f"{'Skipped' if run['change'] == 'skipped' else 'Run'} {run['run_id']}: {note}")
    if answer["limited"]:
        warn("More runs match than --limit, and only the newest were taken. Raise it, or add --until.")
    if why := answer["tool_calls_withheld"]:
        warn(f"The recorded tool calls were left out. {why}")
    for note in answer.get("notes", ()):
        warn(note)
    if (file := answer.get("file")) and file["rewritten"]:
        warn(
            f"{file['path']} was rewritten as `jurat datasets export` writes it: a table has commas, further "
            "columns are in metadata, and a history has only roles and text. Check the change before you "
            "commit it."
        )


def _change(run: Json, key: str, dry_run: bool) -> str | None:
    match run.get(key):
        case "added" | "repaired" as change if dry_run:
            return f"would be {change}"
        case "known":
            return "already there"
        case "duplicate":
            return f"same case as {run['item_id']}" if key == "change" else "has the same case"
        case other:
            return other and str(other).replace("_", " ")
