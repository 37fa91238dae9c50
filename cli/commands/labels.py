from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cli.connection import connect
from cli.evaluation_output import label_text
from cli.output import AsJson, Limit, console, moment, plain, print_fields, print_json, print_list, say
from cli.references import VersionArgument, version_path
from jurat.client import Api, Json, segment
from jurat.errors import JuratError, Refused
from jurat.files import read_bytes
from jurat.references import version_ref

app = typer.Typer(
    name="labels", help="Record reviewers' pass, fail or choice for a metric.", no_args_is_help=True
)

_PATH = "/evaluation/labels"
_MAX_FILE_BYTES = 32 << 20
_TIMEOUT_SECONDS = 300

Label = Annotated[
    list[str], typer.Argument(metavar="LABEL...", help="pass, fail, or a classifier's choices.")
]
Note = Annotated[str | None, typer.Option(help="Why. A judge reads it if the label becomes an example.")]
Reviewer = Annotated[str | None, typer.Option(help="Who judged it. The key's name if left out.")]

_AT_ONCE = 4
_EVALUATION_SECONDS = 360
_ABOUT_ONE_SUBJECT = (400, 404, 409, 422)
"""Refusals that concern one subject. Any other, such as a spent budget, stops the command."""


def label_fields(words: list[str]) -> dict[str, object]:
    return {"label": words[0]} if len(words) == 1 else {"choices": words}


def note_text(label: Json) -> str | None:
    """A label's note, and after it the label that a review took the place of."""
    note = "(not shown)" if label["note_withheld"] else label["note"]
    if earlier := label.get("earlier"):
        before = ": ".join(filter(None, (label_text(earlier), note_text(earlier))))
        return f"{note or ''} (earlier {before})".lstrip()
    return note


@app.command()
def add(
    metric: Annotated[str, typer.Argument(help="An evaluator's metric_name, which is its id unless set.")],
    subject: Annotated[str, typer.Argument(help="A run id, RUN_ID/SPAN_ID for a step, or a session key.")],
    label: Label,
    note: Note = None,
    reviewer: Reviewer = None,
    session: Annotated[bool, typer.Option("--session", help="The subject is a session key.")] = False,
    as_json: AsJson = False,
) -> None:
    """Label a subject that you chose. It replaces the subject's earlier label for the metric."""
    kind = "session" if session else "step" if "/" in subject else "run"
    body = {"metric_name": metric, "subject_kind": kind, "subject_ref": subject}
    given = connect().post(_PATH, body | label_fields(label) | {"note": note, "reviewer": reviewer})
    if as_json:
        print_json(given)
    else:
        say(f"Labelled {given['subject_ref']} {label_text(given)} for {metric} ({given['label_id']}).")
        if given["unknown_metric"]:
            say(f"No evaluator has the metric {metric} yet. `jurat evaluators list` shows them.", "yellow")


@app.command("import")
def import_file(
    file: Annotated[
        Path, typer.Argument(help="CSV or JSON Lines, with subject, metric, label and any note.")
    ],
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Import a file of labels: all of it, or none. Importing it again changes nothing."""
    from engine.files.problems import FileError
    from engine.files.records import Format  # Slow to import, and `--help` does not need it.

    try:
        params = {"format": Format.from_file_name(file.name).value, "reviewer": reviewer}
    except FileError as error:
        raise JuratError(str(error)) from None
    data = read_bytes(file, _MAX_FILE_BYTES)
    done = connect().request("POST", f"{_PATH}/import", params, _TIMEOUT_SECONDS, content=data)
    if as_json:
        print_json(done)
        return
    say("Labels added: {added:,} ({replaced:,} replace another). Unchanged: {unchanged:,}.".format(**done))
    if done["ignored_columns"]:
        say(f"These columns were not imported: {plain(done['ignored_columns'])}.", "yellow")
    if done["unknown_metrics"]:
        say(f"No evaluator has these metrics yet: {plain(done['unknown_metrics'])}.", "yellow")


@app.command("list")
def list_labels(
    metric: str | None = None,
    subject: str | None = None,
    chosen: Annotated[str | None, typer.Option(help="random, hand_picked or imported.")] = None,
    replaced: Annotated[
        bool, typer.Option("--replaced", help="Also those that a later one replaced.")
    ] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List labels, newest first."""
    wanted = {"metric_name": metric, "subject_ref": subject, "chosen": chosen, "with_replaced": replaced}
    print_list(
        connect().items(_PATH, limit, **wanted),
        as_json,
        {
            "GIVEN": lambda row: moment(row["created_at"]),
            "METRIC": "metric_name",
            "SUBJECT": "subject_ref",
            "LABEL": lambda row: label_text(row) + " (replaced)" * row["replaced"],
            "CHOSEN": "chosen",
            "REVIEWER": "reviewer",
            "NOTE": note_text,
            "ID": "label_id",
        },
        "No labels match. Give some with `jurat review start` or `jurat labels import`.",
    )


@app.command()
def delete(label_id: str, as_json: AsJson = False) -> None:
    """Delete a label that was given by mistake. The one before it stands again."""
    gone = connect().request("DELETE", f"{_PATH}/{segment(label_id)}")
    if as_json:
        print_json(gone)
    else:
        say(f"Deleted the {label_text(gone)} of {gone['subject_ref']} for {gone['metric_name']}.")


@app.command()
def score(evaluator: VersionArgument, as_json: AsJson = False) -> None:
    """Score each subject that has a label for this version's metric, unless the version already has."""
    api, ref = connect(), version_ref(evaluator)
    metric = api.get(version_path(evaluator))["metric_name"]
    labels = list(api.items(_PATH, metric_name=metric))
    outcomes: Counter[str] = Counter()
    with console(stderr=True).status("Scoring") as status, ThreadPoolExecutor(_AT_ONCE) as pool:
        for outcome in pool.map(partial(_outcome, api, ref), labels):
            outcomes[outcome] += 1
            status.update(f"Scoring: {outcomes.total():,} of {len(labels):,}")
    if as_json:
        print_json(outcomes)
    elif labels:
        print_fields({name.replace("_", " ").capitalize(): count for name, count in outcomes.most_common()})
        say(f"Now see `jurat evaluators agreement {evaluator}`.")
    else:
        say(f"No subject has a label for {metric}. Give some with `jurat review start`.")


def _outcome(api: Api, ref: Json, label: Json) -> str:
    body = {"evaluator": ref, "subject_kind": label["subject_kind"], "subject_ref": label["subject_ref"]}
    try:
        answer = api.request("POST", "/evaluation/evaluate", json=body, timeout=_EVALUATION_SECONDS)
    except Refused as refused:
        if refused.status not in _ABOUT_ONE_SUBJECT:
            raise
        return str(refused.code)
    if "result" not in answer:
        return str(answer["state"])
    return "already_scored" if answer["already_evaluated"] else "scored"
