"""Reads which tools a run's agents were offered, from the definitions that their spans recorded."""

from collections.abc import Iterator, Sequence

from engine.text import storable
from engine.traces.conventions import catalog
from engine.traces.conventions.catalog import NAMES
from engine.traces.conventions.convention import SpanKind
from engine.traces.spans import Span
from engine.traces.step_draft import StepDraft
from engine.traces.values import Attributes, Value, as_text, first, items, mapping, parsed

_PARAMETERS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
_LISTS = ("tools", "function_tools", "function_declarations", "functionDeclarations")


def offered_tools(steps: Sequence[StepDraft]) -> tuple[str, ...]:
    """Returns the fullest definition of each tool, as JSON with a name, a description and parameters."""
    found: dict[str, str] = {}
    seen: set[str] = set()
    for step in steps:
        for node in step.nodes + step.wrappers if step.kind in (SpanKind.MODEL, SpanKind.AGENT) else ():
            listed = _listed(node.span, step.kind)
            if listed and (key := str(listed)) not in seen:
                seen.add(key)
                for tool in _definitions(listed):
                    name = str(tool["name"])
                    found[name] = max(found.get(name, ""), storable(as_text(tool)), key=len)
    return tuple(found.values())


def _listed(span: Span, kind: SpanKind) -> Value:
    content = catalog.content_of(span)
    for attributes in (content, *(event.attributes for event in span.events)):
        if listed := first(attributes, NAMES.tool_definitions):
            return listed
    # Some libraries record only the whole request, which is large, and so is parsed only if it may help.
    request = first(content, NAMES.input) if kind is SpanKind.MODEL else None
    return mapping(request).get("tools") if '"tools"' in str(request) else None


def _definitions(value: Value) -> Iterator[Attributes]:
    for item in map(parsed, items(parsed(value))):
        if isinstance(item, str) and as_text(item) and " " not in item:
            yield {"name": item}
        elif isinstance(item, dict):
            tool = mapping(first(item, ("function", "data"))) or item
            if isinstance(name := tool.get("name"), str):
                fields = {
                    "description": tool.get("description"),
                    "parameters": parsed(first(tool, _PARAMETERS)),
                }
                yield {"name": name, **{key: value for key, value in fields.items() if value}}
            else:
                yield from _definitions(first(tool, _LISTS))
