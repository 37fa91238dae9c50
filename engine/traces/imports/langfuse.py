"""Converts Langfuse's traces, observations and scores, from its UI, API and batch or blob exports."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from engine.traces import messages
from engine.traces.content import Role
from engine.traces.imports.converted import Converted
from engine.traces.imports.rows import BadRow, Row, RowKind, snake_case, with_snake_case
from engine.traces.imports.spans import NewSpan, run_id_of, scalars, span_id_of, time_ns
from engine.traces.values import Attributes, Value, amount, as_text, first, items, label, mapping, parsed

_NO_OBSERVATIONS = (
    "this Langfuse trace comes without its observations, which hold its model and tool calls. Export the "
    "observations too and import both in one command, or fetch each trace from /api/public/traces/ID"
)
_OWN_LISTS = {
    *("tags", "trace_tags", "tool_calls", "tool_call_names", "observations", "scores", "comments"),
    *("input", "output", "metadata"),
}
"""A batch export has a column for each score's name, with a list of values. These lists are no scores."""
_BOOLEANS: dict[Value, bool] = {"True": True, "False": False}
_OTEL_PARTS = ("attributes", "resourceAttributes", "scope")
_TYPE, _OUTPUT = "langfuse.observation.type", "langfuse.observation.output"
_STAGES = ("SPAN", "AGENT", "CHAIN")


@dataclass
class _Trace:
    row: Row | None = None
    observations: dict[str, Row] = field(default_factory=dict)


def convert(rows: Sequence[Row], out: Converted) -> None:
    traces: defaultdict[str, _Trace] = defaultdict(_Trace)
    for row in rows:
        _collect(row, None, traces, out)
    for run_id, trace in traces.items():
        if trace.observations:
            _add_spans(run_id, trace, out)
        elif trace.row:
            out.reject(trace.row, _NO_OBSERVATIONS)


def _collect(given: Row, trace_id: Value, traces: defaultdict[str, _Trace], out: Converted) -> None:
    row = given._replace(fields=with_snake_case(given.fields))
    fields = row.fields
    if row.kind is RowKind.LANGFUSE_SCORE:
        out.add_score(row, _score(fields, trace_id), first(fields, ("timestamp", "created_at")))
        return
    with out.reading(row):
        if row.kind is RowKind.LANGFUSE_TRACE:
            trace_id, span_id = fields.get("id"), None
            trace = traces[run_id_of(trace_id)]
            trace.row = _merged(trace.row, row)
            for inner in row.inner(RowKind.LANGFUSE_OBSERVATION, "observations"):
                _collect(inner, trace_id, traces, out)
        else:
            trace_id, span_id = fields.get("trace_id") or trace_id, span_id_of(fields.get("id"))
            observations = traces[run_id_of(trace_id)].observations
            observations[span_id] = _merged(observations.get(span_id), row)
        for key in ("scores", "corrections"):
            for inner in row.inner(RowKind.LANGFUSE_SCORE, key):
                _collect(inner, trace_id, traces, out)
        for name, values in given.fields.items():
            match values:
                case [*_, str() | int() | float() as last] if snake_case(name) not in _OWN_LISTS:
                    score = {"run_id": trace_id, "span_id": span_id, "name": name}
                    out.add_score(row, score | {"value": _BOOLEANS.get(last, last)}, is_summary=True)


def _merged(earlier: Row | None, later: Row) -> Row:
    """Joins two copies of a row. The UI's download lists each observation twice, once without its content."""
    if earlier is None:
        return later
    filled = {name: value for name, value in later.fields.items() if value not in (None, "", "{}", {}, [])}
    return later._replace(fields=earlier.fields | filled)


def _score(fields: Attributes, trace_id: Value) -> Attributes:
    subject = with_snake_case(mapping(fields.get("subject")))
    fields = fields | {"trace_id": fields.get("trace_id") or subject.get("trace_id") or trace_id}
    if subject:
        fields[f"{subject.get('kind')}_id"] = subject.get("id")
    value = fields.get("value")
    match fields.get("data_type"):
        case "TEXT" | "CORRECTION":
            value = None
        case "BOOLEAN" if amount(value) in (0, 1):
            value = bool(amount(value))
        case "CATEGORICAL":
            value = fields.get("string_value") or value
        case _ if value is None:
            value = fields.get("string_value")
    return {
        **{name: fields.get(name) for name in ("id", "name", "comment")},
        "run_id": fields["trace_id"],
        "span_id": fields.get("observation_id"),
        "session_key": fields.get("session_id"),
        "value": value,
    }


def _add_spans(run_id: str, trace: _Trace, out: Converted) -> None:
    shared = trace.row.fields if trace.row else {}
    spans: list[tuple[Row, NewSpan]] = []
    for row in trace.observations.values():
        with out.reading(row):
            spans.append((row, _span(row.fields, shared)))
    _mark_tools([span for _, span in spans])
    if trace.row and spans:
        spans += _give_root(run_id, trace, trace.row, [span for _, span in spans])
    listed = {
        span_id_of(each) for each in items(shared.get("observations")) if isinstance(each, str) and each
    }
    lost = listed | trace.observations.keys()
    for row, span in spans:
        with out.reading(row):
            out.add_span(run_id, span)
            lost.discard(span.span_id)
    out.mark_lost(run_id, lost)


