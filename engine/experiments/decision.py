"""Decides whether an experiment passes a gate.

Each limit in the gate gives one *finding*. The gate fails if any finding does, passes if all do, and is
inconclusive otherwise. docs/statistics.md has the reasons and the measured error rates.
"""

import math
from dataclasses import dataclass, replace

from engine.datasets.items import MAX_ITEMS
from engine.experiments.baselines import MAX_LOST_SHARE, is_unfinished
from engine.experiments.comparison import counterparts
from engine.experiments.formatting import (
    counted,
    coverage_text,
    interval_text,
    number,
    printable,
    unseen_text,
)
from engine.experiments.gate import Gate, Requirement
from engine.experiments.gate_claims import GateClaim, average_claim, percentile_claim, regression_claim
from engine.experiments.scorecard import EvaluatorScores, MissingScore, Scorecard
from engine.experiments.values import Average, Coverage, coverage_of, crashed_items
from engine.files.problems import shown
from engine.statistics.claims import ClaimResult, Side
from engine.statistics.intervals import TAIL, Interval, Scale
from engine.validation import Invalid, check_dollars

# 2 is left for a command that could not ask the question.
EXIT_CODES = {ClaimResult.PASS: 0, ClaimResult.FAIL: 1, ClaimResult.INCONCLUSIVE: 3}
FALSE_ALARM_RATE = 0.05


@dataclass(frozen=True, slots=True)
class LimitResult:
    """The verdict on one limit, named like "pass_rate floor 0.8". `limit` and `reason` hold no user text.

    `interval` is the one that decided; for a percentile, it is of the share of values within the limit.
    `more_items` is set if the verdict is inconclusive and a larger dataset is the remedy.
    """

    evaluator: str
    limit: str
    verdict: ClaimResult
    reason: str
    coverage: Coverage
    interval: Interval | None = None
    more_items: int | None = None
    baseline_coverage: Coverage | None = None


@dataclass(frozen=True, slots=True)
class GateDecision:
    """The gate's verdict. `reason` has a line per finding behind it; `more_items` would decide them all.

    `note` goes beside the verdict wherever that is shown, and says how many items had no trace.
    """

    verdict: ClaimResult
    exit_code: int
    reason: str
    more_items: int | None
    findings: tuple[LimitResult, ...]
    note: str = ""


def decide(gate: Gate, candidate: Scorecard, baseline: Scorecard | None = None) -> GateDecision:
    """Applies a gate.

    Raises Invalid if it does not fit the candidate, or NotComparable for a bad baseline.
    """
    evaluators = {each.name: each for each in candidate.evaluators}
    check_gate(gate, {name: each.unit for name, each in evaluators.items()})
    check_parts(gate, candidate)
    before = counterparts(baseline, candidate) if baseline else {}
    # Every limit is one more chance to fail on noise. It is no further chance to pass, since all must.
    failing_tail = min(TAIL, FALSE_ALARM_RATE / sum(len(each.limits) for each in gate.requirements))

    unfinished = baseline is not None and is_unfinished(baseline)

    findings = []
    for requirement in gate.requirements:
        scores = evaluators[requirement.evaluator]
        earlier = before.get(scores.name)
        if part := requirement.part:
            scores, earlier = scores.part(part) or scores, earlier.part(part) if earlier else None
        coverage = coverage_of(candidate, scores)
        baseline_coverage = coverage_of(baseline, earlier) if baseline and earlier else None
        for kind, limit in requirement.limits.items():
            name = f"{'share' if requirement.choice else requirement.statistic} {kind} {limit:.12g}"
            reason = _UNFINISHED_BASELINE if unfinished else _NO_BASELINE
            finding = LimitResult(
                scores.name,
                name,
                ClaimResult.INCONCLUSIVE,
                reason,
                coverage,
                baseline_coverage=baseline_coverage,
            )
            if gate_claim := _gate_claim(requirement, kind, scores, None if unfinished else earlier):
                gate_claim = replace(gate_claim, claim=replace(gate_claim.claim, failing_tail=failing_tail))
                finding = _judge_claim(finding, gate_claim, requirement.min_coverage or gate.min_coverage)
            if unseen := unseen_text(coverage):
                finding = replace(finding, reason=f"{finding.reason} {unseen}.")
            findings.append(finding)
    least_seen = max(candidate.evaluators, key=lambda each: (each.untraced, each.evidence_cut))
    return _decision(tuple(findings), unseen_text(coverage_of(candidate, least_seen)))


