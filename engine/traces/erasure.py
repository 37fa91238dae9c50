"""Strips the content from a span. It keeps only known metadata attributes, and yields the same facts."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from engine.marker import MARKER
from engine.text import storable
from engine.traces import losses, outcomes, unread
from engine.traces.control_flow import Ending, ending_of
from engine.traces.conventions import catalog, jurat
from engine.traces.conventions.convention import SpanKind
from engine.traces.records import Record, Signal
from engine.traces.spans import Span, read_spans
from engine.traces.values import Attributes

_STATUS = trace_pb2.Status
_KEPT = frozenset((*catalog.NAMES.metadata(), MARKER, "service.name"))


def without_content(records: Iterable[Record], declared: Collection[str]) -> list[Record]:
    """Returns the stripped spans, and no log record. `declared` names extra attributes to keep."""
    kept, left = _KEPT.union(declared), []
    origins: dict[tuple[bytes, bytes], tuple[bytes, bytes]] = {}
    for record in records:
        if record.signal is Signal.LOGS:
            continue
        if losses.is_placeholder(record):
            left.append(record)
            continue
        # A span that cannot be read goes whole. Its content must not outlive the erasure.
        with suppress(Exception):
            [span] = read_spans([record])
            if (origin := (record.resource, record.scope)) not in origins:
                origins[origin] = _stripped_origin(span, kept)
            payload = _stripped_span(span, record.payload, kept)
            left.append(Record(record.run_id, record.record_id, record.signal, *origins[origin], payload))
    return left


def _stripped_origin(span: Span, kept: frozenset[str]) -> tuple[bytes, bytes]:
    """Its resource and its scope, which most of a run's spans share."""
    resource = Resource()
    _add_metadata(resource, span.resource, kept)
    return resource.SerializeToString(), InstrumentationScope(name=span.scope).SerializeToString()


def _stripped_span(span: Span, payload: bytes, kept: frozenset[str]) -> bytes:
    kind, facts = catalog.kind_of(span), catalog.facts_of(span)
    # What was concluded from attributes that are about to go is written down in Jurat's own.
    derived: Attributes = {jurat.OPERATION: jurat.operation_of(kind)}
    if kind is SpanKind.SAFETY_CHECK and (passed := outcomes.passed(facts)) is not None:
        derived[jurat.SAFETY_OUTCOME] = "pass" if passed else "fail"
    if likeness := unread.resembles(span, kind, facts):
        derived[jurat.RESEMBLES] = str(likeness)
    if catalog.is_root(span):
        derived[jurat.ROOT] = True
    if (ending := ending_of(span)) is Ending.PAUSED:
        derived[jurat.CONTROL_FLOW] = ending.value
    original = trace_pb2.Span.FromString(payload)
    erased = trace_pb2.Span(
        trace_id=original.trace_id,
        span_id=original.span_id,
        parent_span_id=original.parent_span_id,
        flags=original.flags,
        kind=original.kind,
        name=original.name,
        start_time_unix_nano=original.start_time_unix_nano,
        end_time_unix_nano=original.end_time_unix_nano,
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
    _add_metadata(erased, facts | derived, kept, derived)
    return erased.SerializeToString()


def _add_metadata(
    message: trace_pb2.Span | Resource,
    attributes: Attributes,
    kept: frozenset[str],
    more: Collection[str] = (),
) -> None:
    add = message.attributes.add
    for name, value in attributes.items():
        if name in kept or name in more:
            match value:
                case bool():
                    add(key=name).value.bool_value = value
                case int() if abs(value) < 2**63:
                    add(key=name).value.int_value = value
                case float():
                    add(key=name).value.double_value = value
                case str() | int():
                    add(key=name).value.string_value = storable(str(value))
