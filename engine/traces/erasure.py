"""Strips the content from a span. It keeps only known metadata attributes, and yields the same facts."""

from collections.abc import Collection, Iterable

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from engine.marker import MARKER
from engine.text import storable
from engine.traces import losses, outcomes, unread
from engine.traces.control_flow import Ending, ending_of
from engine.traces.conventions import catalog, jurat
from engine.traces.conventions.convention import SpanKind
from engine.traces.records import Record, Signal
from engine.traces.spans import read_spans
from engine.traces.values import Attributes

_STATUS = trace_pb2.Status
_KEPT = frozenset((*catalog.NAMES.metadata(), MARKER, "service.name"))


def without_content(record: Record, declared: Collection[str]) -> Record | None:
    """Returns the stripped span, or None for a log record. `declared` names extra attributes to keep."""
    if record.signal is Signal.LOGS:
        return None
    if losses.is_placeholder(record):
        return record
    try:
        return _stripped_span(record, declared)
    except Exception:  # A span that cannot be read goes whole. Its content must not outlive the erasure.
        return None


def _stripped_span(record: Record, declared: Collection[str]) -> Record:
    [span] = read_spans([record])
    kind, facts = catalog.kind_of(span), catalog.facts_of(span)
    # What was concluded from attributes that are about to go is written down in Jurat's own.
    derived: Attributes = {jurat.OPERATION: jurat.operation_of(kind)}
    if kind is SpanKind.SAFETY_CHECK and (passed := outcomes.passed(facts)) is not None:
        derived[jurat.SAFETY_OUTCOME] = "pass" if passed else "fail"
    if kind is SpanKind.OTHER and (resembled := unread.resembles(span)):
        derived[jurat.RESEMBLES] = resembled.name
    if catalog.is_root(span):
        derived[jurat.ROOT] = True
    if (ending := ending_of(span)) is Ending.PAUSED:
        derived[jurat.CONTROL_FLOW] = ending.value
    original = trace_pb2.Span.FromString(record.payload)
    erased = trace_pb2.Span(
        trace_id=original.trace_id,
        span_id=original.span_id,
        parent_span_id=original.parent_span_id,
        flags=original.flags,
        kind=original.kind,
        name=original.name,
        start_time_unix_nano=original.start_time_unix_nano,
        end_time_unix_nano=original.end_time_unix_nano,
        attributes=_metadata(facts | derived, (*declared, *derived)),
        dropped_attributes_count=original.dropped_attributes_count,
        status=_STATUS(
            code=_STATUS.STATUS_CODE_ERROR
            if ending is Ending.FAILED
            else _STATUS.STATUS_CODE_OK
            if span.status_ok
            else _STATUS.STATUS_CODE_UNSET,
            message=outcomes.tripwire_only(span.status_message),
        ),
    )
    return record._replace(
        resource=Resource(attributes=_metadata(span.resource, declared)).SerializeToString(),
        scope=InstrumentationScope(name=span.scope).SerializeToString(),
        payload=erased.SerializeToString(),
    )


def _metadata(attributes: Attributes, declared: Collection[str]) -> Iterable[KeyValue]:
    for name, value in attributes.items():
        if name in _KEPT or name in declared:
            match value:
                case bool():
                    yield KeyValue(key=name, value=AnyValue(bool_value=value))
                case int() if abs(value) < 2**63:
                    yield KeyValue(key=name, value=AnyValue(int_value=value))
                case float():
                    yield KeyValue(key=name, value=AnyValue(double_value=value))
                case str() | int():
                    yield KeyValue(key=name, value=AnyValue(string_value=storable(str(value))))