def check_gate(gate: Gate, units: dict[str, str | None]) -> None:
    """Raises Invalid if evaluators of these names and units cannot answer the gate. Ask before a long run."""
    for index, requirement in enumerate(gate.requirements):
        place, name = f"requirements[{index}]", shown(requirement.evaluator)
        if requirement.evaluator not in units:
            known = ", ".join(map(shown, units))
            raise Invalid(f"{place}.evaluator", f"The experiment does not use {name}. It uses {known}.")
        unit = units[requirement.evaluator]
        for kind, limit in requirement.limits.items():
            check_dollars(f"{place}.{kind}", limit, None if kind == "max_relative_regression" else unit)
        if unit is not None:
            if requirement.statistic == "pass_rate":
                raise Invalid(f"{place}.statistic", f"{name} is a measurement. Use mean or a percentile.")
            continue
        for kind, limit in requirement.limits.items():
            if kind == "max_relative_regression":
                raise Invalid(f"{place}.{kind}", f"{name} is not a measurement. Use max_regression.")
            if limit > 1:
                raise Invalid(f"{place}.{kind}", f"{name} scores from 0 to 1. Write 80% as 0.8.")


def check_parts(gate: Gate, card: Scorecard) -> None:
    """Raises Invalid for a criterion or a choice that the evaluator lacks, or for a choice left out."""
    evaluators = {each.name: each for each in card.evaluators}
    for index, requirement in enumerate(gate.requirements):
        scores, place = evaluators[requirement.evaluator], f"requirements[{index}]"
        name = shown(scores.name)
        if requirement.criterion is not None and requirement.criterion not in scores.criteria:
            known = (
                f"Use one of {', '.join(map(shown, scores.criteria))}."
                if scores.criteria
                else ("Only a judge with several criteria has them scored apart. Leave this out.")
            )
            raise Invalid(
                f"{place}.criterion", f"{name} has no scores for {shown(requirement.criterion)}. {known}"
            )
        if requirement.choice is not None and not scores.choices:
            raise Invalid(f"{place}.choice", f"{name} gives no choices. Leave this out.")
        if scores.choices and requirement.choice not in scores.choices:
            known = ", ".join(map(shown, scores.choices))
            raise Invalid(
                f"{place}.choice", f"{name} gives no score. Name the choice whose share to limit: {known}."
            )


_NO_BASELINE = "No baseline has scores from this evaluator. Promote or export one that does."
_UNFINISHED_BASELINE = "The baseline is unfinished or was cancelled. Use one that has finished."


def _gate_claim(
    requirement: Requirement, kind: str, scores: EvaluatorScores, before: EvaluatorScores | None
) -> GateClaim | None:
    limit = requirement.limits[kind]
    average: Average = "pass_rate" if requirement.statistic == "pass_rate" else "mean"
    if kind not in ("floor", "ceiling"):
        relative = kind == "max_relative_regression"
        return regression_claim(before, scores, average, limit, relative) if before else None
    side: Side = "floor" if kind == "floor" else "ceiling"
    if requirement.percent is not None:
        return percentile_claim(scores, requirement.percent, side, limit)
    claim = average_claim(scores, average, side, limit)
    if requirement.choice:
        crashes = ", with each crash counted against the limit," if crashed_items(scores) else ""
        return replace(claim, subject=f"The share{crashes}", percent=True)
    return claim


