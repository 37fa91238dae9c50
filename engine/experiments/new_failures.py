"""Decides `max_new_failures`, which judges the suite as it stands: it counts items, and has no interval.

An item *fails* if any of its answers failed or crashed. It is then
- *broken* if it passed in the baseline, and now passes less than half as often, or never; or if it was
  answered in the baseline, and now always crashes;
- *flaky* if it passed in the baseline, and is not broken;
- *added* if the baseline lacks it;
- *failing* if there is no baseline, or the baseline has no score for it.
One that never passed in the baseline is a known failure, and none of these.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from engine.experiments.baselines import MAX_LOST_SHARE
from engine.experiments.findings import LimitResult, always_crashed, coverage_obstacle, undecided
from engine.experiments.limits import Limit
from engine.experiments.scorecard import MissingScore
from engine.experiments.values import passes_of
from engine.plurals import counted
from engine.statistics.claims import ClaimResult

Status = Literal["broken", "added", "failing", "flaky"]
WORST_FIRST: tuple[Status, ...] = ("broken", "added", "failing", "flaky")


@dataclass(frozen=True, slots=True)
class FailingItem:
    """An item that passed only `passed` of its `trials` that have a known outcome."""

    evaluator: str
    item_id: str
    status: Status
    passed: int
    trials: int


def compared_failures(limit: Limit) -> Iterator[tuple[FailingItem, bool]]:
    """Each failing item but the known failures, and whether it counts as new."""
    for item_id, trials in limit.scores.trials.items():
        passed, known = passes_of(trials, crash=0.0)
        if passed == known:
            continue
        # A crash in the baseline excuses nothing.
        had_passed, scored = passes_of(limit.before.trials.get(item_id, ()) if limit.before else (), None)
        status: Status
        if not scored:
            status, is_new = "added" if limit.before and item_id in limit.unshared else "failing", True
        elif trials.count(MissingScore.CRASHED) == known:
            status, is_new = "broken", True
        elif not had_passed:
            continue
        elif 2 * passed * scored < had_passed * known:
            status, is_new = "broken", True
        else:
            status, is_new = "flaky", had_passed == scored and not limit.requirement.allow_flaky
        yield FailingItem(limit.scores.name, item_id, status, passed, known), is_new


def judge_new_failures(limit: Limit) -> LimitResult:
    if crashed := always_crashed(limit, "suite"):
        return crashed
    finding = count_new_failures(limit)
    if finding.verdict is ClaimResult.PASS and (obstacle := coverage_obstacle(limit) or _obstacle(limit)):
        return replace(finding, verdict=ClaimResult.INCONCLUSIVE, reason=obstacle, incomplete=True)
    return finding


def _obstacle(limit: Limit) -> str | None:
    """Why it would say nothing that few failures are new, or None."""
    coverage, failures = limit.coverage, list(compared_failures(limit))
    crashes, answers = coverage.gaps.get(MissingScore.CRASHED, 0), coverage.items * coverage.repetitions
    if crashes / answers > MAX_LOST_SHARE and not all(is_new for _, is_new in failures):
        return f"The target crashed in {crashes:,} of {answers:,} calls, which is too many to be flakiness."
    if limit.tag is None and not any(passes_of(trials, None)[0] for trials in limit.scores.trials.values()):
        return "No item passes, so this limit protects nothing. Make a baseline with an agent that works."
    return None


def count_new_failures(limit: Limit) -> LimitResult:
    """The verdict on the items that have an outcome, however few those are."""
    failures = list(compared_failures(limit))
    new = Counter(item.status for item, is_new in failures if is_new)
    outcomes = [passes_of(trials, crash=0.0) for trials in limit.scores.trials.values()]
    kinds = ", ".join(f"{new[status]:,} {status}" for status in WORST_FIRST if new[status])
    found = f"{counted(new.total(), 'new failure')} ({kinds})" if new else "No new failure"
    items = counted(sum(known > 0 for _, known in outcomes), "item")
    sentences = [f"{found} in {items}, and the gate allows {limit.value:,.0f}."]
    if limit.before is None:
        sentences.append(f"{limit.why_no_baseline} So every failure is new.")
    elif new["failing"]:
        sentences.append(f"The baseline has no score for {counted(new['failing'], 'failing item')}.")
    if flaky := len(failures) - new.total():
        sentences.append(f"Not counted: {counted(flaky, 'flaky item')}.")
    if known_failures := sum(passed < known for passed, known in outcomes) - len(failures):
        sentences.append(f"{counted(known_failures, 'item')} failed in the baseline too.")
    verdict = ClaimResult.FAIL if new.total() > limit.value else ClaimResult.PASS
    return undecided(limit, "suite").decided(verdict, " ".join(sentences))