def _mark_tools(spans: list[NewSpan]) -> None:
    """Before Langfuse had a type for tools, a call was a plain span named as the model asked."""
    outputs = (span.attributes.get(_OUTPUT) for span in spans if span.attributes[_TYPE] == "generation")
    parts = (part for output in outputs for part in messages.read(output, Role.ASSISTANT))
    asked = {part.tool_name for part in parts} - {
        span.name for span in spans if span.attributes[_TYPE] == "tool"
    }
    for span in spans:
        if span.attributes[_TYPE] == "span" and span.name in asked:
            span.attributes[_TYPE] = "tool"


def _give_root(run_id: str, trace: _Trace, row: Row, spans: list[NewSpan]) -> list[tuple[Row, NewSpan]]:
    """Puts the trace's own fields on its root. Returns a new root if no observation stands for the trace."""
    fields = row.fields
    own = scalars(mapping(fields.get("metadata")), "metadata.") | {
        f"langfuse.trace.{side}": _content(fields.get(side)) for side in ("input", "output")
    }
    tops = [span for span in spans if span.parent_id not in trace.observations]
    if len(tops) == 1:
        top = trace.observations[tops[0].span_id].fields
        # An SDK that is given a trace id makes up a parent for the first observation.
        if str(top.get("type")).upper() in _STAGES:
            tops[0].parent_id = None
        # Before OpenTelemetry and its ids, the trace itself was the root, with an output of its own.
        if top.get("id") == tops[0].span_id:
            tops[0].attributes = own | tops[0].attributes
            return []
    if not (roots := [span for span in tops if span.parent_id is None]):
        return []
    root = NewSpan(
        span_id_of(f"trace {run_id}"),
        None,
        label(fields.get("name")) or "trace",
        min(span.start_ns for span in spans),
        max(span.end_ns for span in spans),
        {"langfuse.observation.type": "span", **_identity(fields), **own},
        max(roots, key=lambda span: span.end_ns).error,
        roots[0].resource,
    )
    for span in roots:
        span.parent_id = root.span_id
    return [(row, root)]


def _span(fields: Attributes, trace: Attributes) -> NewSpan:
    kind, metadata = str(fields.get("type")).lower(), mapping(fields.get("metadata"))
    # Langfuse keeps the span that it received in the metadata, which may say more than the type does.
    received, resource, scope = (_section(metadata, name) for name in _OTEL_PARTS)
    context = trace | {name: value for name, value in fields.items() if value}
    start_ns = time_ns(fields.get("start_time"))
    if not start_ns:
        raise BadRow("an observation needs a start time")
    cost = mapping(fields.get("cost_details")) or {
        "total": first(fields, ("calculated_total_cost", "total_cost"))
    }
    output = _content(fields.get("output"))
    stated: Attributes = {
        "langfuse.observation.type": kind,
        "langfuse.observation.input": _content(fields.get("input")),
        "langfuse.observation.output": _reply(output) if kind == "generation" else output,
        "langfuse.observation.model.name": label(first(fields, ("model", "provided_model_name"))),
        "langfuse.observation.usage_details": _usage(fields),
        "langfuse.observation.cost_details": cost if any(map(amount, cost.values())) else None,
        **_identity(context),
    }
    plain = {name: value for name, value in metadata.items() if name.partition(".")[0] not in _OTEL_PARTS}
    parent = None if fields.get("is_root_observation") is True else fields.get("parent_observation_id")
    return NewSpan(
        span_id_of(fields.get("id")),
        span_id_of(parent) if parent else None,
        label(fields.get("name")) or kind,
        start_ns,
        time_ns(fields.get("end_time")) or (start_ns if kind == "event" else 0),
        received | scalars(plain, "metadata.") | {name: value for name, value in stated.items() if value},
        as_text(fields.get("status_message")) if fields.get("level") == "ERROR" else None,
        resource | scalars({"service.version": context.get("release")}),
        label(scope.get("name")) or "",
    )


def _identity(fields: Attributes) -> Attributes:
    names = {"user.id": "user_id", "session.id": "session_id", "langfuse.environment": "environment"}
    return scalars({ours: fields.get(theirs) for ours, theirs in names.items()})


def _section(metadata: Attributes, name: str) -> Attributes:
    """An object within the metadata, whether it is nested or flattened to dotted names."""
    flat = {key[len(name) + 1 :]: value for key, value in metadata.items() if key.startswith(f"{name}.")}
    return mapping(metadata.get(name)) | flat


def _content(value: Value) -> Value:
    """Undoes the extra JSON encoding that the UI's download gives to text."""
    inner = parsed(value) if isinstance(value, str) and value.startswith('"') else value
    return None if inner in ("", "null") else inner


def _reply(output: Value) -> Value:
    """Names the role of a model's message that has only its content or its tool calls."""
    message = mapping(output)
    return (
        message | {"role": "assistant"} if message and message.keys() <= {"content", "tool_calls"} else output
    )


def _usage(fields: Attributes) -> Attributes:
    older = mapping(fields.get("usage"))
    if (older.get("unit") or fields.get("unit") or "TOKENS") != "TOKENS":
        return {}
    return mapping(fields.get("usage_details")) or {
        side: tokens
        for side, old_name in (("input", "prompt_tokens"), ("output", "completion_tokens"))
        if (tokens := older.get(side) or first(fields, (old_name, f"{side}_usage")))
    }
