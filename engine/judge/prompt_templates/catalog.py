"""The prompt templates, by the `template_version` that a judge's config names.

A template is a module with the functions of `PromptTemplate`. It holds all of the wording, and is given only
evidence that has passed the content policy. Versions pin a template, so a released one never changes.
"""

from collections.abc import Sequence
from typing import Protocol

from engine.evaluators.judge import ResolvedJudge
from engine.evaluators.model_task import ModelTaskConfig
from engine.judge.entries import EvidenceEntry
from engine.judge.evidence import Evidence
from engine.judge.messages import JsonSchema
from engine.judge.parts import Parts
from engine.judge.prompt_templates import classifier_v2, pairwise_v2, simulator_v1, v1, v2
from engine.judge.prompt_templates.tasks import TASKS
from engine.judge.verdict import Verdict


class PromptTemplate(Protocol):
    def system_message(self, judge: ResolvedJudge, has_tools: bool) -> str: ...

    def user_message(self, evidence: Evidence) -> str: ...

    def note_after_round(self, rounds_left: int) -> str: ...

    def reply_schema(self, judge: ResolvedJudge) -> JsonSchema: ...

    def read_verdict(self, text: str, judge: ResolvedJudge) -> Verdict | None: ...


class PartsTemplate(PromptTemplate, Protocol):
    """A template that reads long evidence in parts, as every one after the first does."""

    def part_messages(self, evidence: Evidence, split: Parts) -> list[str]: ...

    def verdict_message(self, evidence: Evidence, split: Parts) -> str: ...

    def with_notes(self, message: str, notes: Sequence[EvidenceEntry]) -> str: ...


PARTS_TEMPLATES: dict[int, PartsTemplate] = {2: v2}
"""Register a new template here."""
TEMPLATES: dict[int, PromptTemplate] = {1: v1, **PARTS_TEMPLATES}
_CLASSIFIER_TEMPLATES: dict[int, PartsTemplate] = {2: classifier_v2}
_PAIRWISE_TEMPLATES: dict[int, PartsTemplate] = {2: pairwise_v2}
_SIMULATOR_TEMPLATES: dict[int, PromptTemplate] = {1: simulator_v1}


def template_of(judge: ResolvedJudge) -> PromptTemplate:
    if isinstance(judge, ModelTaskConfig):
        return TASKS[judge.task]
    if judge.plays_user:
        return _SIMULATOR_TEMPLATES[judge.template_version]
    return parts_template_of(judge) if judge.categories else TEMPLATES[judge.template_version]


def parts_template_of(judge: ResolvedJudge) -> PartsTemplate:
    if judge.compares_answers:
        return _PAIRWISE_TEMPLATES[judge.template_version]
    return (_CLASSIFIER_TEMPLATES if judge.categories else PARTS_TEMPLATES)[judge.template_version]
