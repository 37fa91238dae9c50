"""The least that any receiver does: decode each span's attributes, and commit each request to SQLite."""

import json
import sqlite3
import time
from contextlib import closing

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

_TABLE = "CREATE TABLE IF NOT EXISTS spans (trace, span, name, attributes, PRIMARY KEY (trace, span))"


def seconds_to_store(bodies, file):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; {_TABLE}")
        began = time.perf_counter()
        for body in bodies:
            with db:
                db.executemany("INSERT INTO spans VALUES (?, ?, ?, ?)", _rows(body))
        return time.perf_counter() - began


def _rows(body):
    for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                attributes = {pair.key: _plain(pair.value) for pair in span.attributes}
                yield span.trace_id, span.span_id, span.name, json.dumps(attributes)


def _plain(value):
    kind = value.WhichOneof("value")
    return (
        [_plain(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)
    )
