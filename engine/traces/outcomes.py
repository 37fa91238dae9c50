"""Which steps failed, where each failure began, and whether the run did."""

from collections.abc import Iterable, Sequence

from engine.traces.activity import Activity
from engine.traces.conventions.catalog import NAMES
from engine.traces.conventions.convention import Kind
from engine.traces.runs import RunStatus, StepOutcome
from engine.traces.tree import CLOCK_SLACK_NS, Node
from engine.traces.values import first, mapping

_SAFETY_OUTCOMES = {
    **dict.fromkeys(("pass", "passed", "allow", "allowed", "success", "true"), StepOutcome.SUCCESS),
    **dict.fromkeys(("fail", "failed", "deny", "block", "blocked", "error", "false"), StepOutcome.ERROR),
}
_PASSES_IF = {"passed": True, "tripwire_triggered": False, "flagged": False, "blocked": False}
"""Fields of a check's return value, each with the literal that means it passed."""
_TRIPWIRE = "Guardrail tripwire triggered"


def decide(nodes: Sequence[Node], steps: Sequence[Activity], roots: Sequence[Node]) -> RunStatus | None:
    """Sets each step's outcome, and returns the run's status, which is unknown without a root."""
    for step in steps:
        step.outcome = _own_outcome(step)
    failed_stages = [node for node in nodes if node.failed and node.kind in (Kind.AGENT, Kind.CHAIN)]
    fatal = []
    if failed_stages:
        latest = _latest_success(steps)
        fatal = [stage for stage in failed_stages if not _follows(latest, stage)]
        _fail_enclosing_agents(nodes, steps, fatal)
    for step in steps:
        if step.outcome is StepOutcome.ERROR:
            latest = _latest_success(step.children)
            step.began_failure = not any(
                child.outcome is StepOutcome.ERROR and not _follows(latest, child.head)
                for child in step.children
            )
    if not roots:
        return None
    return RunStatus.FAILED if fatal or any(root.failed for root in roots) else RunStatus.COMPLETED


def _own_outcome(step: Activity) -> StepOutcome:
    if any(node.failed for node in step.nodes):
        return StepOutcome.ERROR
    if step.kind is Kind.SAFETY_CHECK:
        return next(filter(None, map(_verdict, step.nodes)), StepOutcome.UNKNOWN)
    return StepOutcome.SUCCESS if step.head.span.end_ns else StepOutcome.UNKNOWN


def _verdict(check: Node) -> StepOutcome | None:
    """A check that ended without an error may still have said no, so only a stated verdict counts."""
    stated = first(check.facts, NAMES.safety_outcome)
    if stated is not None:
        return _SAFETY_OUTCOMES.get(str(stated).lower())
    returned = mapping(first(check.facts, NAMES.output))
    passes = [
        returned[name] is good for name, good in _PASSES_IF.items() if isinstance(returned.get(name), bool)
    ]
    if passes:
        return StepOutcome.SUCCESS if all(passes) else StepOutcome.ERROR
    # OpenAI Agents reports a tripped guardrail only in the error of the span around it.
    error = check.parent.span.status_message if check.parent else ""
    return StepOutcome.ERROR if error.startswith(_TRIPWIRE) and f"'{check.span.name}'" in error else None


def _latest_success(steps: Iterable[Activity]) -> Node | None:
    succeeded = (step.head for step in steps if step.outcome is StepOutcome.SUCCESS)
    return max(succeeded, key=lambda node: node.order, default=None)


def _follows(success: Node | None, failure: Node) -> bool:
    return (
        success is not None
        and success.order > failure.order
        and success.start_ns >= failure.end_ns - CLOCK_SLACK_NS
        and not failure.contains(success)
    )


def _fail_enclosing_agents(nodes: Sequence[Node], steps: Sequence[Activity], fatal: list[Node]) -> None:
    """Some libraries leave an agent's span OK when the run ends in the failure of a stage inside it."""
    doomed = set(fatal)
    for node in reversed(nodes):
        if node in doomed and node.parent:
            doomed.add(node.parent)
    for step in steps:
        if step.kind is Kind.AGENT and not doomed.isdisjoint(step.nodes):
            step.outcome = StepOutcome.ERROR
