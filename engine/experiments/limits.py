"""Spells a gate out as single *limits*: one for each limit of each requirement, and for each of its tags."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from engine.experiments.baselines import is_unfinished
from engine.experiments.gate import NEW_FAILURES, Gate, Requirement
from engine.experiments.groups import scores_of
from engine.experiments.item_digests import short_digest
from engine.experiments.matching import MIN_SHARED, Matching, match_evaluators
from engine.experiments.scorecard import EvaluatorScores, MissingScore, Scorecard
from engine.experiments.tags import tagged_items
from engine.experiments.values import Coverage, coverage_of
from engine.statistics.intervals import TAIL

FALSE_ALARM_RATE = 0.05


@dataclass(frozen=True, slots=True)
class Limit:
    """One limit, with the scores of the items that it is about: those in `item_ids`, if it has a `tag`.

    `before` has the baseline's scores under the candidate's ids. If it is None, `why_no_baseline` says why.
    `unshared` names the items that the baseline lacks. `failing_tail` is the chance of a false failure that
    one test of this limit is allowed, and `plain_tail` what that would be without stopping early.
    `left_tag` counts the items that had its tag in the baseline, and no longer have it.
    """

    requirement: Requirement
    kind: str
    tag: str | None
    item_ids: set[str] | None
    scores: EvaluatorScores
    coverage: Coverage
    min_coverage: float
    before: EvaluatorScores | None
    why_no_baseline: str
    baseline_coverage: Coverage | None
    unshared: frozenset[str]
    baseline_name: str | None
    left_tag: int
    failing_tail: float = TAIL
    plain_tail: float = TAIL

    @property
    def value(self) -> float:
        return self.requirement.limits[self.kind]

    @property
    def name(self) -> str:
        if self.kind == NEW_FAILURES:
            return f"{self.kind} {self.value:.12g}"
        statistic = "share" if self.requirement.choice else self.requirement.statistic
        return f"{statistic} {self.kind} {self.value:.12g}"

    @property
    def shared(self) -> int:
        return self.coverage.items - len(self.unshared)


def limits_of(
    gate: Gate, candidate: Scorecard, baseline: Scorecard | None, matching: Matching
) -> list[Limit]:
    limits = list(_each_limit(gate, candidate, baseline, matching))
    # Every test is one more chance to fail on noise. It is no further chance to pass, since all must.
    # An experiment that may stop early tests each limit twice: as it goes, and at the end.
    share = FALSE_ALARM_RATE / max(sum(each.kind != NEW_FAILURES for each in limits), 1)
    tail = min(TAIL, share / 2 if candidate.shuffle_seed else share)
    return [replace(each, failing_tail=tail, plain_tail=min(TAIL, share)) for each in limits]


def _each_limit(
    gate: Gate, candidate: Scorecard, baseline: Scorecard | None, matching: Matching
) -> Iterator[Limit]:
    counterparts = match_evaluators(baseline, candidate) if baseline else {}
    unfinished = baseline is not None and is_unfinished(baseline)
    unshared = matching.added | matching.changed
    for index, requirement in enumerate(gate.requirements):
        earlier = counterparts.get(requirement.evaluator)
        if earlier and requirement.part:
            earlier = earlier.part(requirement.part)
        baseline_coverage = coverage_of(baseline, earlier) if baseline and earlier else None
        aligned = matching.aligned(earlier) if earlier else None
        for tag, item_ids in _groups(candidate, requirement, index):
            left_tag = _left(tag, baseline, candidate, matching) if requirement.tags else 0
            item_ids = _with_an_answer_to_compare(candidate, requirement, item_ids, unshared)
            card = candidate if item_ids is None else scores_of(candidate, item_ids)
            scores = next(each for each in card.evaluators if each.name == requirement.evaluator)
            if requirement.part:
                scores = scores.part(requirement.part) or scores
            coverage = coverage_of(card, scores)
            for kind in requirement.limits:
                before, why = aligned, "No baseline has scores from this evaluator."
                if unfinished:
                    before, why = None, "The baseline is unfinished or was cancelled."
                elif kind == NEW_FAILURES and matching.history_unknown:
                    before, why = None, "The baseline's file is older than the items' conversations."
                yield Limit(
                    requirement=requirement,
                    kind=kind,
                    tag=tag,
                    item_ids=item_ids,
                    scores=scores,
                    coverage=coverage,
                    min_coverage=requirement.min_coverage or gate.min_coverage,
                    before=before,
                    why_no_baseline=why,
                    baseline_coverage=baseline_coverage,
                    unshared=unshared if item_ids is None else unshared & item_ids,
                    baseline_name=baseline.name if baseline else None,
                    left_tag=left_tag,
                )


def _left(tag: str | None, baseline: Scorecard | None, candidate: Scorecard, matching: Matching) -> int:
    if baseline is None or tag is None:
        return 0
    digest, ids = short_digest(tag), (matching.baseline_ids or {}).items()
    return sum(
        digest in baseline.items[old].tags and digest not in candidate.items[new].tags for new, old in ids
    )


def _with_an_answer_to_compare(
    card: Scorecard, requirement: Requirement, item_ids: set[str] | None, unshared: frozenset[str]
) -> set[str] | None:
    """Like a regression limit, a pairwise judge's passes over new items, if enough others are left."""
    scores = next(each for each in card.evaluators if each.name == requirement.evaluator)
    if not (scores.against and unshared):
        return item_ids
    every = set(card.items) if item_ids is None else item_ids
    left = every - {each for each in unshared if {*scores.trials.get(each, ())} == {MissingScore.UNMEASURED}}
    return left if len(left) / len(every) >= MIN_SHARED else item_ids


def _groups(
    card: Scorecard, requirement: Requirement, index: int
) -> list[tuple[str | None, set[str] | None]]:
    if not requirement.has_tags:
        return [(None, None)]
    return list(tagged_items(card, requirement, f"requirements[{index}]").items())
