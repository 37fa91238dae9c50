"""An *outside score* is one that a person or another system posts about a run: a thumb, a rating, a status.

Whoever posts them chooses which runs get one, so they never count as random labels. Of a subject's scores
with one name, the newest is *current*, and only that one is summed or selects the run.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue, PlainValidator, WithJsonSchema

from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.text import Text, storable

MAX_COMMENT_CHARS = 10_000
MAX_WORD_CHARS = 64
_LARGEST = 1e15


class ValueType(StrEnum):
    BOOLEAN = "boolean"
    NUMBER = "number"
    WORD = "word"


def _checked_name(name: str) -> str:
    if not name.isprintable() or name != name.strip() or not set(name).isdisjoint("=<>"):
        raise ValueError("A score's name is one line, with no =, < or >, and no space at either end.")
    return name


def _checked_value(value: JsonValue) -> bool | float | str:
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float) and abs(value) <= _LARGEST:
        return float(value)
    if (
        isinstance(value, str)
        and 0 < len(word := storable(value).strip()) <= MAX_WORD_CHARS
        and word.isprintable()
    ):
        return word
    raise ValueError(
        f"Give true or false, a number up to {_LARGEST:g}, or a word of up to {MAX_WORD_CHARS} characters. "
        "Put longer text in `comment`."
    )


ScoreName = Annotated[Text, Field(min_length=1, max_length=100), AfterValidator(_checked_name)]
ScoreValue = Annotated[
    bool | float | str,
    PlainValidator(_checked_value),
    WithJsonSchema({"anyOf": [{"type": "boolean"}, {"type": "number"}, {"type": "string"}]}),
]


def type_of(value: bool | float | str) -> ValueType:
    if isinstance(value, bool):
        return ValueType.BOOLEAN
    return ValueType.WORD if isinstance(value, str) else ValueType.NUMBER


@dataclass(frozen=True, slots=True)
class OutsideScore:
    project_id: str
    score_id: str
    name: str
    subject_kind: SubjectKind
    subject_ref: str
    value: bool | float | str
    comment: str | None
    """It is content, of the kind `model_transcript`. The name and the value are not."""
    key_id: str
    received_at: datetime
    comment_erased: bool = False

    @property
    def subject(self) -> SubjectName:
        return SubjectName(self.subject_kind, self.subject_ref)
