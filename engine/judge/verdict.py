"""The one shape of reply that counts as a verdict, and the score that code computes from it."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from engine.evaluations.outcomes import ContentReference, CriterionScore, Scored, label_for
from engine.evaluators.judge import JudgeConfig
from engine.judge.exchange import Block, ModelReply
from engine.text import storable

MAX_EXPLANATION_CHARS = 500

_FENCED = re.compile(r"```(?:json)?\s*(.*)```", re.DOTALL | re.IGNORECASE)


def _closed(**properties: Block) -> Block:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


# The provider refuses bounds in a schema, so `Verdict` checks them.
REPLY_SCHEMA = _closed(
    status={"type": "string", "enum": ["scored", "cannot_judge"]},
    explanation={"type": "string", "description": "One sentence."},
    evidence={"type": "array", "items": {"type": "string", "description": "A span_id that you were shown."}},
    criteria={
        "type": "array",
        "items": _closed(name={"type": "string"}, score={"type": "number", "description": "From 0 to 1."}),
    },
)


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Mark(_Strict):
    name: str
    score: float = Field(ge=0, le=1, strict=True)


class Verdict(_Strict):
    status: Annotated[
        Literal["scored", "cannot_judge"], BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)
    ]
    explanation: str | None = None
    evidence: tuple[str, ...] = ()
    criteria: tuple[_Mark, ...] = ()

    def scored(self, judge: JudgeConfig, evidence: Sequence[ContentReference]) -> Scored:
        marks = {_key(mark.name): mark.score for mark in self.criteria}
        criteria = tuple(CriterionScore(c.name, marks[_key(c.name)], c.weight) for c in judge.criteria)
        score = round(sum(c.score * c.weight for c in criteria) / sum(c.weight for c in criteria), 12)
        explanation = storable(self.explanation or "").strip()
        if len(explanation) > MAX_EXPLANATION_CHARS:
            explanation = explanation[: MAX_EXPLANATION_CHARS - 1] + "…"
        label = label_for(score, judge.pass_threshold)
        return Scored(score, label, explanation, criteria=criteria, evidence=tuple(evidence))


def read_verdict(reply: ModelReply, judge: JudgeConfig) -> Verdict | None:
    """None unless the whole text is one verdict, bare or in one fence. Nothing is fished out of prose."""
    text = "".join(str(block.get("text", "")) for block in reply.content if block.get("type") == "text")
    fenced = _FENCED.fullmatch(text := text.strip())
    try:
        verdict = Verdict.model_validate_json(fenced[1] if fenced else text)
    except ValidationError:
        return None
    named = sorted(_key(mark.name) for mark in verdict.criteria)
    complete = named == sorted(_key(criterion.name) for criterion in judge.criteria)
    return verdict if complete or verdict.status == "cannot_judge" else None


def _key(name: str) -> str:
    return name.strip().casefold()
