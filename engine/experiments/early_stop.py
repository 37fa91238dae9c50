"""Decides a limit on an experiment that has not scored every item. It can fail, but never pass.

A limit about the suite fails once the items scored so far break it. One about the population fails by a
sequential test, which reads the items in their shuffled order and ends at the first that is still open:
answers that finish first are no random sample. Later scores can undo neither kind of failure, so the report
of a stopped experiment finds again what stopped it.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import fmean

from engine.experiments.claim_findings import describe
from engine.experiments.findings import About, LimitResult, undecided
from engine.experiments.gate import NEW_FAILURES
from engine.experiments.gate_claims import GateClaim, claim_of
from engine.experiments.limits import Limit
from engine.experiments.new_failures import count_new_failures
from engine.experiments.scorecard import MissingScore, Scorecard, Trial
from engine.plurals import counted
from engine.statistics.claims import ClaimResult
from engine.statistics.sequential import values_to_refute

_OPEN = (MissingScore.NOT_RUN, MissingScore.RUNNING, MissingScore.AWAITING_APPROVAL, MissingScore.CANCELLED)
_STOPPED = "The experiment stopped early, so this limit cannot pass. Run it to the end to decide it."


@dataclass(frozen=True, slots=True)
class EarlyStop:
    """How far a stopped experiment got, and how many answers and evaluations it then did without."""

    items_scored: int
    items: int
    answers_saved: int
    evaluations_saved: int

    @property
    def text(self) -> str:
        return (
            f"It stopped after {self.items_scored:,} of {counted(self.items, 'item')}, when its gate was "
            f"certain to fail. That saved up to {counted(self.answers_saved, 'answer')} and "
            f"{counted(self.evaluations_saved, 'evaluation')}. Its figures are biased, because it stopped "
            "when they looked bad, and their intervals do not hold."
        )


def early_stop_of(card: Scorecard) -> EarlyStop | None:
    if not card.stopped_early:
        return None
    expected = card.item_count * card.repetitions
    answered = max(sum(map(len, each.trials.values())) for each in card.evaluators)
    made = sum(
        trial not in _OPEN for each in card.evaluators for trials in each.trials.values() for trial in trials
    )
    scored = max(
        sum(_is_settled(trials, card.repetitions) for trials in each.trials.values())
        for each in card.evaluators
    )
    return EarlyStop(scored, card.item_count, expected - answered, expected * len(card.evaluators) - made)


def shuffled_ids(card: Scorecard) -> list[str]:
    """The order in which a runner asks the items. It is empty if the experiment was not shuffled."""
    if not (seed := card.shuffle_seed):
        return []
    return sorted(card.items, key=lambda each: hashlib.sha256(f"{seed}/{each}".encode()).digest())


def judge_so_far(limit: Limit, order: Sequence[str]) -> LimitResult:
    if (item_ids := limit.item_ids) is not None:
        order = [item_id for item_id in order if item_id in item_ids]
    repetitions = limit.coverage.repetitions
    settled = {key for key, trials in limit.scores.trials.items() if _is_settled(trials, repetitions)}
    limit = replace(limit, scores=limit.scores.of_items(settled))
    about: About = "suite"
    if limit.kind == NEW_FAILURES:
        if (finding := count_new_failures(limit)).verdict is ClaimResult.FAIL:
            return finding
    elif (gate_claim := claim_of(limit)) is None:
        return undecided(limit, "population", f"{limit.why_no_baseline} {_STOPPED}")
    elif not gate_claim.claim.is_absolute:
        about = "population"
        if reason := _refutation(gate_claim, list(takewhile(settled.__contains__, order))):
            return undecided(limit, about).decided(ClaimResult.FAIL, reason)
    elif gate_claim.values and gate_claim.claim.verdict() is ClaimResult.FAIL:
        return undecided(limit, about).decided(ClaimResult.FAIL, describe(gate_claim, ClaimResult.FAIL))
    return undecided(limit, about, _STOPPED)


def _refutation(gate_claim: GateClaim, prefix: Sequence[str]) -> str | None:
    claim, lenient = gate_claim.claim, gate_claim.with_baseline_crashes
    values = [gate_claim.values[item_id] for item_id in prefix if item_id in gate_claim.values]
    if (count := values_to_refute(claim, values)) is None:
        return None
    if lenient and not values_to_refute(claim, (lenient[key] for key in prefix if key in lenient)):
        return None
    return (
        f"{gate_claim.subject} is {gate_claim.shown(fmean(values[:count]))} over the first "
        f"{counted(count, 'item')} in a random order, so it is "
        f"{'below' if claim.side == 'floor' else 'above'} {gate_claim.shown(claim.limit)}. "
        f"A sequential test says that wrongly at most {claim.failing_tail * 100:.2g}% of the time."
    )


def _is_settled(trials: Sequence[Trial], repetitions: int) -> bool:
    return len(trials) == repetitions and not any(trial in _OPEN for trial in trials)
