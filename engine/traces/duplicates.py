"""Detects *duplicates*: two spans that show the same call or agent invocation.

They are nested where one library wraps another, and side by side where the outer one does not make its
span current. Two real calls can look alike too, so each rule asks for evidence.
"""

import re

from engine.traces.conventions.convention import SpanKind
from engine.traces.step_draft import CALLS, StepDraft
from engine.traces.tree import CLOCK_SLACK_NS, Node

_PROVIDER_SDK = re.compile(r"com\.\w+\.sdk\b")
_PUNCTUATION = re.compile(r"[\W_]+")


def is_provider_span(node: Node) -> bool:
    return node.kind in CALLS and _PROVIDER_SDK.match(node.span.scope) is not None


def nested(outer: StepDraft, inner: StepDraft) -> bool:
    """Whether `inner` is a duplicate of `outer`, the step that contains it."""
    if outer.kind is not inner.kind:
        return False
    other_source = outer.sources.isdisjoint(inner.sources)
    if outer.kind in CALLS:
        # A gateway may give a response a new id and a model an alias, but it keeps the count.
        other_call = _differ(outer.call_id, inner.call_id) or not _same_model(outer, inner)
        return not (other_call and _differ(outer.output_tokens, inner.output_tokens)) or _same_usage(
            outer, inner
        )
    if outer.kind is SpanKind.AGENT:
        unnamed = outer.name is None or inner.name is None
        return _same_name(outer, inner) or (unnamed and other_source and only_delegates(outer))
    if outer.kind is SpanKind.TOOL:
        if outer.call_id is not None and outer.call_id == inner.call_id:
            return _same_tool(outer, inner)
        return other_source and _same_tool(outer, inner)
    return outer.kind is SpanKind.RETRIEVAL or _same_name(outer, inner)


def only_delegates(agent: StepDraft) -> bool:
    return all(child.kind in (SpanKind.AGENT, SpanKind.SAFETY_CHECK) for child in agent.children)


def side_by_side(earlier: StepDraft, later: StepDraft) -> bool:
    """Whether two sibling steps are duplicates. Parallel calls from one library never are."""
    if not earlier.sources.isdisjoint(later.sources) or earlier.head.contains(later.head):
        return False
    if later.parent is not None and later.parent.kind is later.kind and later.parent is not earlier.parent:
        return False
    if earlier.call_id is not None and later.call_id is not None:
        return earlier.call_id == later.call_id
    if not _simultaneous(earlier.head, later.head):
        return False
    if later.kind in CALLS:
        return _same_model(earlier, later) and _same_result(earlier, later)
    if later.kind is SpanKind.AGENT:
        # The caller's view of a remote agent has none of the work under it.
        return _same_name(earlier, later) and not (earlier.children and later.children)
    return _same_name(earlier, later)


def _simultaneous(one: Node, other: Node) -> bool:
    """Whether the shorter lies inside the longer, give or take the time that a stream takes to close."""
    shared = min(one.end_ns, other.end_ns) - max(one.start_ns, other.start_ns)
    shorter = min(one.end_ns - one.start_ns, other.end_ns - other.start_ns)
    return shared > 0 and shared + CLOCK_SLACK_NS >= 0.8 * shorter


def _same_result(one: StepDraft, other: StepDraft) -> bool:
    if one.head.failed or other.head.failed:
        return one.head.failed and other.head.failed
    if one.input_tokens is None or other.input_tokens is None:
        return one.parent is other.parent or is_provider_span(other.head)
    return _same_usage(one, other)


def _same_usage(one: StepDraft, other: StepDraft) -> bool:
    return not one.usage_forms.isdisjoint(other.usage_forms)


def _same_model(one: StepDraft, other: StepDraft) -> bool:
    """Whether one id contains the other, as a dated id does its alias, and a gateway's id the provider's."""
    ours, theirs = ([model for model in (a.model, a.request_model) if model] for a in (one, other))
    return not ours or not theirs or any(a in b or b in a for a in ours for b in theirs)


def _same_name(one: StepDraft, other: StepDraft) -> bool:
    return _PUNCTUATION.sub("", one.title).lower() == _PUNCTUATION.sub("", other.title).lower()


def _same_tool(outer: StepDraft, inner: StepDraft) -> bool:
    """Whether the names match, allowing for an MCP server's name before the tool's."""
    return outer.title == inner.title or outer.title.endswith(
        tuple(mark + inner.title for mark in ("__", ".", "/"))
    )


def _differ(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other
