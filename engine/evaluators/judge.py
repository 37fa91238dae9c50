"""An LLM judge's config: its rubric, what it is shown, its tools and its caps."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, model_validator

from engine.access import Name
from engine.evaluations.outcomes import Label, label_for
from engine.evaluations.subjects import SubjectKind
from engine.evaluators.base import EvaluatorConfig
from engine.judge.tools import ToolPolicy
from engine.text import Text
from engine.validation import Invalid, Strict, Threshold

DEFAULT_PROFILE = "default"
DEFAULT_TEMPLATE_VERSION = 1
"""Part of the digest of every config that names no template, so it must not change."""
WHOLE_RUN_CHARS = 120_000
"""The default `max_evidence_chars` from template 2 on."""

_TEMPLATE_1_MOST_CHARS = 40_000
_WHOLE_RUN_LEAST_CHARS = 2000
_DAY = 86_400
_Tokens = Annotated[StrictInt, Field(ge=1, le=100_000_000)]


class Selector(StrEnum):
    RUN_SUMMARY = "run_summary"
    STEP_SEQUENCE = "step_sequence"
    MODEL_TRANSCRIPT = "model_transcript"
    TOOL_CALLS = "tool_calls"
    SESSION_TRANSCRIPT = "session_transcript"


RUN_CONTENT = frozenset({Selector.MODEL_TRANSCRIPT, Selector.TOOL_CALLS})


def _template_versions() -> list[int]:
    from engine.judge.prompt_templates.catalog import TEMPLATES  # The templates import this module.

    return [*TEMPLATES]


def _require_template(version: int) -> int:
    if version not in (known := _template_versions()):
        raise ValueError(f"There is no prompt template {version}. Use one of: {', '.join(map(str, known))}.")
    return version


_TemplateVersion = Annotated[
    int,
    AfterValidator(_require_template),
    Field(json_schema_extra=lambda schema: schema.update(enum=[*_template_versions()])),
]


class Level(Strict):
    score: Threshold
    description: Annotated[Text, Field(min_length=1, max_length=1000)]


class Criterion(Strict):
    model_config = ConfigDict(str_strip_whitespace=True)

    name: Annotated[Text, Field(min_length=1, max_length=100)]
    description: Annotated[Text, Field(min_length=1, max_length=4000)]
    weight: Annotated[StrictFloat, Field(gt=0, le=1e6)] = 1.0
    pass_fail: StrictBool | None = None
    """Its score is 0 or 1, and nothing between."""
    levels: Annotated[tuple[Level, ...], Field(min_length=2, max_length=10)] | None = None
    """The only scores that it can get, each with what earns it."""

    @model_validator(mode="after")
    def _has_one_scale(self) -> Self:
        if self.pass_fail and self.levels:
            raise Invalid("levels", "A criterion is pass_fail or has levels, not both. Remove one.")
        if self.levels and len({level.score for level in self.levels}) < len(self.levels):
            raise Invalid("levels", "Two levels have the same score. Give each its own.")
        return self

    @property
    def scale(self) -> tuple[float, ...]:
        """The scores that it can get. Empty if it can get any from 0 to 1."""
        return (0.0, 1.0) if self.pass_fail else tuple(level.score for level in self.levels or ())


class JudgeConfig(EvaluatorConfig):
    """A judge's config as a user writes it. A field left as None is filled in when a version is saved."""

    is_paid = True
    calls_out = True
    uses_model = True

    criteria: tuple[Criterion, ...] = Field(min_length=1, max_length=8)
    evidence: tuple[Selector, ...] = Field(min_length=1)
    instructions: Annotated[Text, Field(max_length=20_000)] = ""
    max_evidence_chars: Annotated[StrictInt, Field(ge=500, le=4_000_000)] = 12_000
    """From template 2 on, the most for one call, and by default `WHOLE_RUN_CHARS`."""
    needs_trace: StrictBool | None = None
    """From template 2 on, a dataset item with no trace is unmeasured, unless this is false."""
    pass_threshold: Threshold = 0.7
    memory: Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")] | None = None
    """A snapshot of this evaluator's own memory. It names no evaluator or project, so it reaches no other."""
    model: Annotated[Text, Field(min_length=1, max_length=300)] | None = None
    model_profile: Name = DEFAULT_PROFILE
    template_version: _TemplateVersion | None = None
    allowed_tools: tuple[Annotated[Text, Field(max_length=200)], ...] = Field((), max_length=64)
    tool_policy: ToolPolicy = ToolPolicy.READ_ONLY
    allow_side_effects: StrictBool = False
    hitl_mode: Literal["suspend", "fail"] = "suspend"
    approval_timeout_seconds: Annotated[StrictFloat, Field(gt=0, le=365 * _DAY)] = 7.0 * _DAY
    max_tool_rounds: Annotated[StrictInt, Field(ge=0, le=50)] = 8
    max_attempts: Annotated[StrictInt, Field(ge=1, le=10)] = 3
    max_input_tokens: _Tokens | None = None
    max_output_tokens: _Tokens | None = None
    max_cost_nanos: Annotated[StrictInt, Field(ge=0, le=10**13)] | None = None
    timeout_seconds: Annotated[StrictFloat, Field(gt=0, le=_DAY)] | None = None

    @model_validator(mode="after")
    def _fits_its_template(self) -> Self:
        if self.reads_whole_run:
            if self.max_evidence_chars < _WHOLE_RUN_LEAST_CHARS:
                reason = f"Reading a run in parts takes at least {_WHOLE_RUN_LEAST_CHARS:,}."
                raise Invalid("max_evidence_chars", f"{reason} To limit the cost, set max_cost_nanos.")
            return self
        remedy = "Set template_version: 2."
        if self.max_evidence_chars > _TEMPLATE_1_MOST_CHARS:
            raise Invalid(
                "max_evidence_chars", f"Template 1 takes at most {_TEMPLATE_1_MOST_CHARS:,}. {remedy}"
            )
        if self.needs_trace is not None:
            raise Invalid("needs_trace", f"Template 1 does not have it. {remedy}")
        for index, criterion in enumerate(self.criteria):
            if criterion.scale:
                raise Invalid(f"criteria[{index}]", f"Template 1 has no pass_fail or levels. {remedy}")
        return self

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        if self.allow_side_effects:
            reason = "A judge observes, and its tool calls may be retried, so none may have side effects."
            raise Invalid("allow_side_effects", f"{reason} Remove this field.")
        for field, names in (
            ("criteria", [criterion.name.casefold() for criterion in self.criteria]),
            ("evidence", list(self.evidence)),
            ("allowed_tools", list(self.allowed_tools)),
        ):
            if repeated := [name for index, name in enumerate(names) if name in names[:index]]:
                raise Invalid(field, f"{repeated[0]} is there twice. Keep one.")
        total = sum(criterion.weight for criterion in self.criteria)
        best = sum(max(c.scale, default=1) * c.weight for c in self.criteria) / total if total else 1
        if label_for(best, self.pass_threshold) is Label.FAIL:
            reason = f"The highest levels give only {best:.3g}, so nothing could pass."
            raise Invalid("pass_threshold", f"{reason} Lower this, or raise a level's score.")
        if Selector.SESSION_TRANSCRIPT in self.evidence and len(self.evidence) > 1:
            reason = "session_transcript reads a session, and the other selectors a run. No subject is both."
            raise Invalid("evidence", reason)
        return self

    def can_answer(self, kind: SubjectKind) -> bool:
        of_session = Selector.SESSION_TRANSCRIPT in self.evidence
        return kind is SubjectKind.DATASET_ITEM or of_session == (kind is SubjectKind.SESSION)

    @property
    def reads_content(self) -> bool:
        return Selector.SESSION_TRANSCRIPT in self.evidence or not RUN_CONTENT.isdisjoint(self.evidence)

    @property
    def criterion_names(self) -> tuple[str, ...]:
        return tuple(criterion.name for criterion in self.criteria)

    @property
    def reads_whole_run(self) -> bool:
        """Whether its template reads long evidence in parts. Template 1 cuts it instead."""
        return (self.template_version or DEFAULT_TEMPLATE_VERSION) > 1

    def reserves_by_size(self, batched: bool) -> bool:
        """Whether an evaluation reserves money by the size of its evidence, and not its `max_cost_nanos`."""
        return batched or self.reads_whole_run

    @property
    def always_written(self) -> frozenset[str]:
        return frozenset({"max_evidence_chars"} if self.reads_whole_run else ())

    @classmethod
    def from_stored(cls, fields: Mapping[str, object]) -> "ResolvedJudge":
        return ResolvedJudge.model_validate(fields)


class ResolvedJudge(JudgeConfig):
    """A version's config, which no later change of the server's defaults can alter."""

    model: str
    template_version: _TemplateVersion
    max_input_tokens: int
    max_output_tokens: int
    max_cost_nanos: int
    timeout_seconds: float


class ResolvedFields(Strict):
    """The first base of another kind's resolved config, since pydantic takes each field from the first."""

    model: str
    max_input_tokens: int
    max_output_tokens: int
    max_cost_nanos: int
    timeout_seconds: float
