"""Finds *unread* spans: those that look like a model or tool call, and follow no convention that Jurat knows.

Counting such a span as nothing would give a run too few calls and tokens, and could earn it a pass. Many such
spans only repeat a call that is known, as an HTTP client's or a wrapper's does.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from engine.traces.conventions import catalog, jurat
from engine.traces.conventions.catalog import NAMES
from engine.traces.conventions.convention import SpanKind
from engine.traces.spans import Span
from engine.traces.step_draft import StepDraft
from engine.traces.tree import Node
from engine.traces.values import Attributes, count, first, label

_TOKENS = re.compile(
    r"(?:prompt|input)[._]?token(?:s|_?count)$|tokens?(?:_count)?[._](?:prompt|input|in)$", re.I
)
_MODEL = re.compile(r"^(?:gen_ai|llm|ai)\.(?:\w+\.)?model(?:[._]?name|[._]?id)?$", re.I)
_MODEL_URL = re.compile(
    r"/chat/completions|anthropic[^/]*/v1/messages(?:$|\?)|openai[^/]*/v1/responses|[gG]enerateContent"
    r"|/model/[^/]+/converse"
)
_TOOL_NAME = re.compile(r"(?:^|[._])tool[._]?(?:call[._]?)?name$", re.I)
_TOOL_SPAN = re.compile(
    r"(?:(?:execute|call|run|invoke)[ ._]tool|tool[ ._]?(?:call|use)|tools/call)\b\W*(.*)", re.I
)
_TOOL_OPERATION = re.compile("tool|function", re.I)


class Likeness(NamedTuple):
    kind: SpanKind
    detail: str = ""
    """The tool's name or the count of input tokens, if the span has it."""

    def __str__(self) -> str:
        return f"{self.kind.name} {self.detail}"


def resembles(span: Span, kind: SpanKind, facts: Attributes) -> Likeness | None:
    """Says which call a span of the kind OTHER or CHAIN looks like, if any."""
    if stated := span.attributes.get(jurat.RESEMBLES):
        name, _, detail = str(stated).partition(" ")
        return Likeness(SpanKind.TOOL if name == "TOOL" else SpanKind.MODEL, detail)
    if jurat.OPERATION in span.attributes:
        return None
    if kind is SpanKind.CHAIN:
        return _of_a_stage(span, facts)
    if kind is not SpanKind.OTHER or catalog.declares_kind(span):
        return None
    if known := catalog.resembles(span):
        return Likeness(known)
    own = {name: value for name, value in span.attributes.items() if not name.startswith(("db.", "http."))}
    tool, tokens = (first(own, filter(sign.search, own)) for sign in (_TOOL_NAME, _TOKENS))
    named = _TOOL_SPAN.match(span.name)
    if tool or named or _TOOL_OPERATION.search(str(own.get("gen_ai.operation.name"))):
        return Likeness(SpanKind.TOOL, label(tool or (named[1] if named else None)) or "")
    url = "" if span.is_incoming else str(first(span.attributes, ("url.full", "http.url")))
    if count(tokens) or _MODEL_URL.search(url) or any(map(_MODEL.match, own)):
        return Likeness(SpanKind.MODEL, str(count(tokens) or ""))
    return None


def _of_a_stage(span: Span, facts: Attributes) -> Likeness | None:
    """Stages often carry a call's model or usage, so one needs both, or a tool call's name."""
    if (named := _TOOL_SPAN.match(span.name)) and named[1]:
        return Likeness(SpanKind.TOOL, label(named[1]) or "")
    tokens = count(first(facts, NAMES.input_tokens))
    has_model = tokens and first(facts, NAMES.request_model + NAMES.response_model)
    return Likeness(SpanKind.MODEL, str(tokens)) if has_model else None


def find(nodes: Sequence[Node], steps: Sequence[StepDraft]) -> list[tuple[Node, SpanKind]]:
    """Returns the unread spans, each with the kind of call that it looks like."""
    in_steps = {node for step in steps for node in step.nodes + step.wrappers}
    likenesses = (
        (node, resembles(node.span, node.kind, node.facts)) for node in nodes if node not in in_steps
    )
    if not (suspects := [(node, likeness) for node, likeness in likenesses if likeness]):
        return []
    known = _KnownCalls(steps)
    return [(node, likeness.kind) for node, likeness in suspects if not known.has(node, likeness)]


class _KnownCalls:
    def __init__(self, steps: Sequence[StepDraft]) -> None:
        calls = [step for step in steps if step.kind in (SpanKind.MODEL, SpanKind.EMBEDDINGS)]
        tools = [step for step in steps if step.kind in (SpanKind.TOOL, SpanKind.RETRIEVAL)]
        self._times = {SpanKind.MODEL: _Times(calls), SpanKind.TOOL: _Times(tools)}
        self._tool_names = {step.title.lower() for step in tools}
        self._counts = {str(tokens) for step in calls for tokens, _ in step.usage_forms}
        self._counts.add(str(sum(step.input_tokens or 0 for step in calls)))

    def has(self, node: Node, likeness: Likeness) -> bool:
        """Whether the span only repeats a known call."""
        times, detail = self._times[likeness.kind], likeness.detail.lower()
        if times.any_under(node):
            return True
        if likeness.kind is SpanKind.MODEL:
            return detail in self._counts if detail else times.overlap(node)
        if not detail:
            return times.overlap(node)
        # An MCP server's name may come before the tool's. A span such as `authorize` only mentions a tool.
        is_known = any(name.endswith(detail) or detail.endswith(name) for name in self._tool_names)
        return is_known and (times.overlap(node) or not _TOOL_SPAN.match(node.span.name))


class _Times:
    def __init__(self, steps: Sequence[StepDraft]) -> None:
        spans = sorted((step.head.start_ns, step.head.end_ns) for step in steps)
        self._starts = [start for start, _ in spans]
        self._latest_ends = list(accumulate((end for _, end in spans), max))
        self._places = sorted(step.head.first for step in steps)

    def any_under(self, node: Node) -> bool:
        """Whether one of the calls is under the span."""
        return bisect_left(self._places, node.first) < bisect_left(self._places, node.last + 1)

    def overlap(self, node: Node) -> bool:
        begun = bisect_left(self._starts, max(node.end_ns, node.start_ns + 1))
        return begun > 0 and self._latest_ends[begun - 1] > node.start_ns
