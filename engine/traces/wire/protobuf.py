"""OTLP export requests in protobuf."""

from collections.abc import Iterable
from itertools import groupby

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from engine.traces.records import Batch, Record, Rejection, Signal, UnreadableTraces
from engine.traces.wire.admission import TOO_DEEP, BadRecord, admit, check_count
from engine.traces.wire.schema import envelope_class, parse


def decode(body: bytes, signal: Signal, max_records: int | None = None) -> Batch:
    try:
        groups = envelope_class().FromString(body).groups
        check_count(len(groups), max_records)
        check_count(sum(len(group.scopes) for group in groups), max_records)
        scopes = [
            (resource, parse(InstrumentationScope, scope.scope)[1], scope.records)
            for group in groups
            for resource in [parse(Resource, group.resource)[1]]
            for scope in group.scopes
        ]
    except DecodeError:
        raise UnreadableTraces("it is not an OTLP export request in protobuf, or it is cut short") from None
    check_count(sum(len(payloads) for _, _, payloads in scopes), max_records)
    batch = Batch()
    noun = "span" if signal is Signal.TRACES else "log record"
    received = ((resource, scope, payload) for resource, scope, payloads in scopes for payload in payloads)
    for number, (resource, scope, payload) in enumerate(received, 1):
        try:
            message, mended = parse(Span, payload) if signal is Signal.TRACES else parse(LogRecord, payload)
            if record := admit(message, mended, resource, scope):
                batch.records.append(record)
        except DecodeError:
            batch.rejections.append(Rejection(f"{noun} {number}", f"it is malformed or too deep: {TOO_DEEP}"))
        except BadRecord as error:
            batch.rejections.append(Rejection(f"{noun} {number}", str(error)))
    return batch


def encode(records: Iterable[Record]) -> bytes:
    """An export request that holds `records`, which must all be of one signal."""
    envelope = envelope_class()()
    for (resource, scope), alike in groupby(records, lambda record: (record.resource, record.scope)):
        group = envelope.groups.add(resource=resource)
        group.scopes.add(scope=scope, records=[record.payload for record in alike])
    body: bytes = envelope.SerializeToString()
    return body
