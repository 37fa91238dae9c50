"""Groups spans into steps: one for each call or agent invocation, however many spans show it."""

from collections import defaultdict
from collections.abc import Sequence

from engine.traces import duplicates
from engine.traces.conventions.catalog import NAMES
from engine.traces.conventions.convention import SpanKind
from engine.traces.step_draft import CALLS, StepDraft, draft_from_node
from engine.traces.tree import Node
from engine.traces.values import Value, first

_STAGES = (SpanKind.AGENT, SpanKind.CHAIN)
_LOOK_BACK = 64
"""How many parallel calls are tried as the duplicate of a span with no id. It keeps grouping linear."""


def group(nodes: Sequence[Node]) -> list[StepDraft]:
    """Returns the steps by start time, parents first. `nodes` is in depth-first order."""
    _promote_graphs(nodes)
    drafts = _merge_side_by_side(_start_drafts(nodes))
    merged: set[StepDraft] = set()
    wrappers: set[StepDraft] = set()
    for draft in reversed(drafts):
        _merge_nested(draft, merged, wrappers)
    return _link([draft for draft in drafts if draft not in merged], wrappers)


def _promote_graphs(nodes: Sequence[Node]) -> None:
    """Marks a state graph's own span as the agent, in place of each visit to its node named `agent`."""

    def graph_node(node: Node) -> Value:
        return first(node.facts, NAMES.graph_node)

    visits: defaultdict[Node, list[Node]] = defaultdict(list)
    graph_of: dict[Node, Node] = {}
    for node in nodes:
        parent = node.parent
        if node.kind not in _STAGES or parent is None or parent.kind not in _STAGES:
            continue
        name = graph_node(node)
        if name is not None and node.span.name in (name, f"{name}.task", f"execute_task {name}"):
            graph_of[node] = graph_of.get(parent, parent) if graph_node(parent) == name else parent
            visits[graph_of[node]].append(node)
    for visited in visits.values():
        agents = [visit for visit in visited if visit.kind is SpanKind.AGENT]
        if len({agent.span.name for agent in agents}) == 1:
            for agent in agents:
                agent.kind = SpanKind.CHAIN
    for graph in visits:
        graph.kind = SpanKind.AGENT


def _start_drafts(nodes: Sequence[Node]) -> list[StepDraft]:
    enclosing: dict[Node | None, StepDraft | None] = {None: None}
    drafts = []
    for node in nodes:
        parent = enclosing[node] = enclosing[node.parent]
        if node.kind is SpanKind.PHASE:
            if parent and parent.head is node.parent:
                parent.nodes.append(node)
        elif node.kind not in (SpanKind.CHAIN, SpanKind.OTHER):
            draft = enclosing[node] = draft_from_node(node)
            draft.parent = parent
            drafts.append(draft)
            if parent:
                parent.children.append(draft)
    return sorted(drafts, key=lambda draft: draft.head.order)


def _merge_side_by_side(drafts: list[StepDraft]) -> list[StepDraft]:
    sources: defaultdict[SpanKind, set[tuple[str, str]]] = defaultdict(set)
    for draft in drafts:
        sources[draft.kind] |= draft.sources
    if all(len(scopes) == 1 for scopes in sources.values()):
        return drafts
    recent: defaultdict[SpanKind, list[StepDraft]] = defaultdict(list)
    by_call_id: dict[tuple[SpanKind, str | None], list[StepDraft]] = {}
    original_of: dict[StepDraft, StepDraft] = {}
    for draft in drafts:
        if len(sources[draft.kind]) == 1:
            continue
        key = (draft.kind, draft.call_id)
        candidates = [*by_call_id.get(key, ()), *reversed(recent[draft.kind][-_LOOK_BACK:])]
        original = next((earlier for earlier in candidates if duplicates.side_by_side(earlier, draft)), None)
        if original is None:
            recent[draft.kind].append(draft)
            if draft.call_id is not None:
                by_call_id[key] = [draft]
        else:
            original.absorb(draft)
            original_of[draft] = original
    kept = [draft for draft in drafts if draft not in original_of]
    for draft in kept:
        draft.children = [child for child in draft.children if child not in original_of]
    return kept


def _merge_nested(outer: StepDraft, merged: set[StepDraft], wrappers: set[StepDraft]) -> None:
    same_kind = [child for child in outer.children if child.kind is outer.kind]
    if not same_kind:
        return
    if outer.kind in (*CALLS, SpanKind.RETRIEVAL) and len(same_kind) > 1:
        # Retries, or a batch: the inner spans are the calls, and the outer one repeats their total.
        max(same_kind, key=lambda call: call.head.order).wrappers += outer.nodes
        wrappers.add(outer)
        return
    # A workflow that its library calls an agent: it has no name, and all it does is run named agents.
    is_workflow = (
        outer.kind is SpanKind.AGENT
        and outer.name is None
        and duplicates.only_delegates(outer)
        and all(agent.name for agent in same_kind)
    )
    inner = same_kind if is_workflow else [child for child in same_kind if duplicates.nested(outer, child)]
    if len(inner) == 1:
        outer.children.remove(inner[0])
        outer.absorb(inner[0])
        merged.add(inner[0])
        if inner[0] in wrappers:
            wrappers.add(outer)
    elif is_workflow:
        wrappers.add(outer)


def _link(drafts: list[StepDraft], wrappers: set[StepDraft]) -> list[StepDraft]:
    """Sets each step's parent. A tool under a streaming model span belongs to the agent, like any other."""
    parent_of: dict[StepDraft, StepDraft | None] = {}
    for draft in drafts:
        draft.parent = parent_of.get(draft)
        holds_steps = draft not in wrappers and draft.kind not in CALLS
        parent_of |= dict.fromkeys(draft.children, draft if holds_steps else draft.parent)
        draft.children = []
        draft.nodes.sort(key=lambda node: node.order)
    for wrapper in wrappers:
        for node in wrapper.nodes:
            node.kind = SpanKind.CHAIN
    steps = [draft for draft in drafts if draft not in wrappers]
    for step in steps:
        if step.parent:
            step.parent.children.append(step)
    return steps
