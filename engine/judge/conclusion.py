"""From a finished conversation to an outcome and its provenance."""

from dataclasses import replace

from engine.evaluations.outcomes import Outcome, Unscored
from engine.evaluations.provenance import Provenance
from engine.judge.conversation import Conversation
from engine.judge.exchange import ModelFault
from engine.judge.references import check_citations
from engine.judge.verdict import read_verdict


def conclude(
    conversation: Conversation, ending: Unscored | None, base: Provenance
) -> tuple[Outcome, Provenance]:
    """With no `ending`, the conversation's last reply is a verdict."""
    provenance = _provenance(conversation, base)
    if ending is not None:
        return ending, provenance
    verdict = read_verdict(conversation.replies[-1], conversation.judge)
    assert verdict is not None
    evidence, dropped = check_citations(verdict.evidence, conversation.shown)
    return verdict.scored(conversation.judge, evidence), replace(provenance, dropped_references=dropped)


def _provenance(conversation: Conversation, base: Provenance) -> Provenance:
    judge, brief, turns, replies = (
        conversation.judge,
        conversation.brief,
        conversation.turns,
        conversation.replies,
    )
    attempts = sum(turn.calls for turn in turns)
    unbilled = sum(isinstance(turn.answer, ModelFault) and not turn.answer.maybe_billed for turn in turns)
    return replace(
        base,
        prompt_digest=brief.digest,
        template_version=judge.template_version,
        model_profile=judge.model_profile,
        model=replies[-1].model if replies else judge.model,
        usage=conversation.usage,
        cost_nanos=conversation.cost_nanos,
        attempts=attempts,
        lost_calls=attempts - len(replies) - unbilled,
        tool_rounds=len({number for number, _ in conversation.results}),
        tool_calls=len(conversation.results),
        policy=replace(brief.decision, transferred=tuple(sorted(conversation.kinds))),
        evidence_cut=brief.cut,
        not_recorded=brief.not_recorded,
        erased_examples=brief.erased_examples,
    )
