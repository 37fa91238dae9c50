"""Decides whether an experiment passes a gate.

Each limit in the gate gives one *finding*. The gate fails if any finding does, passes if all do, and is
inconclusive otherwise. docs/statistics.md has the reasons and the measured error rates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from engine.experiments.claim_findings import judge_claim
from engine.experiments.early_stop import early_stop_of, judge_so_far, shuffled_ids
from engine.experiments.failing_items import MAX_FAILING_ITEMS, failing_items
from engine.experiments.findings import LimitResult, undecided
from engine.experiments.formatting import printable, unseen_text
from engine.experiments.gate import NEW_FAILURES, Gate
from engine.experiments.gate_checks import check_gate, check_parts
from engine.experiments.limits import Limit, limits_of
from engine.experiments.matching import Matching, match_items
from engine.experiments.new_failures import FailingItem, judge_new_failures
from engine.experiments.scorecard import Scorecard
from engine.experiments.values import coverage_of
from engine.plurals import counted
from engine.statistics.claims import ClaimResult
from engine.validation import OMIT_IF_EMPTY

# 2 is left for a command that could not ask the question.
EXIT_CODES = {ClaimResult.PASS: 0, ClaimResult.FAIL: 1, ClaimResult.INCONCLUSIVE: 3}


@dataclass(frozen=True, slots=True)
class GateDecision:
    """The gate's verdict. `reason` has a line per finding behind it; `more_items` would decide them all.

    `note` goes beside the verdict wherever that is shown, and says such things as how many items had no
    trace. `failing_items` starts with the worst, and `more_failing_items` counts those that it leaves out.
    """

    verdict: ClaimResult
    exit_code: int
    reason: str
    more_items: int | None
    findings: tuple[LimitResult, ...]
    note: str = ""
    failing_items: Annotated[tuple[FailingItem, ...], OMIT_IF_EMPTY] = ()
    more_failing_items: Annotated[int, OMIT_IF_EMPTY] = 0


def decide(gate: Gate, candidate: Scorecard, baseline: Scorecard | None = None) -> GateDecision:
    """Applies a gate.

    Raises Invalid if it does not fit the candidate, or NotComparable for a bad baseline.
    """
    matching, limits = _limits(gate, candidate, baseline)
    findings = tuple(_completed(finding, gate) for finding in _judge_all(limits, candidate))
    decision = _decision(findings, _notes(candidate, matching, limits))
    items = failing_items(zip(limits, findings, strict=True))
    listed = tuple(items[:MAX_FAILING_ITEMS])
    return replace(decision, failing_items=listed, more_failing_items=len(items) - len(listed))


def items_behind(gate: Gate, candidate: Scorecard, baseline: Scorecard | None) -> list[FailingItem]:
    """All of the failing and flaky items, of which a decision lists only the worst."""
    _, limits = _limits(gate, candidate, baseline)
    return failing_items(zip(limits, _judge_all(limits, candidate), strict=True))


def is_certain_to_fail(gate: Gate, running: Scorecard, baseline: Scorecard | None) -> bool:
    """Whether an experiment may stop here. If it does, `decide` fails it. It raises what that raises."""
    _, limits = _limits(gate, running, baseline)
    return any(finding.verdict is ClaimResult.FAIL for finding in _judge_so_far(limits, running))


def _limits(gate: Gate, candidate: Scorecard, baseline: Scorecard | None) -> tuple[Matching, list[Limit]]:
    check_gate(gate, {each.name: each.unit for each in candidate.evaluators})
    check_parts(gate, candidate)
    matching = match_items(baseline, candidate) if baseline else Matching()
    return matching, limits_of(gate, candidate, baseline, matching)


def _judge_all(limits: Sequence[Limit], candidate: Scorecard) -> Iterator[LimitResult]:
    return _judge_so_far(limits, candidate) if candidate.stopped_early else map(_judge, limits)


def _judge(limit: Limit) -> LimitResult:
    if limit.scores.against and limit.baseline_name not in (None, limit.scores.against):
        reason = (
            "Its pairs were judged against another baseline. Use `jurat experiments judge` with this one."
        )
        return undecided(limit, "population", reason)
    return judge_new_failures(limit) if limit.kind == NEW_FAILURES else judge_claim(limit)


def _judge_so_far(limits: Sequence[Limit], candidate: Scorecard) -> Iterator[LimitResult]:
    order = shuffled_ids(candidate)
    return (judge_so_far(limit, order) for limit in limits)


def _completed(finding: LimitResult, gate: Gate) -> LimitResult:
    if unseen := unseen_text(finding.coverage):
        finding = replace(finding, reason=f"{finding.reason} {unseen}.")
    if finding.verdict is not ClaimResult.INCONCLUSIVE:
        return finding
    chosen = gate.on_inconclusive
    code = EXIT_CODES[ClaimResult(chosen)] if isinstance(chosen, str) else chosen
    # Too few items may be let through. A judge that is down, or a lost baseline, may not.
    if code is None or (code == 0 and finding.incomplete):
        code = EXIT_CODES[ClaimResult.INCONCLUSIVE]
    return replace(finding, exit_code=code)


def _notes(candidate: Scorecard, matching: Matching, limits: Sequence[Limit]) -> list[str]:
    least_seen = max(candidate.evaluators, key=lambda each: (each.untraced, each.evidence_cut))
    notes = [unseen_text(coverage_of(candidate, least_seen))]
    if stop := early_stop_of(candidate):
        notes.append(f"stopped early, after {stop.items_scored:,} of {counted(stop.items, 'item')}")
    if matching.removed:
        notes.append(f"the dataset has lost {counted(len(matching.removed), 'item')} since the baseline")
    if left := sum({each.tag: each.left_tag for each in limits if each.left_tag}.values()):
        notes.append(f"{counted(left, 'item')} lost a gated tag since the baseline")
    return list(filter(None, notes))


def _decision(findings: tuple[LimitResult, ...], notes: list[str]) -> GateDecision:
    for verdict in (ClaimResult.FAIL, ClaimResult.INCONCLUSIVE):
        if deciding := [each for each in findings if each.verdict is verdict]:
            reason = "\n".join(f"{printable(each.name)}, {each.limit}: {each.reason}" for each in deciding)
            more = [each.more_items or 0 for each in deciding]
            code = max(EXIT_CODES[verdict] if each.exit_code is None else each.exit_code for each in deciding)
            if code != EXIT_CODES[verdict]:
                notes = [*notes, f"on_inconclusive makes the exit code {code}"]
            return GateDecision(
                verdict, code, reason, max(more) if all(more) else None, findings, "; ".join(notes)
            )
    note = "; ".join(notes)
    reason = "Every requirement is met" + (f", but {note}." if note else ".")
    return GateDecision(ClaimResult.PASS, EXIT_CODES[ClaimResult.PASS], reason, None, findings, note)
