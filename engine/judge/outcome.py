"""Turns a judge's finished conversation into the evaluation's outcome and provenance."""

from dataclasses import replace

from engine.evaluations.outcomes import ErrorType, Failed, Outcome, Unscored
from engine.evaluations.provenance import Provenance
from engine.judge.conversation import Conversation
from engine.judge.messages import ModelFault, ModelReply, StopReason
from engine.judge.replies import UNUSABLE
from engine.judge.tools import count_outcomes, outcome_of
from engine.judge.verdict import Verdict, check_citations

_LIMITS = (
    ErrorType.INPUT_CAP,
    ErrorType.OUTPUT_CAP,
    ErrorType.COST_CAP,
    ErrorType.ROUNDS_CAP,
    ErrorType.TIME_CAP,
    ErrorType.TIMEOUT,
    ErrorType.UNUSABLE_REPLY,
)
"""The failures that unusable replies can bring about."""


def final_outcome(
    conversation: Conversation, ending: Unscored | None, base: Provenance
) -> tuple[Outcome, Provenance]:
    """Scores the verdict in the last reply, unless `ending` says that the evaluation ended without one."""
    provenance = _provenance(conversation, base)
    if isinstance(ending, Failed) and ending.error_type in _LIMITS:
        return _with_unusable_replies(ending, conversation), provenance
    if ending is not None:
        return ending, provenance
    _, verdict = conversation.actions[-1]
    assert isinstance(verdict, Verdict)
    evidence, dropped = check_citations(verdict.citations, conversation.shown)
    scored = verdict.concluded(conversation.judge, evidence, [part.scores for part in conversation.notes])
    return scored, replace(provenance, dropped_references=dropped)


def _with_unusable_replies(ending: Failed, conversation: Conversation) -> Failed:
    unusable = [turn.answer for turn, action in conversation.actions if action == UNUSABLE]
    cut_off = sum(isinstance(a, ModelReply) and a.stop_reason is StopReason.MAX_TOKENS for a in unusable)
    return replace(ending, unusable_replies=len(unusable), cut_off_replies=cut_off)


def _provenance(conversation: Conversation, base: Provenance) -> Provenance:
    judge, prompt = conversation.judge, conversation.prompt
    turns, replies = conversation.turns, conversation.replies
    attempts = sum(turn.calls for turn in turns)
    unbilled = sum(isinstance(turn.answer, ModelFault) and not turn.answer.maybe_billed for turn in turns)
    outcomes = [outcome_of(result.error) for result in conversation.all_results()]
    notes_cut = conversation.notes_cut
    return replace(
        base,
        prompt_digest=prompt.digest,
        template_version=judge.template_version,
        model_profile=judge.model_profile,
        model=replies[-1].model if replies else judge.model,
        sent=replies[-1].sent if replies else None,
        usage=conversation.usage,
        cost_nanos=conversation.cost_nanos,
        attempts=attempts,
        lost_calls=attempts - len(replies) - unbilled,
        tool_rounds=len({number for number, _ in conversation.results}),
        tool_calls=len(outcomes),
        tool_outcomes=count_outcomes(outcomes) if outcomes else None,
        policy=replace(prompt.decision, transferred=tuple(sorted(conversation.kinds))),
        evidence_cut=prompt.cut or bool(notes_cut),
        evidence_chars=prompt.evidence_chars,
        evidence_chars_cut=prompt.chars_cut,
        notes_chars_cut=notes_cut,
        evidence_parts=len(prompt.parts) or 1,
        not_recorded=prompt.not_recorded,
        erased_examples=prompt.erased_examples,
    )