def _judge_claim(finding: LimitResult, gate_claim: GateClaim, min_coverage: float) -> LimitResult:
    claim, crashes = gate_claim.claim, finding.coverage.gaps.get(MissingScore.CRASHED, 0)
    if finding.coverage.gaps.keys() == {MissingScore.CRASHED} and not finding.coverage.measured:
        return replace(
            finding, verdict=ClaimResult.FAIL, reason="The target crashed on every item. Repair it."
        )
    obstacle = _obstacle(finding.coverage, gate_claim, min_coverage)
    if claim.sample.count == 0:
        return replace(finding, reason=obstacle or "No item has a value to decide on.")

    verdict = claim.verdict()
    finding = replace(finding, interval=claim.interval())
    found = _describe(gate_claim, verdict) + (
        f" The target crashed {counted(crashes, 'time')}." if crashes else ""
    )
    if obstacle and verdict is not ClaimResult.FAIL:
        return replace(finding, reason=obstacle)
    lenient = gate_claim.with_baseline_crashes
    # Leaving out only the baseline's crashes would fail an agent that crashes no more often than it did.
    if verdict is ClaimResult.FAIL and lenient and replace(claim, sample=lenient).verdict() is not verdict:
        doubt = "That is so only with the baseline's crashes left out. Run the baseline again."
        return replace(finding, reason=f"{found} {doubt}")
    if verdict is not ClaimResult.INCONCLUSIVE:
        return replace(finding, verdict=verdict, reason=found)
    more = claim.more_values_needed(MAX_ITEMS)
    if more is None:
        return replace(finding, reason=f"{found} It is too close for more items to decide. Move the limit.")
    step = 10 ** max(len(str(more)) - 2, 0)
    more = math.ceil(more / step) * step
    return replace(
        finding, reason=f"{found} About {counted(more, 'more item')} would decide.", more_items=more
    )


def _obstacle(coverage: Coverage, gate_claim: GateClaim, min_coverage: float) -> str | None:
    """Returns why the claim cannot pass whatever its values, or None."""
    if coverage.share < min_coverage:
        return (
            f"Only {coverage_text(coverage)}, and the gate needs {min_coverage * 100:g}% coverage. "
            "Score the rest, or lower min_coverage."
        )
    if gate_claim.unweighed_crashes:
        return (
            f"The target crashed on {counted(gate_claim.unweighed_crashes, 'item')}, so the mean is unknown. "
            "Repair the target, or limit a percentile, which ranks a crash last."
        )
    pairs = gate_claim.claim.sample.count
    excused = (
        gate_claim.baseline_crashes if gate_claim.baseline_crashes / coverage.items <= MAX_LOST_SHARE else 0
    )
    if (pairs + excused) / coverage.items < min_coverage:
        return (
            f"Only {pairs:,} of {coverage.items:,} items have a value in both experiments, and the gate "
            f"needs {min_coverage * 100:g}%. Complete the baseline, or lower min_coverage."
        )
    return None


def _describe(gate_claim: GateClaim, verdict: ClaimResult) -> str:
    claim = gate_claim.claim
    signed = claim.scale in (Scale.SCORE_DIFFERENCE, Scale.MEASUREMENT_DIFFERENCE)
    items = counted(claim.sample.count, "item")
    limit = number(claim.limit, percent=gate_claim.percent, signed=signed)
    if claim.is_absolute:
        value = number(claim.sample.mean, percent=gate_claim.percent)
        exceptions = "none" if verdict is ClaimResult.PASS else "at least one"
        rule = f"A limit of {limit} allows no exception, and there is {exceptions}."
        return f"{gate_claim.subject} is {value} over {items}. {rule}"
    good, bad = ("at least", "below") if claim.side == "floor" else ("at most", "above")
    shows = {
        ClaimResult.PASS: f"is {good}",
        ClaimResult.FAIL: f"is {bad}",
        ClaimResult.INCONCLUSIVE: f"may be {bad}",
    }
    value = interval_text(claim.interval(), percent=gate_claim.percent, signed=signed)
    return f"{gate_claim.subject} is {value} over {items}, so it {shows[verdict]} {limit}."


def _decision(findings: tuple[LimitResult, ...], note: str) -> GateDecision:
    for verdict in (ClaimResult.FAIL, ClaimResult.INCONCLUSIVE):
        if deciding := [each for each in findings if each.verdict is verdict]:
            reason = "\n".join(
                f"{printable(each.evaluator)}, {each.limit}: {each.reason}" for each in deciding
            )
            more = [each.more_items or 0 for each in deciding]
            most = max(more) if all(more) else None
            return GateDecision(verdict, EXIT_CODES[verdict], reason, most, findings, note)
    reason = "Every requirement is met" + (f", but {note}." if note else ".")
    return GateDecision(ClaimResult.PASS, EXIT_CODES[ClaimResult.PASS], reason, None, findings, note)
