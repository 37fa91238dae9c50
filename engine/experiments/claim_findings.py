"""Decides a floor, a ceiling or a regression limit, on the interval of its claim."""

import math
from dataclasses import replace

from engine.datasets.items import MAX_ITEMS
from engine.experiments.baselines import MAX_LOST_SHARE
from engine.experiments.findings import LimitResult, always_crashed, coverage_obstacle, undecided
from engine.experiments.formatting import interval_text
from engine.experiments.gate import REGRESSIONS
from engine.experiments.gate_claims import GateClaim, claim_of
from engine.experiments.limits import Limit
from engine.experiments.matching import MIN_SHARED
from engine.experiments.scorecard import MissingScore
from engine.plurals import counted
from engine.statistics.claims import ClaimResult
from engine.statistics.intervals import Sample


def judge_claim(limit: Limit) -> LimitResult:
    if (gate_claim := claim_of(limit)) is None:
        return undecided(limit, "population", f"{limit.why_no_baseline} Promote or export a complete one.")
    claim, crashes = gate_claim.claim, limit.coverage.gaps.get(MissingScore.CRASHED, 0)
    finding = undecided(limit, "suite" if claim.is_absolute else "population")
    if crashed := always_crashed(limit, finding.about):
        return crashed
    obstacle = coverage_obstacle(limit) or _obstacle(limit, gate_claim)
    if claim.sample.count == 0:
        return replace(finding, reason=obstacle or "No item has a value to decide on.")

    verdict = claim.verdict()
    finding = replace(finding, interval=claim.interval())
    found = describe(gate_claim, verdict) + (
        f" The target crashed {counted(crashes, 'time')}." if crashes else ""
    )
    if obstacle and verdict is not ClaimResult.FAIL:
        return replace(finding, reason=obstacle)
    # Leaving out only the baseline's crashes would fail an agent that crashes no more often than it did.
    lenient = Sample.from_values(list((gate_claim.with_baseline_crashes or {}).values()))
    if (
        verdict is ClaimResult.FAIL
        and lenient.count
        and replace(claim, sample=lenient).verdict() is not verdict
    ):
        doubt = "That is so only with the baseline's crashes left out. Run the baseline again."
        return replace(finding, reason=f"{found} {doubt}")
    if verdict is not ClaimResult.INCONCLUSIVE:
        return finding.decided(verdict, found)
    if replace(claim, failing_tail=limit.plain_tail).verdict() is ClaimResult.FAIL:
        doubt = "It would fail if the experiment could not have stopped early, so it never exits with 0."
        return replace(finding, reason=f"{found} {doubt}")
    more = _rounded_up(claim.more_values_needed(MAX_ITEMS))
    if more is None:
        advice = "It is too close for more items to decide. Move the limit."
    else:
        advice = f"About {counted(more, 'more item')} would decide."
    if not (limit.scores.is_measurement or limit.requirement.part != limit.requirement.criterion):
        advice += " To judge only this suite, use max_new_failures."
    return replace(finding.decided(verdict, f"{found} {advice}"), more_items=more)


def _rounded_up(count: int | None) -> int | None:
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return None if count is None else math.ceil(count / step) * step


def _obstacle(limit: Limit, gate_claim: GateClaim) -> str | None:
    """Returns why the claim cannot pass whatever its values, or None."""
    if gate_claim.unweighed_crashes:
        return (
            f"The target crashed on {counted(gate_claim.unweighed_crashes, 'item')}, so the mean is unknown. "
            "Repair the target, or limit a percentile, which ranks a crash last."
        )
    items, count, needed = limit.coverage.items, gate_claim.claim.sample.count, limit.min_coverage
    if limit.kind not in REGRESSIONS:
        if count / items >= needed:
            return None
        return (
            f"Only {count:,} of {items:,} items have enough outcomes to give a value, and the gate needs "
            f"{needed * 100:g}%. Score the rest, or lower min_coverage."
        )
    if limit.shared / items < MIN_SHARED:
        return f"The baseline has only {limit.shared:,} of these {items:,} items. Make a new baseline."
    if limit.baseline_coverage and limit.baseline_coverage.repetitions < (k := limit.requirement.k or 1):
        return f"The baseline has fewer than {k} repetitions. Make a new baseline."
    excused = (
        gate_claim.baseline_crashes if gate_claim.baseline_crashes / limit.shared <= MAX_LOST_SHARE else 0
    )
    if (count + excused) / limit.shared < needed:
        return (
            f"Only {count:,} of {limit.shared:,} items have a value in both experiments, and the gate "
            f"needs {needed * 100:g}%. Complete the baseline, or lower min_coverage."
        )
    return None


def describe(gate_claim: GateClaim, verdict: ClaimResult) -> str:
    claim = gate_claim.claim
    items, limit = counted(claim.sample.count, "item"), gate_claim.shown(claim.limit)
    if claim.is_absolute:
        exceptions = "none" if verdict is ClaimResult.PASS else "at least one"
        rule = f"A limit of {limit} allows no exception, and there is {exceptions}."
        return f"{gate_claim.subject} is {gate_claim.shown(claim.sample.mean)} over {items}. {rule}"
    good, bad = ("at least", "below") if claim.side == "floor" else ("at most", "above")
    shows = {
        ClaimResult.PASS: f"is {good}",
        ClaimResult.FAIL: f"is {bad}",
        ClaimResult.INCONCLUSIVE: f"may be {bad}",
    }
    value = interval_text(claim.interval(), percent=gate_claim.percent, signed=gate_claim.signed)
    return f"{gate_claim.subject} is {value} over {items}, so it {shows[verdict]} {limit}."
