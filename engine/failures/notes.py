"""What a reader should know before relying on an analysis that has ended. No note holds content."""

from collections import Counter
from collections.abc import Iterator, Mapping

from engine.evaluations.evaluation import Evaluation
from engine.evaluations.outcomes import Scored
from engine.failures.analysis import Analysis
from engine.failures.counts import coverage_of
from engine.failures.proposal import NO_FAILURE, OTHER, Proposal

_MUCH_LEFT_OVER = 0.3


def notes_on(analysis: Analysis, proposal: Proposal, counted: Mapping[str, Evaluation]) -> list[str]:
    notes = [*_on_proposal(analysis, proposal)]
    if proposal.grounded(len(analysis.read)):
        notes += _on_count(analysis, counted)
    if analysis.erased:
        notes.append(f"Failures whose content had been erased were left out: {analysis.erased:,}.")
    return notes


def _on_proposal(analysis: Analysis, proposal: Proposal) -> Iterator[str]:
    shown = len(analysis.read)
    if not proposal.kinds:
        yield "The model found nothing that these failures share. Try a larger sample or a narrower filter."
    if unknown := sum(not 1 <= number <= shown for kind in proposal.kinds for number in kind.examples):
        yield f"Examples that the model cited but was never shown were dropped: {unknown}."
    if dropped := len(proposal.kinds) - len(proposal.grounded(shown)):
        yield f"Kinds with no real example were dropped: {dropped}."


def _on_count(analysis: Analysis, counted: Mapping[str, Evaluation]) -> Iterator[str]:
    coverage = coverage_of(analysis, counted)
    if not coverage.drawn:
        cause = "none was asked for" if analysis.total > len(analysis.read) else "the model read them all"
        yield f"No other failure was counted, since {cause}. It is not known how common each kind is."
        return
    if missing := coverage.drawn - coverage.measured:
        reasons = Counter(each.reason for each in counted.values() if each.reason)
        commonest = f" The commonest reason: {reasons.most_common(1)[0][0]}" if reasons else ""
        yield (
            f"{missing:,} of the {coverage.drawn:,} failures to count were not measured. They are in no "
            f"share, and may differ from the rest.{commonest}"
        )
    picked = Counter(c for e in counted.values() if isinstance(e.outcome, Scored) for c in e.outcome.choices)
    if picked[OTHER] > _MUCH_LEFT_OVER * coverage.measured:
        yield "Many failures fit no kind. Try a larger sample, or another model."
    if picked[NO_FAILURE] > _MUCH_LEFT_OVER * coverage.measured:
        yield (
            "The classifier saw no failure in many that the evaluator failed. It does not see the "
            "explanations, and either of the two may be wrong. Read some of those."
        )
