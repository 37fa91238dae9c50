"""Scoring subjects with a free evaluator, from their stored records. It may run in a child process."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from engine.evaluations.outcomes import Outcome, Unmeasured, Withheld
from engine.evaluations.subjects import Subject
from engine.evaluators.base import EvaluatorConfig
from engine.masking.masker import NO_MASKING, Masker
from engine.policy import Boundary, ContentKind, Policy
from engine.traces.reader import RunReader
from engine.traces.records import Record


class Reading(NamedTuple):
    subject: Subject
    records: Sequence[Record] | None = None
    """Its run's records, if its content is yet to be read from them. That takes longer than most checks."""


def score_each(
    config: EvaluatorConfig, policy: Policy, readings: Sequence[Reading], masker: Masker = NO_MASKING
) -> list[tuple[Outcome, str]]:
    """Returns each subject's outcome and digest."""
    scored: list[tuple[Outcome, str]] = []
    read = RunReader.read_tool_calls if config.reads_only_tool_calls else RunReader.read_content
    score = partial(config.score_masked, masker=masker) if masker.is_on else config.score
    allowed = policy.allowed(Boundary.JUDGE_TRANSFER)
    for reading in readings:
        subject = as_allowed(reading.subject, allowed)
        if reading.records is not None:
            subject = replace(subject, content=read(reading.records))
        scored.append((obstacle(config, policy, subject) or score(subject), subject.digest))
    return scored


def as_allowed(subject: Subject, kinds: Collection[ContentKind]) -> Subject:
    """Shows a check an item's own tool content, if that kind is among those that it may be given."""
    if subject.case is None or ContentKind.TOOL_ARGUMENTS not in kinds:
        return subject
    return replace(subject, case=replace(subject.case, shows_tool_content=True))


def obstacle(config: EvaluatorConfig, policy: Policy, subject: Subject) -> Withheld | Unmeasured | None:
    """Returns why a check may not be given this subject, or could not be trusted on it."""
    if config.reads_content and (
        refusal := policy.refusal(config.content_kinds_in(subject), Boundary.JUDGE_TRANSFER)
    ):
        return Withheld(refusal)
    return Unmeasured(lost) if (lost := config.losses(subject)) else None
