"""The form that edits a judge's or a classifier's rubric. A *row* is one criterion or one choice.

The form is laid over a config. It changes only the fields whose text differs from what it would show for that
config, so a field that it lacks is kept, and so is a value that a browser cannot send back exactly.
"""

import math
import re
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from pydantic import BaseModel, Field, JsonValue, StrictBool, StrictFloat, ValidationError
from starlette.datastructures import FormData

from api.console.configs import Config
from engine.evaluators.choices import MAX_CHOICES
from engine.evaluators.judge import Selector
from engine.evaluators.kinds import EvaluatorKind
from engine.validation import AllInvalid, field_errors

ROWS_OF = {EvaluatorKind.JUDGE: "criteria", EvaluatorKind.CLASSIFIER: "choices"}
"""The kinds that have the form, and the field that holds their rows."""
MOST_ROWS = {"criteria": 8, "choices": MAX_CHOICES}

_SHOWN = ("instructions", "evidence", "pass_threshold", "multiple", *MOST_ROWS)
_ROW_INPUTS = ("origin", "name", "description", "weight", "scale", "levels")
_PATH = re.compile(r"^config\.(?:(criteria|choices)\[(\d+)\]\.?)?(?:levels\[(\d+)\]\.?)?(\w*): ", re.M)
_Number = StrictFloat | str | None


class _Level(BaseModel):
    score: _Number = None
    description: str = ""


class _Entry(BaseModel):
    name: str = ""
    description: str = ""
    weight: _Number = None
    pass_fail: StrictBool | None = None
    levels: list[_Level] | None = None


class _Showable(BaseModel):
    """What a config must be like for the form to show it. It need not be valid yet."""

    instructions: str = ""
    evidence: list[Selector] = []
    pass_threshold: _Number = None
    multiple: StrictBool = False
    criteria: list[_Entry] = Field([], max_length=MAX_CHOICES)
    choices: list[_Entry] = Field([], max_length=MAX_CHOICES)


@dataclass(frozen=True)
class Row:
    origin: str = ""
    """Its place in the config's list. Empty for a row that was added in the form."""
    name: str = ""
    description: str = ""
    weight: str = ""
    scale: str = ""
    """`pass_fail`, `levels`, or empty for any score."""
    levels: str = ""


@dataclass(frozen=True)
class RubricForm:
    rows_field: str
    instructions: str = ""
    evidence: list[str] = field(default_factory=list)
    pass_threshold: str = ""
    multiple: bool = False
    rows: list[Row] = field(default_factory=list)

    @property
    def has_room(self) -> bool:
        return len(self.rows) < MOST_ROWS[self.rows_field]

    def with_new_row(self) -> "RubricForm":
        return replace(self, rows=[*self.rows, Row()])

    def without_row(self, place: str) -> "RubricForm":
        return replace(self, rows=[row for index, row in enumerate(self.rows) if str(index) != place])


def showing(config: Config, rows_field: str) -> RubricForm:
    """Fills the form from a config. Raises AllInvalid for a value that none of its boxes could hold."""
    try:
        shown = _Showable.model_validate(config | {rows_field: _entries(config, rows_field)})
    except ValidationError as error:
        raise AllInvalid(field_errors(error.errors(), ["config"])) from None
    return RubricForm(
        rows_field,
        _lines(shown.instructions),
        [*map(str, shown.evidence)],
        _number_text(shown.pass_threshold),
        shown.multiple,
        [_row(index, entry) for index, entry in enumerate(getattr(shown, rows_field))],
    )


def from_request(sent: FormData, rows_field: str) -> RubricForm:
    columns = ([_lines(str(each)) for each in sent.getlist(f"row_{name}")] for name in _ROW_INPUTS)
    return RubricForm(
        rows_field,
        _lines(str(sent.get("instructions", ""))),
        [*map(str, sent.getlist("evidence"))],
        str(sent.get("pass_threshold", "")),
        "multiple" in sent,
        [Row(*cells) for cells in zip_longest(*columns, fillvalue="")],
    )


def applied(form: RubricForm, config: Config) -> Config:
    """Returns the config with the changes that were made in the form."""
    was, changes = showing(config, form.rows_field), Config()
    if form.instructions != was.instructions:
        changes["instructions"] = form.instructions or None
    if set(form.evidence) != set(was.evidence):
        changes["evidence"] = [*form.evidence]
    if form.pass_threshold != was.pass_threshold:
        changes["pass_threshold"] = _number(form.pass_threshold)
    if form.multiple != was.multiple:
        changes["multiple"] = form.multiple or None
    if form.rows != was.rows:
        entries = _entries(config, form.rows_field)
        assert isinstance(entries, list)
        earlier = {row.origin: (row, entry) for row, entry in zip(was.rows, entries, strict=True)}
        changes[form.rows_field] = [_entry(row, *earlier.get(row.origin, (Row(), {}))) for row in form.rows]
    return _changed(config, changes)


def fields_not_shown(config: Config) -> list[str]:
    return [name for name in config if name not in _SHOWN]


def in_its_words(message: str) -> str:
    """Names fields as the form does: `config.criteria[0].name` becomes "Criterion 1, name"."""

    def label(found: re.Match[str]) -> str:
        rows, row, level, name = found.groups()
        place = rows and f"{'criterion' if rows == 'criteria' else 'choice'} {int(row) + 1}"
        words = (place, level and f"level {int(level) + 1}", name.replace("_", " "))
        return ", ".join(filter(None, words)).capitalize() + ": "

    return _PATH.sub(label, message)


def _entries(config: Config, rows_field: str) -> JsonValue:
    """A choice may be written as its name alone."""
    written = config.get(rows_field, [])
    if not isinstance(written, list):
        return written
    return [{"name": each} if isinstance(each, str) else each for each in written]


def _row(index: int, entry: _Entry) -> Row:
    levels = (
        ": ".join(filter(None, (_number_text(level.score), " ".join(level.description.split()))))
        for level in entry.levels or ()
    )
    return Row(
        str(index),
        _lines(entry.name).replace("\n", ""),
        _lines(entry.description),
        _number_text(entry.weight),
        "levels" if entry.levels else "pass_fail" if entry.pass_fail else "",
        "\n".join(levels),
    )


def _entry(row: Row, was: Row, entry: JsonValue) -> Config:
    assert isinstance(entry, dict)
    changes = Config()
    if row.name != was.name or not was.origin:
        changes["name"] = row.name.strip()
    if row.description != was.description:
        changes["description"] = row.description
    if row.weight != was.weight:
        changes["weight"] = _number(row.weight)
    if (row.scale, row.levels) != (was.scale, was.levels):
        levels: JsonValue = [_level(line) for line in row.levels.split("\n") if line.strip()]
        changes["pass_fail"] = row.scale == "pass_fail" or None
        changes["levels"] = levels if row.scale == "levels" else None
    return _changed(entry, changes)


def _level(line: str) -> Config:
    score, colon, description = line.partition(":")
    if colon and isinstance(number := _number(score), float):
        return {"score": number, "description": description.strip()}
    return {"description": line.strip()}


def _changed(fields: Config, changes: Config) -> Config:
    """A change to None removes the field."""
    return {
        name: value for name, value in (fields | changes).items() if value is not None or name not in changes
    }


def _number(text: str) -> float | str | None:
    """Text that is no number is passed on, so that it is kept until validation names it."""
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text.strip() or None


def _number_text(value: float | str | None) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else value or ""


def _lines(text: str) -> str:
    """A browser sends every line break as CRLF, whatever it was given."""
    return re.sub("\r\n?", "\n", text)
