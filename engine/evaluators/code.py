"""A *code* evaluator calls a user's function, which one of the operator's MCP servers offers as a *check*.

A check is a tool whose `_meta` has the key `jurat/check`. That holds a digest of its code, and any of the
fields of `CodeConfig`. The tool's arguments are the subject's variables, and it answers with a `Reply`.
"""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import BaseModel, Field, JsonValue, StrictBool, ValidationError, model_validator

from engine.datasets.items import CONVERSATION_FIELDS
from engine.evaluations.outcomes import ErrorType, Failed, Outcome, Scored, Unmeasured
from engine.evaluations.subjects import SubjectKind
from engine.evaluators import variables
from engine.evaluators.value_check import INVALID_VALUE, ValueCheckConfig
from engine.judge.tools import SERVER_SEPARATOR
from engine.judge.verdict import bounded_explanation
from engine.masking.masker import NO_MASKING, Masker
from engine.policy import ContentKind
from engine.validation import Invalid

META_KEY = "jurat/check"
_FIELDS = frozenset(
    (
        *variables.NAMES,
        *variables.RUN_FIELDS,
        *variables.STEP_FIELDS,
        "arguments",
        "result",
        "error",
        "id",
        *CONVERSATION_FIELDS,
    )
)
_SUBJECTS = (SubjectKind.RUN, SubjectKind.STEP, SubjectKind.SESSION)


class Reply(BaseModel):
    value: JsonValue
    """Null means that the check cannot tell."""
    explanation: str | None = None
    code_digest: str | None = None
    """The digest of the code that ran, if the server can change its code between a listing and a call."""
    missing: str | None = None
    """With a null value, the variable or field that the check needed and was not given."""


class CodeConfig(ValueCheckConfig):
    calls_out = True

    check: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    code_digest: Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")] | None = None
    """Left out, it is taken from the server when the version is written, with all else that is declared."""
    subject_kind: SubjectKind = SubjectKind.RUN
    """A check of runs or of sessions also scores an experiment's items."""
    reads: tuple[ContentKind, ...] = tuple(ContentKind)
    needs_trace: StrictBool = True
    """False if an experiment need not wait for an item's trace."""

    @model_validator(mode="after")
    def _can_be_called(self) -> Self:
        if SERVER_SEPARATOR not in self.check:
            raise Invalid("check", "Write SERVER__FUNCTION, as `jurat checks list` shows it.")
        if self.subject_kind not in _SUBJECTS:
            raise Invalid("subject_kind", "A check scores a run, a step or a session.")
        return self

    @property
    def variable_names(self) -> frozenset[str]:
        unread = {name for name, kind in variables.CONTENT_KINDS.items() if kind not in self.reads}
        return frozenset(variables.NAMES) - unread

    @property
    def reads_run(self) -> bool:
        return self.needs_trace

    def can_answer(self, kind: SubjectKind) -> bool:
        if kind is SubjectKind.DATASET_ITEM:
            return self.subject_kind is not SubjectKind.STEP
        return self.subject_kind is kind

    def read_reply(self, text: str, masker: Masker = NO_MASKING) -> Outcome:
        try:
            reply = Reply.model_validate_json(text)
        except ValidationError:
            return INVALID_VALUE
        if reply.code_digest not in (None, self.code_digest):
            return Failed(ErrorType.CODE_CHANGED)
        if reply.value is None and reply.missing in _FIELDS:  # Any other text could be content.
            return Unmeasured((reply.missing,))
        outcome = self.outcome_of(reply.value, "The function")
        if isinstance(outcome, Scored) and (
            explanation := bounded_explanation(masker.text(reply.explanation))
        ):
            return replace(outcome, explanation=explanation)
        return outcome
