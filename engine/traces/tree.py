"""Arranges a trace's spans as a forest, even with cycles. Nothing here recurses, so any depth works."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from engine.traces.control_flow import Ending, ending_of
from engine.traces.conventions import catalog
from engine.traces.conventions.convention import SpanKind
from engine.traces.spans import Span
from engine.traces.values import Attributes

CLOCK_SLACK_NS = 1_000_000
"""The tolerance when comparing times. Node.js starts its spans on whole milliseconds."""


@dataclass(slots=True, eq=False)
class Node:
    span: Span
    kind: SpanKind
    facts: Attributes
    ending: Ending
    parent: "Node | None"
    start_ns: int
    """Never before the parent's, so that a skewed clock cannot put a child first."""
    end_ns: int
    """Never before `start_ns`."""
    first: int
    last: int
    """The node and its descendants have the depth-first numbers from `first` to `last`."""

    @property
    def failed(self) -> bool:
        return self.ending is Ending.FAILED

    def contains(self, other: "Node") -> bool:
        return self.first <= other.first <= self.last

    @property
    def order(self) -> tuple[int, int]:
        return self.start_ns, self.first


def build(spans: Sequence[Span]) -> list[Node]:
    """Returns nodes in depth-first order. An orphan gets no parent, and nor does one span of each cycle."""
    ordered = sorted(spans, key=lambda span: (span.start_ns, span.end_ns, span.span_id))
    by_id = {span.span_id: span for span in ordered}
    cut = _cycle_cuts(by_id)
    children: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in reversed(ordered):
        children[span.parent_id if span.parent_id in by_id and span.span_id not in cut else None].append(span)

    nodes: list[Node] = []
    pending: list[tuple[Span, Node | None]] = [(span, None) for span in children[None]]
    while pending:
        span, parent = pending.pop()
        start_ns = max(span.start_ns, parent.start_ns) if parent else span.start_ns
        node = Node(
            span=span,
            kind=catalog.kind_of(span),
            facts=catalog.facts_of(span),
            ending=ending_of(span),
            parent=parent,
            start_ns=start_ns,
            end_ns=max(start_ns, span.end_ns),
            first=len(nodes),
            last=len(nodes),
        )
        nodes.append(node)
        pending += [(child, node) for child in children.get(span.span_id, ())]
    for node in reversed(nodes):
        if node.parent:
            node.parent.last = max(node.parent.last, node.last)
    return nodes


def _cycle_cuts(by_id: dict[str, Span]) -> set[str]:
    """The first span of each cycle that a walk up from the earliest spans reaches."""
    reached_from: dict[str, str] = {}
    cuts = set()
    for origin in by_id:
        current: str | None = origin
        while current in by_id and current not in reached_from:
            reached_from[current] = origin
            current = by_id[current].parent_id
        if current is not None and reached_from.get(current) == origin:
            cuts.add(current)
    return cuts


def roots(nodes: Sequence[Node], announced_parent: str | None) -> list[Node]:
    """The ended spans that stand for the whole run. With none, the rest of the run may yet arrive."""
    tops = [node for node in nodes if node.parent is None]
    found = [
        top for top in tops if top.span.parent_id in (None, announced_parent) or catalog.is_root(top.span)
    ]
    # A caller that traces elsewhere never sends the true root.
    if not found and len(tops) == 1 and tops[0].span.parent_is_remote:
        found = tops if any(node.kind is SpanKind.AGENT for node in nodes) else []
    return [root for root in found if root.span.end_ns]


def missing_parents(nodes: Sequence[Node], announced_parent: str | None) -> set[str]:
    """The ids of the parents that never arrived.

    A remote parent may be traced elsewhere, and that of a declared root was left out on purpose.
    """
    present = {announced_parent, *(node.span.span_id for node in nodes)}
    present |= {node.span.parent_id for node in nodes if node.parent is None and catalog.is_root(node.span)}
    orphans = (node.span for node in nodes if not (node.span.parent_is_remote or node.span.is_incoming))
    return {span.parent_id for span in orphans if span.parent_id and span.parent_id not in present}
