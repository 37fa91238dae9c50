"""What the model is given of each failure that it reads: the explanation, and an excerpt of the subject."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import Scored
from engine.evaluations.subjects import Subject, SubjectKind
from engine.evaluators.judge import Selector
from engine.evaluators.versions import Version
from engine.jobs.inputs import excerpt
from engine.judge.entries import EvidenceEntry, as_text, escaped_json
from engine.judge.selectors import select
from engine.policy import ContentKind
from engine.text import canonical_json

_MEASURE_CHARS = 2000
_LEAST_BYTES, _MOST_BYTES = 700, 5000
"""For one failure."""
_EXPLANATION_SHARE = 0.3
_OUTLINE = (Selector.RUN_SUMMARY, Selector.STEP_SEQUENCE)


@dataclass(frozen=True)
class ReadFailure:
    evaluation: Evaluation
    subject: Subject


def measure_of(version: Version) -> str:
    """What the version checks, in its config's words. That is no content."""
    if version.config.uses_model:
        said = " ".join(f"{each.name}: {each.description}" for each in version.judge.criteria)
    else:
        said = canonical_json(version.definition.portable)
    return _shortened(said, _MEASURE_CHARS)


def room_for(version: Version, input_bytes: int) -> int:
    """How many failures fit in an input of this size."""
    return _bytes_left(version, input_bytes) // _LEAST_BYTES


def evidence_for(subjects: Sequence[Subject], allowed: frozenset[ContentKind]) -> tuple[Selector, ...]:
    """Selects the fullest text that these subjects have. Without any, their steps may still show a kind."""
    if any(subject.kind is SubjectKind.SESSION for subject in subjects):
        return (Selector.SESSION_TRANSCRIPT,)
    may_show_calls = ContentKind.TOOL_ARGUMENTS in allowed
    for text in (Selector.MODEL_TRANSCRIPT, *([Selector.TOOL_CALLS] if may_show_calls else [])):
        if any(select(subject, [text])[text] for subject in subjects):
            return (*_OUTLINE, text)
    return _OUTLINE


def task_input(
    version: Version, failures: Sequence[ReadFailure], allowed: frozenset[ContentKind], input_bytes: int
) -> list[EvidenceEntry]:
    """Gives each failure an equal share of the room, so that a long one crowds out no other."""
    share = min(_MOST_BYTES, _bytes_left(version, input_bytes) // len(failures))
    selectors = evidence_for([failure.subject for failure in failures], allowed)
    entries = [_entry(n, failure, selectors, allowed, share) for n, failure in enumerate(failures, 1)]
    return [_evaluator_entry(version), *entries]


def _evaluator_entry(version: Version) -> EvidenceEntry:
    return EvidenceEntry("evaluator", {"name": version.evaluator_id, "checks": measure_of(version)})


def _bytes_left(version: Version, input_bytes: int) -> int:
    return input_bytes - len(as_text([_evaluator_entry(version), EvidenceEntry("failures", {})]).encode())


def _entry(
    number: int,
    failure: ReadFailure,
    selectors: Sequence[Selector],
    allowed: frozenset[ContentKind],
    max_bytes: int,
) -> EvidenceEntry:
    said, said_kinds = _explanation(failure.evaluation, allowed)
    chars = max_bytes
    while True:  # A character may take several bytes.
        explanation = _shortened(said, int(chars * _EXPLANATION_SHARE))
        text, kinds = excerpt(failure.subject, selectors, allowed, chars - len(explanation))
        fields: dict[str, JsonValue] = {
            "number": number,
            "explanation": explanation,
            "excerpt": _shortened(text, chars),
        }
        if len(escaped_json(fields).encode()) < max_bytes or not chars:
            return EvidenceEntry("failures", fields, None, tuple(sorted(kinds | said_kinds)))
        chars = chars * 3 // 4


def _explanation(failed: Evaluation, allowed: frozenset[ContentKind]) -> tuple[str, frozenset[ContentKind]]:
    """A judge's words have the kinds of content that it saw. A free evaluator's are arithmetic."""
    scored, seen = failed.outcome, failed.provenance and failed.provenance.policy
    assert isinstance(scored, Scored)
    kinds = frozenset(seen.transferred if seen else ())
    if not kinds <= allowed:
        scored, kinds = scored.without_text(), frozenset()
    lowest_first = sorted(scored.criteria, key=lambda each: each.score)
    parts = [f"{each.name} scored {each.score:g}. {each.reason or ''}".strip() for each in lowest_first]
    return " ".join([scored.explanation or "[withheld]", *parts]), kinds


def _shortened(text: str, max_chars: int) -> str:
    cut = len(text) - max_chars
    return text if cut <= 0 else f"{text[:max_chars]}[… {cut:,} characters cut …]"
