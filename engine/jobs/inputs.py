"""Building a model task's input from several subjects, within the policy and the model's context."""

from collections.abc import Sequence

from engine.evaluations.subjects import Subject
from engine.evaluators.defaults import JudgeDefaults, ProfileModel
from engine.evaluators.judge import ResolvedJudge, Selector
from engine.judge import context_window
from engine.judge.entries import EvidenceEntry, fit
from engine.judge.selectors import select, without_repeats
from engine.policy import ContentKind
from engine.pricing import listed_context_tokens

MAX_INPUT_BYTES = 150_000
_WORDING_BYTES = 4000
"""Enough for a task's own words and its reply's schema."""


def input_bytes(defaults: JudgeDefaults, task: ResolvedJudge) -> int:
    """The most that `as_text` of a task's input may take, in UTF-8. A task's input is never cut for it."""
    profile = defaults.profiles.get(task.model_profile) or ProfileModel(task.model)
    listed = None if profile.free else listed_context_tokens(profile.listed_name(task.model))
    tokens = profile.context_tokens or listed or context_window.ASSUMED_CONTEXT_TOKENS
    return min(MAX_INPUT_BYTES, context_window.prompt_bytes(tokens, has_tools=False) - _WORDING_BYTES)


def excerpt(
    subject: Subject, selectors: Sequence[Selector], allowed: frozenset[ContentKind], max_chars: int
) -> tuple[str, frozenset[ContentKind]]:
    """Returns a subject's evidence as lines, and the kinds of content in them.

    What is not `allowed` leaves a placeholder. The task and the final answer are the last to be cut.
    """
    entries = [entry.masked(allowed) for entry in without_repeats(select(subject, selectors))]
    fitted = fit([_without_ids(entry) for entry in entries], max_chars)
    return "\n".join(entry.as_line for entry in fitted), frozenset(k for e in fitted for k in e.kinds)


def _without_ids(entry: EvidenceEntry) -> EvidenceEntry:
    fields = {name: value for name, value in entry.fields.items() if name != "span_id"}
    return EvidenceEntry(entry.section, fields, entry.text, entry.kinds, entry.vital)
