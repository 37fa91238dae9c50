"""The scores in an export, checked as outside scores."""

from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from engine.scores.outside import MAX_COMMENT_CHARS, MAX_WORD_CHARS, ScoreName, ScoreValue
from engine.text import digest
from engine.traces.imports.rows import BadRow
from engine.traces.imports.spans import run_id_of, span_id_of
from engine.traces.values import Attributes, Value, as_text, label

_NAME: TypeAdapter[str] = TypeAdapter(ScoreName)
_VALUE: TypeAdapter[bool | float | str] = TypeAdapter(ScoreValue)
_MAX_ID_CHARS = 200


@dataclass(frozen=True)
class ImportedScore:
    """It has the fields of a posted score."""

    id: str
    run_id: str | None
    span_id: str | None
    session_key: str | None
    name: str
    value: bool | float | str
    comment: str | None

    @property
    def subject_and_name(self) -> tuple[str | None, ...]:
        return self.run_id, self.span_id, self.session_key, self.name


def read_score(fields: Attributes) -> ImportedScore:
    """Reads a posted score's fields, with ids in any form. With no id, its subject and name give it one."""
    run_id = run_id_of(fields["run_id"]) if fields.get("run_id") else None
    span_id = span_id_of(fields["span_id"]) if run_id and fields.get("span_id") else None
    session_key = None if run_id else label(fields.get("session_key"))
    if not (run_id or session_key):
        raise BadRow("a score must be about a trace or a session")
    try:
        name = _NAME.validate_python(as_text(fields.get("name")).strip())
    except ValidationError:
        raise BadRow("a score's name must be one line of up to 100 characters, with no =, < or >") from None
    try:
        value = _VALUE.validate_python(fields.get("value"))
    except ValidationError:
        raise BadRow(
            f"a score's value must be true, false, a number or a word of up to {MAX_WORD_CHARS} characters"
        ) from None
    score_id = label(fields.get("id")) or ""
    if not 0 < len(score_id) <= _MAX_ID_CHARS:
        score_id = digest(score_id or f"{run_id}/{span_id}/{session_key}/{name}")[:32]
    comment = as_text(fields.get("comment"))[:MAX_COMMENT_CHARS] or None
    return ImportedScore(score_id, run_id, span_id, session_key, name, value, comment)


def is_free_text(value: Value) -> bool:
    return isinstance(value, str) and (len(value.strip()) > MAX_WORD_CHARS or not value.strip().isprintable())
