"""Decides which steps failed, where each failure began, and whether the run failed."""

import re
from collections.abc import Iterable, Sequence

from engine.traces.control_flow import Ending
from engine.traces.conventions.catalog import NAMES
from engine.traces.conventions.convention import SpanKind
from engine.traces.runs import RunStatus, StepOutcome
from engine.traces.step_draft import StepDraft
from engine.traces.tree import CLOCK_SLACK_NS, Node
from engine.traces.values import Attributes, first, mapping

_PASSED = {
    **dict.fromkeys(("pass", "passed", "allow", "allowed", "success", "true"), True),
    **dict.fromkeys(("fail", "failed", "deny", "block", "blocked", "error", "false"), False),
}
_PASSES_IF = {"passed": True, "tripwire_triggered": False, "flagged": False, "blocked": False}
"""Fields of a check's return value, each with the literal that means it passed."""
_TRIPWIRE = re.compile(r"Guardrail tripwire triggered\W+guardrail\W+(?P<name>[^'\"]+)")


def decide(nodes: Sequence[Node], steps: Sequence[StepDraft], roots: Sequence[Node]) -> RunStatus | None:
    """Sets each step's outcome, and returns the run's status, which is unknown without a root."""
    for step in steps:
        step.outcome = _own_outcome(step)
    failed_stages = [node for node in nodes if node.failed and node.kind in (SpanKind.AGENT, SpanKind.CHAIN)]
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


def _own_outcome(step: StepDraft) -> StepOutcome:
    if any(node.failed for node in step.nodes):
        return StepOutcome.ERROR
    if step.kind is SpanKind.SAFETY_CHECK:
        return next(filter(None, map(_verdict, step.nodes)), StepOutcome.UNKNOWN)
    is_waiting = step.kind is SpanKind.TOOL and any(node.ending is Ending.PAUSED for node in step.nodes)
    return StepOutcome.SUCCESS if step.head.span.end_ns and not is_waiting else StepOutcome.UNKNOWN


def passed(check: Attributes) -> bool | None:
    """Returns a safety check's stated verdict, or None.

    One that ends without error may still have said no.
    """
    stated = first(check, NAMES.safety_outcome)
    if stated is not None:
        return _PASSED.get(str(stated).lower())
    returned = mapping(first(check, NAMES.output))
    passes = [
        returned[name] is good for name, good in _PASSES_IF.items() if isinstance(returned.get(name), bool)
    ]
    return all(passes) if passes else None


def tripwire_only(error: str) -> str:
    """The part of an error that says which guardrail tripped. It holds no content."""
    tripped = _TRIPWIRE.match(error)
    return tripped[0] if tripped else ""


def _verdict(check: Node) -> StepOutcome | None:
    if (verdict := passed(check.facts)) is not None:
        return StepOutcome.SUCCESS if verdict else StepOutcome.ERROR
    # OpenAI Agents reports a tripped guardrail only in the error of the span around it.
    tripped = _TRIPWIRE.match(check.parent.span.status_message) if check.parent else None
    return StepOutcome.ERROR if tripped and tripped["name"] == check.span.name else None


def _latest_success(steps: Iterable[StepDraft]) -> Node | None:
    succeeded = (step.head for step in steps if step.outcome is StepOutcome.SUCCESS)
    return max(succeeded, key=lambda node: node.order, default=None)


def _follows(success: Node | None, failure: Node) -> bool:
    return (
        success is not None
        and success.order > failure.order
        and success.start_ns >= failure.end_ns - CLOCK_SLACK_NS
        and not failure.contains(success)
    )


def _fail_enclosing_agents(nodes: Sequence[Node], steps: Sequence[StepDraft], fatal: list[Node]) -> None:
    """Fails the agents around a fatal stage. Some libraries leave their spans marked OK."""
    affected = set(fatal)
    for node in reversed(nodes):
        if node in affected and node.parent:
            affected.add(node.parent)
    for step in steps:
        if step.kind is SpanKind.AGENT and not affected.isdisjoint(step.nodes):
            step.outcome = StepOutcome.ERROR
