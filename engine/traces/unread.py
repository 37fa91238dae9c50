"""Finds *unread* spans: those that look like a model or tool call, and follow no convention that Jurat knows.

Counting such a span as nothing would give a run too few calls and tokens, and could earn it a pass.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from engine.traces.conventions import catalog, jurat
from engine.traces.conventions.convention import SpanKind
from engine.traces.spans import Span
from engine.traces.step_draft import StepDraft
from engine.traces.tree import Node
from engine.traces.values import first

_ATTRIBUTES = {
    SpanKind.MODEL: re.compile(
        r"(?:prompt|input|completion|output)[._]?token(?:s|_?count)$|tokens?(?:_count)?[._](?:prompt|input|in)$"
        r"|^(?:gen_ai|llm|ai)\.(?:\w+\.)?model(?:[._]?name|[._]?id)?$",
        re.I | re.M,
    ),
    SpanKind.TOOL: re.compile(r"(?:^|[._])tool[._]?(?:call[._]?)?(?:name|arguments|args)$", re.I | re.M),
}
_TOOL_SPAN = re.compile(r"(?:(?:execute|call|run|invoke)[ ._]tool|tool[ ._]?(?:call|use)|tools/call)\b", re.I)
_MODEL_URL = re.compile(r"/chat/completions|/v1/(?:messages|responses)(?:$|\?)|[gG]enerateContent|/converse")
_TOOL_OPERATION = re.compile("tool|function", re.I)


def resembles(span: Span) -> SpanKind | None:
    """Returns MODEL or TOOL if a span that is no step looks like one."""
    attributes = span.attributes
    if jurat.RESEMBLES in attributes:
        return next((kind for kind in _ATTRIBUTES if kind.name == attributes[jurat.RESEMBLES]), None)
    if catalog.declares_kind(span):
        return None
    names = "\n".join(attributes)
    if _TOOL_SPAN.match(span.name) or _TOOL_OPERATION.search(str(attributes.get("gen_ai.operation.name"))):
        return SpanKind.TOOL
    if not span.is_incoming and _MODEL_URL.search(str(first(attributes, ("url.full", "http.url")))):
        return SpanKind.MODEL
    return next((kind for kind, sign in _ATTRIBUTES.items() if sign.search(names)), None)


def find(nodes: Sequence[Node], steps: Sequence[StepDraft]) -> list[tuple[Node, SpanKind]]:
    """Returns the unread spans. One at the same time as a known call of its kind only repeats that."""
    suspects = [(n, kind) for n in nodes if n.kind is SpanKind.OTHER and (kind := resembles(n.span))]
    if not suspects:
        return []
    known = {
        SpanKind.MODEL: _Times(steps, SpanKind.MODEL, SpanKind.EMBEDDINGS),
        SpanKind.TOOL: _Times(steps, SpanKind.TOOL, SpanKind.RETRIEVAL),
    }
    return [(node, kind) for node, kind in suspects if not known[kind].overlap(node)]


class _Times:
    def __init__(self, steps: Sequence[StepDraft], *kinds: SpanKind) -> None:
        spans = sorted((step.head.start_ns, step.head.end_ns) for step in steps if step.kind in kinds)
        self._starts = [start for start, _ in spans]
        self._latest_ends = list(accumulate((end for _, end in spans), max))

    def overlap(self, node: Node) -> bool:
        begun = bisect_left(self._starts, max(node.end_ns, node.start_ns + 1))
        return begun > 0 and self._latest_ends[begun - 1] > node.start_ns
