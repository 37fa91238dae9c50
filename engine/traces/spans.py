"""Parses stored records into spans. A span's log records join its events, since libraries use either."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from engine.traces import losses
from engine.traces.records import Record, Signal
from engine.traces.values import Attributes, Value

if TYPE_CHECKING:
    from engine.traces.conventions.convention import Convention

_NO_PARENT = ("", "0" * 16)
# Looking a constant up in a protobuf class takes longer than reading a field.
_IS_REMOTE = trace_pb2.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
_INCOMING = (trace_pb2.Span.SPAN_KIND_SERVER, trace_pb2.Span.SPAN_KIND_CONSUMER)
_OK, _ERROR = trace_pb2.Status.STATUS_CODE_OK, trace_pb2.Status.STATUS_CODE_ERROR


@dataclass(slots=True)
class SpanEvent:
    name: str
    attributes: Attributes
    body: Value = None


@dataclass(slots=True)
class Span:
    run_id: str
    span_id: str
    parent_id: str | None
    parent_is_remote: bool
    is_incoming: bool
    """It is a server's or a consumer's span, so its parent is its caller's, whatever the flags say."""
    name: str
    start_ns: int
    end_ns: int
    """Zero if the span has not ended."""
    status_ok: bool
    status_error: bool
    status_message: str
    attributes: Attributes
    dropped_attributes: int
    events: list[SpanEvent]
    scope: str
    resource: Attributes
    conventions: "tuple[Convention, ...] | None" = None
    """Those that may apply to it. The catalog fills this in when it is first asked."""


def read_spans(records: Iterable[Record]) -> list[Span]:
    """Parses the records, preferring a whole span to its trimmed copy.

    Log records with the same time keep the order of `records`.
    """
    spans: dict[str, Span] = {}
    logs: defaultdict[str, list[LogRecord]] = defaultdict(list)
    resources: dict[bytes, Attributes] = {}
    scopes: dict[bytes, str] = {}
    for record in {record.record_id: record for record in records}.values():
        if record.signal is Signal.LOGS:
            log = LogRecord.FromString(record.payload)
            logs[log.span_id.hex()].append(log)
            continue
        span_id = losses.span_id_of(record)
        if span_id != record.record_id and (span_id in spans or losses.is_placeholder(record)):
            continue
        if record.resource not in resources:
            resources[record.resource] = _attributes(Resource.FromString(record.resource).attributes)
        if record.scope not in scopes:
            scopes[record.scope] = InstrumentationScope.FromString(record.scope).name
        spans[span_id] = _span(record, resources[record.resource], scopes[record.scope])
    for span_id in logs.keys() & spans.keys():
        for log in sorted(logs[span_id], key=lambda log: log.time_unix_nano or log.observed_time_unix_nano):
            attributes = _attributes(log.attributes)
            name = log.event_name or str(attributes.get("event.name"))
            spans[span_id].events.append(SpanEvent(name, attributes, _value(log.body)))
    return list(spans.values())


def _span(record: Record, resource: Attributes, scope: str) -> Span:
    span = trace_pb2.Span.FromString(record.payload)
    parent_id, status = span.parent_span_id.hex(), span.status
    code, events = status.code, span.events
    return Span(
        run_id=record.run_id,
        span_id=losses.span_id_of(record),
        parent_id=None if parent_id in _NO_PARENT else parent_id,
        parent_is_remote=bool(span.flags & _IS_REMOTE),
        is_incoming=span.kind in _INCOMING,
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        status_ok=code == _OK,
        status_error=code == _ERROR,
        status_message=status.message,
        attributes=_attributes(span.attributes),
        dropped_attributes=span.dropped_attributes_count,
        events=[SpanEvent(event.name, _attributes(event.attributes)) for event in events] if events else [],
        scope=scope,
        resource=resource,
    )


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: (value := pair.value).string_value or _value(value) for pair in pairs}


def _value(value: AnyValue) -> Value:
    match value.WhichOneof("value"):
        case "int_value":
            return value.int_value
        case "double_value":
            return value.double_value
        case "bool_value":
            return value.bool_value
        case "string_value":
            return value.string_value
        case "bytes_value":
            return value.bytes_value.decode(errors="replace")
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
    return None
