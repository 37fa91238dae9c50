"""A step while it is being built: one call or agent invocation, with all the spans that show it."""

from dataclasses import dataclass, field
from typing import TypeVar

from engine.traces import token_counts
from engine.traces.conventions.catalog import NAMES
from engine.traces.conventions.convention import SpanKind
from engine.traces.runs import StepOutcome
from engine.traces.tree import Node
from engine.traces.values import amount, first, label

T = TypeVar("T")
CALLS = (SpanKind.MODEL, SpanKind.EMBEDDINGS)


@dataclass(slots=True, eq=False)
class StepDraft:
    head: Node
    """The outermost span, whose id is the step's."""
    kind: SpanKind
    nodes: list[Node]
    sources: set[tuple[str, str]]
    """The instrumentation scopes that made its spans, each with its service."""
    parent: "StepDraft | None" = None
    children: "list[StepDraft]" = field(default_factory=list)
    wrappers: list[Node] = field(default_factory=list)
    """Spans around this and other calls. They may hold its content, but their usage is a total."""
    name: str | None = None
    """The tool's or agent's, if a span declares it."""
    call_id: str | None = None
    """A tool call's id, or a model call's response id."""
    model: str | None = None
    request_model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    usage_forms: set[tuple[int | None, int | None]] = field(default_factory=set)
    """Its input and output tokens, before and after correction. A duplicate may have either."""
    cost_usd: float | None = None
    outcome: StepOutcome = StepOutcome.UNKNOWN
    began_failure: bool = False
    """It failed, and not because a step inside it did."""

    @property
    def title(self) -> str:
        return self.name or self.head.span.name

    def absorb(self, other: "StepDraft") -> None:
        """Merges a duplicate in. Either may have lost attributes to a limit, or lack a detail."""
        self.nodes, self.children = _joined(self.nodes, other.nodes), _joined(self.children, other.children)
        self.wrappers = _joined(self.wrappers, other.wrappers)
        self.sources |= other.sources
        self.name = self.name or other.name
        self.call_id = self.call_id or other.call_id
        self.model = other.model or self.model
        self.request_model = self.request_model or other.request_model
        self.input_tokens = _max_known(self.input_tokens, other.input_tokens)
        self.output_tokens = _max_known(self.output_tokens, other.output_tokens)
        self.cache_read_tokens = _max_known(self.cache_read_tokens, other.cache_read_tokens)
        self.cache_write_tokens = _max_known(self.cache_write_tokens, other.cache_write_tokens)
        self.usage_forms |= other.usage_forms
        self.cost_usd = self.cost_usd or other.cost_usd


def draft_from_node(node: Node) -> StepDraft:
    source = (node.span.scope, str(node.span.resource.get("service.name")))
    draft = StepDraft(node, node.kind, [node], {source})
    if node.kind is SpanKind.AGENT:
        draft.name = label(first(node.facts, NAMES.agent_name))
    elif node.kind is SpanKind.TOOL:
        in_title = "" if node.span.name == "execute_tool" else node.span.name.removeprefix("execute_tool ")
        draft.name = label(first(node.facts, NAMES.tool_name) or in_title)
        draft.call_id = label(first(node.facts, NAMES.tool_call_id))
    elif node.kind in CALLS:
        _read_call(draft)
    return draft


def _read_call(call: StepDraft) -> None:
    facts = call.head.facts
    call.call_id = label(first(facts, NAMES.response_id))
    call.model = label(first(facts, NAMES.response_model))
    call.request_model = label(first(facts, NAMES.request_model))
    call.cost_usd = amount(first(facts, NAMES.cost_usd))
    reported = token_counts.reported(facts)
    counts = token_counts.corrected(reported, facts, call.model or call.request_model or "")
    call.input_tokens, call.output_tokens, call.cache_read_tokens, call.cache_write_tokens = counts
    call.usage_forms = {reported[:2], counts[:2]}


def _max_known(one: int | None, other: int | None) -> int | None:
    return other if one is None else one if other is None else max(one, other)


def _joined(one: list[T], other: list[T]) -> list[T]:
    """Extends the longer list, which keeps a chain of thousands of merges linear."""
    longer, shorter = (one, other) if len(one) >= len(other) else (other, one)
    longer += shorter
    return longer
