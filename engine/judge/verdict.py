"""Reads a judge's verdict from its reply, checks its citations, and computes the score."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError

from engine.evaluations.outcomes import ContentReference, CriterionScore, Scored, label_for
from engine.evaluators.choices import classified, match_choices
from engine.evaluators.judge import JudgeConfig
from engine.judge.entries import NO_TEXT
from engine.judge.messages import JsonSchema
from engine.text import storable
from engine.validation import Strict

MAX_EXPLANATION_CHARS = 500
MAX_REFERENCES = 20

_FENCED = re.compile(r"```(?:json)?\s*(.*)```", re.DOTALL | re.IGNORECASE)


def object_schema(**properties: JsonSchema) -> JsonSchema:
    """The schema of an object that has all of these properties and no others."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def unfenced(text: str) -> str:
    """The inside of a text that is one code fence. Any other text comes back as it is."""
    fenced = _FENCED.fullmatch(text := text.strip())
    return fenced[1] if fenced else text


class _ReportedScore(Strict):
    name: str
    score: float = Field(ge=0, le=1, strict=True)


class Verdict(Strict):
    status: Annotated[
        Literal["scored", "cannot_judge"], BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)
    ]
    explanation: str | None = None
    evidence: tuple[str, ...] = ()
    criteria: tuple[_ReportedScore, ...] = ()

    @classmethod
    def parse(cls, text: str, judge: JudgeConfig) -> Self | None:
        """Reads a text that is one whole verdict, bare or in one code fence. Any other text gives None."""
        try:
            verdict = cls.model_validate_json(unfenced(text))
        except ValidationError:
            return None
        return verdict if verdict.status == "cannot_judge" or verdict.fits(judge) else None

    def fits(self, judge: JudgeConfig) -> bool:
        """Whether it scores each criterion exactly once, and on that criterion's scale."""
        if sorted(_key(each.name) for each in self.criteria) != sorted(map(_key, judge.criterion_names)):
            return False
        scores = {_key(each.name): each.score for each in self.criteria}
        return all(not c.scale or scores[_key(c.name)] in c.scale for c in judge.criteria)

    @property
    def citations(self) -> tuple[str, ...]:
        return self.evidence

    def scored(self, judge: JudgeConfig, evidence: Sequence[ContentReference]) -> Scored:
        scores = {_key(each.name): each.score for each in self.criteria}
        criteria = tuple(CriterionScore(c.name, scores[_key(c.name)], c.weight) for c in judge.criteria)
        score = round(sum(c.score * c.weight for c in criteria) / sum(c.weight for c in criteria), 12)
        label = label_for(score, judge.pass_threshold)
        return Scored(
            score, label, bounded_explanation(self.explanation), criteria=criteria, evidence=tuple(evidence)
        )

    def concluded(
        self, judge: JudgeConfig, evidence: Sequence[ContentReference], earlier: Sequence[Mapping[str, float]]
    ) -> Scored:
        """The evaluation's result. `earlier` has each part's scores, which a judge has already weighed."""
        return self.scored(judge, evidence)


class _ReasonedScore(_ReportedScore):
    reason: str | None = None
    evidence: tuple[str, ...] = ()


class ReasonedVerdict(Verdict):
    """A verdict with a reason and citations for each criterion. A model that leaves them out still scores."""

    criteria: tuple[_ReasonedScore, ...] = ()

    @property
    def citations(self) -> tuple[str, ...]:
        return (*(span_id for each in self.criteria for span_id in each.evidence), *self.evidence)

    def scored(self, judge: JudgeConfig, evidence: Sequence[ContentReference]) -> Scored:
        scored, reported = super().scored(judge, evidence), {_key(each.name): each for each in self.criteria}
        criteria = []
        for criterion in scored.criteria:
            said = reported[_key(criterion.name)]
            cited = tuple(reference.span_id for reference in check_citations(said.evidence, evidence)[0])
            criteria.append(
                replace(criterion, reason=bounded_explanation(said.reason) or None, evidence=cited)
            )
        return replace(scored, criteria=tuple(criteria))


class Classification(ReasonedVerdict):
    """A classifier's verdict, which has choices and no criteria."""

    choices: tuple[str, ...] = ()

    def fits(self, judge: JudgeConfig) -> bool:
        picked = match_choices(self.choices, judge.categories) if "choices" in self.model_fields_set else None
        return picked is not None and (judge.picks_several or len(picked) == 1)

    def scored(self, judge: JudgeConfig, evidence: Sequence[ContentReference]) -> Scored:
        picked = match_choices(self.choices, judge.categories) or ()
        return classified(picked, bounded_explanation(self.explanation), evidence)


def bounded_explanation(text: str | None) -> str:
    text = storable(text or "").strip()
    return text if len(text) <= MAX_EXPLANATION_CHARS else text[: MAX_EXPLANATION_CHARS - 1] + "…"


def check_citations(
    cited: Sequence[str], shown: Iterable[ContentReference]
) -> tuple[tuple[ContentReference, ...], int]:
    """Returns the references that the citations name, and how many citations were dropped."""
    text_last = sorted(shown, key=lambda reference: reference.kind != NO_TEXT)
    known = {reference.span_id: reference for reference in text_last}
    distinct = dict.fromkeys(span_id.strip().lower() for span_id in cited)
    kept = tuple(known[span_id] for span_id in distinct if span_id in known)[:MAX_REFERENCES]
    return kept, len(distinct) - len(kept)


def _key(name: str) -> str:
    return name.strip().casefold()
