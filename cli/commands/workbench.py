import json
import time
from pathlib import Path
from typing import Annotated

import typer

from cli.commands.evaluators import app
from cli.connection import connect
from cli.evaluation_output import result_text
from cli.files import read_document
from cli.output import AsJson, Column, console, plain, print_json, print_table, say, warn
from cli.references import Kind
from engine.money import dollars
from jurat.client import Api, Json
from jurat.errors import JuratError
from jurat.references import version_ref

_PATH = "/evaluation/trials"
_TIMEOUT_SECONDS = 300
_POLL_SECONDS = 0.3
_MOST_RUNS_SEARCHED = 10_000


@app.command("try")
def try_draft(
    file: Annotated[Path, typer.Argument(help="An evaluator's file, as `create` takes it.")],
    more: Annotated[list[str] | None, typer.Argument(metavar="ID", hidden=True)] = None,
    runs: Annotated[
        list[str] | None, typer.Option(metavar="ID...", help="Run ids, with spaces or commas between them.")
    ] = None,
    last: Annotated[int | None, typer.Option(min=1, max=100, help="Or the newest so many runs.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="name=value, to narrow --last. Repeat it.")] = None,
    kind: Annotated[
        Kind | None, typer.Option(help="session, for session keys or the newest sessions.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Show what flipped from 3, or from grounded@3.")
    ] = None,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print what the judge would be sent, and call no model.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Run a draft over chosen runs. It makes no version, and enters no list or summary."""
    if bool(runs) == bool(last) or (last and (more or kind == "step")) or (where and not last):
        raise JuratError("Choose the runs with either --runs ID..., or --last N and any --where.")
    if show_prompt and against:
        raise JuratError("--show-prompt gives no verdict to compare. Leave out --against.")
    draft, api = read_document(file), connect()
    refs = [*(runs or ()), *(more or ())] or _newest(api, last or 0, where, kind == "session")
    if kind != "session":
        refs = [ref for given in refs for ref in given.replace(",", " ").split()]
    kind = kind or ("step" if any("/" in ref for ref in refs) else "run")
    body: Json = {"draft": draft, "subject_kind": kind, "subject_refs": refs}
    if show_prompt:
        _print_prompts(api.request("POST", f"{_PATH}/prompts", json=body, timeout=_TIMEOUT_SECONDS), as_json)
        return
    body["against"] = _baseline(against, draft) if against else None
    trial = _ended(api, api.request("POST", _PATH, json=body, timeout=_TIMEOUT_SECONDS))
    if as_json:
        print_json(trial)
    else:
        _print_trial(trial)
    if trial["unfinished"]:
        hint = "Decide with `jurat approvals list`, then run this again: what is scored is not charged twice."
        warn(f"A judge is waiting for a person to approve a tool call. {hint}")
    elif not any(row["draft"]["result"] for row in trial["rows"]):
        raise JuratError("The draft gave no verdict.")


def _newest(api: Api, count: int, where: list[str] | None, sessions: bool) -> list[str]:
    found: dict[str, None] = {}
    for run in api.items("/runs", _MOST_RUNS_SEARCHED, where=where, experiment_run=False):
        ref = run["session_key" if sessions else "run_id"]
        if ref and run["settled"] and run["step_count"] and not run["evaluation_call"]:
            found[ref] = None
        if len(found) == count:
            break
    if not found:
        what = "of an agent, in a session," if sessions else "of an agent"
        raise JuratError(
            f"No settled production run {what} matches. `jurat runs list` shows what has arrived."
        )
    return list(found)


def _baseline(text: str, draft: Json) -> Json:
    if not (text.isdecimal() or text.startswith("sha256:")):
        return version_ref(text)
    if not draft.get("evaluator_id"):
        raise JuratError(f"The file has no evaluator_id. Name the evaluator too, as in grounded@{text}.")
    return version_ref(f"{draft['evaluator_id']}@{text}")


def _ended(api: Api, trial: Json) -> Json:
    def running() -> int:
        return sum(side["state"] == "running" for row in trial["rows"] for side in _sides(row))

    with console(stderr=True).status("Evaluating") as status:
        while left := running():
            status.update(f"Evaluating: {left} left")
            time.sleep(_POLL_SECONDS)
            trial = api.get(f"{_PATH}/{trial['trial_id']}")
    return trial


def _sides(row: Json) -> list[Json]:
    return [side for side in (row["draft"], row["against"]) if side]


def _print_trial(trial: Json) -> None:
    rows, against = trial["rows"], trial["against"]
    columns: dict[str, Column] = {"SUBJECT": "subject_ref", "DRAFT": lambda row: _verdict(row["draft"])}
    if against:
        columns[plain(against)] = lambda row: _verdict(row["against"])
        columns["FLIPPED"] = lambda row: {True: "flipped", False: ""}.get(row["flipped"])
    columns["WHY"] = lambda row: _why(row["draft"])
    print_table(rows, columns)
    labels = [row["draft"]["result"]["label"] for row in rows if row["draft"]["result"]]
    summary = f"\nScored {len(labels)} of {len(rows)}"
    counts = f": {labels.count('pass')} pass, {labels.count('fail')} fail."
    summary += "." if {"measured", "classified"} & set(labels) else counts
    if against:
        compared = sum(row["flipped"] is not None for row in rows)
        summary += f" {trial['flipped']} of {compared} flipped from {against}."
    if cost := sum((row["draft"]["provenance"] or {}).get("cost_nanos") or 0 for row in rows):
        summary += f" The draft's verdicts cost {dollars(cost)}."
    say(summary)
    if trial.get("warning"):
        say(trial["warning"], "yellow")
    for reason, state in {side["reason"]: side["state"] for row in rows for side in _sides(row)}.items():
        if reason:
            say(f"{state}: {reason}", "yellow")


def _verdict(evaluation: Json) -> str:
    result = evaluation["result"]
    if not result:
        return str(evaluation["state"])
    cut = " (cut)" if result.get("warning") else ""
    return result_text(result) + cut


def _why(evaluation: Json) -> object:
    result = evaluation["result"]
    return result and (result["explanation"] or result["explanation_withheld"])


def _print_prompts(page: Json, as_json: bool) -> None:
    if as_json:
        print_json(page)
    for item in () if as_json else page["items"]:
        say(f"=== {item['subject_ref']}", "bold")
        if not (prompt := item["prompt"]):
            say(f"Nothing would be sent. {item['reason']}\n", "yellow")
            continue
        parts = {
            f"system, to {prompt['model']}": prompt["system"],
            **{f"user, part {number}": text for number, text in enumerate(prompt.get("parts", ()), 1)},
            "user, with the notes on those" if prompt.get("parts") else "user": prompt["message"],
            "tools": prompt["tools"] and json.dumps(prompt["tools"], indent=2, ensure_ascii=False),
            "reply schema": json.dumps(prompt["reply_schema"]),
        }
        for title, text in parts.items():
            if text:
                say(f"--- {title}", "bold")
                say(f"{text}\n")
        if cut := prompt.get("chars_cut"):
            say(f"{cut:,} characters of this subject's evidence are cut.\n", "yellow")
    if not any(item["prompt"] for item in page["items"]):
        raise JuratError("The judge would be sent nothing.")
