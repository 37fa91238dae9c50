"""A built trace in the JSON forms that senders use, and zstd to compress it."""

import base64
import sys
from importlib import import_module

from google.protobuf.json_format import MessageToDict

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

_JAEGER_TYPES = {
    "string_value": "string",
    "int_value": "int64",
    "double_value": "float64",
    "bool_value": "bool",
}


def otlp_json(trace, spans=None):
    request = MessageToDict(trace.request(spans), use_integers_for_enums=True)
    for scope in request["resourceSpans"][0]["scopeSpans"]:
        for span in scope["spans"]:
            for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[name] = base64.b64decode(span[name]).hex()
    return request


def jaeger_json(trace):
    process = {"serviceName": trace.resource["service.name"], "tags": []}
    spans = [_jaeger_span(trace.run_id, span) for span in trace.spans]
    return {"data": [{"traceID": trace.run_id, "spans": spans, "processes": {"p1": process}}]}


def _jaeger_span(run_id, span):
    parent = {"refType": "CHILD_OF", "traceID": run_id, "spanID": span.parent_span_id.hex()}
    tags = [
        {"key": pair.key, "type": _JAEGER_TYPES[field.name], "value": value}
        for pair in span.attributes
        for field, value in pair.value.ListFields()
    ]
    return {
        "traceID": run_id,
        "spanID": span.span_id.hex().lstrip("0"),
        "operationName": span.name,
        "references": [parent] if span.parent_span_id else [],
        "startTime": span.start_time_unix_nano // 1000,
        "duration": (span.end_time_unix_nano - span.start_time_unix_nano) // 1000,
        "tags": [*tags, {"key": "error", "type": "bool", "value": bool(span.status.code)}],
        "processID": "p1",
    }
