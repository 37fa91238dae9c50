"""Parses a file of reviewers' labels: a subject, a metric, pass, fail or choices, and an optional note."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.calibration.choices import Categories
from engine.files.layout import Contents, FileRecord, Layout
from engine.files.problems import shown
from engine.files.records import Format, read_records

MAX_LABELS = 100_000
MAX_NOTE_CHARS = 10_000

LAYOUT = Layout(
    fields=("subject", "metric", "label", "note"),
    required=("subject", "metric", "label"),
    max_records=MAX_LABELS,
    aliases={
        "subject_ref": "subject",
        "run_id": "subject",
        "metric_name": "metric",
        "verdict": "label",
        "pass_fail": "label",
        "choice": "label",
        "choices": "label",
        "notes": "note",
        "comment": "note",
    },
)

_PASSED = dict.fromkeys(("pass", "passed", "true", "yes", "1"), True) | dict.fromkeys(
    ("fail", "failed", "false", "no", "0"), False
)


@dataclass(frozen=True, slots=True)
class LabelRow:
    """One parsed label. `place` locates it in the file, for error messages."""

    place: str
    subject: str
    metric: str
    passed: bool
    note: str | None
    choices: tuple[str, ...] | None = None


def read_labels(
    data: bytes, file_format: Format = Format.CSV, categories: Mapping[str, Categories] | None = None
) -> Contents[LabelRow]:
    """Returns every row, or raises FileError. A subject may be labelled once for each metric."""
    rows: dict[tuple[str, str], LabelRow] = {}
    file = read_records(data, file_format, LAYOUT)
    for record in file.rows:
        row = _row(record, categories or {})
        if earlier := rows.get((row.subject, row.metric)):
            raise record.problem(
                f"{shown(row.subject)} already has a label for {shown(row.metric)} ({earlier.place}). "
                "Keep one of them."
            )
        rows[row.subject, row.metric] = row
    return Contents(list(rows.values()), file.ignored)


def _row(record: FileRecord, categories: Mapping[str, Categories]) -> LabelRow:
    subject, metric, label, note = (record.word(name) for name in LAYOUT.fields)
    if not (subject and metric):
        raise record.problem("subject or metric is blank. Fill it in, or remove the record.")
    known = categories.get(metric, Categories())
    choices = known.read(label)
    if choices is None and not (known.pass_or_fail and label.casefold() in _PASSED):
        raise record.problem(f"the label is {shown(label)}. {known.remedy}")
    if len(note) > MAX_NOTE_CHARS:
        raise record.problem(f"the note has {len(note):,} characters. Shorten it to {MAX_NOTE_CHARS:,}.")
    return LabelRow(
        record.place, subject, metric, not choices and _PASSED[label.casefold()], note or None, choices
    )
