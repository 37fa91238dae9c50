from typing import Annotated

import typer

from cli.commands.labels import Label, Note, Reviewer, label_fields
from cli.connection import connect
from cli.evaluation_output import label_text
from cli.output import AsJson, plain, print_json, print_table, say
from cli.references import VersionArgument, version_path
from jurat.client import Api, Json, segment
from jurat.errors import Refused

app = typer.Typer(
    name="review", help="Label subjects drawn at random, without seeing the verdict.", no_args_is_help=True
)

_DRAWS = "/evaluation/draws"
_KEYS = {"p": "pass", "f": "fail", "s": "skip", "q": "quit"}


@app.command()
def start(evaluator: VersionArgument, reviewer: Reviewer = None) -> None:
    """Read and label one drawn subject after another, until you quit."""
    api, path = connect(), f"{version_path(evaluator)}/review"
    whose = {"reviewer": reviewer} if reviewer else {}
    queue = api.request("POST", path, whose)
    question = "Which choice fits each subject, for" if queue["choices"] else "Does each subject pass"
    say(f"{question} {queue['metric_name']}? {queue['instructions']}", "bold")
    if queue.get("check"):
        say(queue["check"])
    for number, offered in enumerate(queue["choices"], 1):
        say(f"  {number}. {offered['name']}  {offered['description']}")
    for criterion in queue["criteria"]:
        say(f"  {criterion['name']}: {criterion['description']}")
    _print_reuse(queue)
    while queue["items"]:
        [draw] = queue["items"]
        try:
            _print_subject(api, draw)
        except Refused as refused:
            if refused.status != 404:
                raise
            say("It has been deleted since it was drawn. Skip it.", "yellow")
        if (choice := _ask_choices(queue) if queue["choices"] else _ask()) == "quit":
            break
        if choice == "skip":
            api.post(f"{_DRAWS}/{draw['draw_id']}/skip")
        else:
            note = typer.prompt("Note, if any", default="", show_default=False)
            body = {"choices" if queue["choices"] else "label": choice, "note": note, "reviewer": reviewer}
            _print_revealed(api.post(f"{_DRAWS}/{draw['draw_id']}/label", body))
        queue = api.request("POST", path, whose)
    else:
        say(f"\n{_why_empty(queue, evaluator)}")
    say(_progress(queue))


@app.command("next")
def next_draws(
    evaluator: VersionArgument,
    count: Annotated[int, typer.Option(min=1, max=50, help="How many to have open.")] = 1,
    as_json: AsJson = False,
) -> None:
    """List the draws that wait for a label, drawing more if there are too few."""
    queue = connect().request("POST", f"{version_path(evaluator)}/review", {"count": count})
    if as_json:
        print_json(queue)
    else:
        print_table(
            queue["items"], {"DRAW": "draw_id", "SUBJECT": "subject_ref"}, _why_empty(queue, evaluator)
        )
        _print_reuse(queue)
        say(_progress(queue))


@app.command()
def label(
    draw_id: str, label: Label, note: Note = None, reviewer: Reviewer = None, as_json: AsJson = False
) -> None:
    """Label one draw, and see the verdict."""
    body = {**label_fields(label), "note": note, "reviewer": reviewer}
    revealed = connect().post(f"{_DRAWS}/{segment(draw_id)}/label", body)
    (print_json if as_json else _print_revealed)(revealed)


@app.command()
def skip(draw_id: str, note: Note = None, as_json: AsJson = False) -> None:
    """Pass over a draw that you cannot judge. Each skip widens the corrected rate's interval."""
    draw = connect().post(f"{_DRAWS}/{segment(draw_id)}/skip", {"note": note})
    if as_json:
        print_json(draw)
    else:
        say(f"Skipped {draw['subject_ref']}.")


def _ask() -> str:
    while True:
        typed = typer.prompt("\n[p]ass, [f]ail, [s]kip or [q]uit").strip().lower()
        if (choice := _KEYS.get(typed, typed)) in _KEYS.values():
            return str(choice)


def _ask_choices(queue: Json) -> list[str] | str:
    """Returns the choices, or "skip" or "quit"."""
    names = {str(number): each["name"] for number, each in enumerate(queue["choices"], 1)}
    while True:
        wanted = "The numbers of all that apply" if queue["multiple"] else "Its number"
        typed = typer.prompt(f"\n{wanted}, [s]kip or [q]uit").strip().lower()
        if (word := _KEYS.get(typed, typed)) in ("skip", "quit"):
            return str(word)
        numbers = typed.replace(",", " ").split()
        if set(numbers) <= names.keys() and (queue["multiple"] or len(numbers) == 1):
            return [names[number] for number in numbers]


def _print_subject(api: Api, draw: Json) -> None:
    say(f"\n=== {draw['subject_ref']}", "bold")
    runs = [draw] if draw["run_id"] else api.get(f"/sessions/{segment(draw['subject_ref'])}")["runs"]
    for run in runs:
        content = api.get(f"/runs/{run['run_id']}/content")
        for passage in content["transcript"]:
            if draw["run_id"] or not passage["earlier_turn"]:
                mark = "(this step)" if draw["subject_ref"].endswith(f"/{passage['span_id']}") else None
                say(" ".join(filter(None, (passage["role"], passage["tool_name"], mark))), "bold")
                say(passage["text"])
        if not content["transcript"]:
            say(f"No text to read. `jurat runs show {run['run_id']}` has its steps.", "yellow")
        for reason in content["withheld"].values():
            say(reason, "yellow")


def _print_revealed(revealed: Json) -> None:
    if result := revealed["result"]:
        stance = "agrees" if revealed["agrees"] else "disagrees"
        verdict = label_text(result) + ("" if result["score"] is None else f" ({plain(result['score'])})")
        say(
            f"The evaluator {stance}: {verdict}. {result['explanation'] or ''}",
            "" if revealed["agrees"] else "yellow",
        )
    else:
        say("Labelled. The evaluator's result is gone.")
    if earlier := revealed["label"]["earlier"]:
        given = f"{label_text(earlier)} ({earlier['chosen'].replace('_', '-')}, by {earlier['reviewer']})"
        say(f"It already had the label {given}. That is kept, and yours is now the current one.", "yellow")
        if earlier["note"] or earlier["note_withheld"]:
            say(f"Its note: {earlier['note'] or '(not shown)'}")


def _print_reuse(queue: Json) -> None:
    for note in queue["reuse"]["notes"]:
        say(note)


def _why_empty(queue: Json, evaluator: str) -> str:
    if held := queue.get("held_by_others"):
        return f"Nothing is left for you. Draws that other reviewers hold, for up to half an hour: {held:,}."
    if queue["labelled"] or queue["skipped"] or queue["reuse"]["reused"]:
        return "Nothing is left to review: every subject that this version has scored was drawn."
    if queue.get("only_in_experiments"):
        return f"{evaluator} works only in experiments, and a review draws none of their items."
    return f"{evaluator} has scored nothing that can be drawn. Score runs with `jurat backfill {evaluator}`."


def _progress(queue: Json) -> str:
    needed = queue["more_labels_needed"]
    outlook = f" A corrected pass rate takes {needed} more." if needed else ""
    if 0 < needed <= queue["reuse"]["unscored"]:
        outlook = " Score the subjects that have labels before you give more."
    reused = f" {count:,} reused," if (count := queue["reuse"]["reused"]) else ""
    return f"{queue['labelled']:,} labelled,{reused} {queue['skipped']:,} skipped.{outlook}"
