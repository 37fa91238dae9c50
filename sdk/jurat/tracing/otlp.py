"""Spans as OTLP/JSON. The stock encoder would add protobuf to the agent's environment."""

import base64
import json
import math
import re
from collections.abc import Mapping, Sequence

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from jurat.client import Json

_KNOWS_IF_REMOTE, _IS_REMOTE = 0x100, 0x200
_SURROGATE = re.compile("[\ud800-\udfff]")


def export_of(encoded_spans: Sequence[bytes]) -> bytes:
    return b'{"resourceSpans": [%s]}' % b",".join(encoded_spans)


def encode_span(span: ReadableSpan) -> bytes:
    """Returns one member of an export's `resourceSpans`."""
    assert span.context
    fields = {
        **_ids(span.context),
        "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
        "flags": _KNOWS_IF_REMOTE | (_IS_REMOTE if span.parent and span.parent.is_remote else 0),
        "name": span.name,
        "kind": span.kind.value + 1,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time),
        "attributes": _pairs(span.attributes),
        "droppedAttributesCount": span.dropped_attributes,
        "events": [
            {"name": each.name, "timeUnixNano": str(each.timestamp), "attributes": _pairs(each.attributes)}
            for each in span.events
        ],
        "droppedEventsCount": span.dropped_events,
        "links": [{**_ids(each.context), "attributes": _pairs(each.attributes)} for each in span.links],
        "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
    }
    scope = {}
    if made_by := span.instrumentation_scope:
        scope = {
            "name": made_by.name,
            "version": made_by.version or "",
            "attributes": _pairs(made_by.attributes),
        }
    member = {
        "resource": {"attributes": _pairs(span.resource.attributes)},
        "scopeSpans": [{"scope": scope, "spans": [fields]}],
    }
    return _SURROGATE.sub("\ufffd", json.dumps(member, ensure_ascii=False)).encode()


def _ids(context: SpanContext) -> dict[str, str]:
    return {"traceId": f"{context.trace_id:032x}", "spanId": f"{context.span_id:016x}"}


def _pairs(attributes: Mapping[str, object] | None) -> list[Json]:
    return [{"key": key, "value": _value(value)} for key, value in (attributes or {}).items()]


def _value(value: object) -> Json:
    match value:
        case None:
            return {}
        case bool():
            return {"boolValue": value}
        case int() if -(2**63) <= value < 2**63:
            return {"intValue": str(int(value))}
        case float():
            return {"doubleValue": value if math.isfinite(value) else json.dumps(value)}
        case bytes():
            return {"bytesValue": base64.b64encode(value).decode()}
        case Mapping():
            return {"kvlistValue": {"values": _pairs(value)}}
        case list() | tuple():
            return {"arrayValue": {"values": [_value(member) for member in value]}}
    return {"stringValue": value if isinstance(value, str) else str(value)}
