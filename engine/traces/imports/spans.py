"""Builds OTLP spans from the ids, times and values of other tools."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from engine.text import storable
from engine.traces.imports.rows import BadRow
from engine.traces.records import Record
from engine.traces.values import Attributes, Value, label
from engine.traces.wire.trimming import trimmed
from engine.traces.wire.validation import admit

_HEX = re.compile(r"[0-9a-fA-F]*[1-9a-fA-F]0*")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST_NS = 2**63


@dataclass(slots=True)
class NewSpan:
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    """Zero if it is not known to have ended."""
    attributes: Attributes
    error: str | None = None
    """None if it did not fail. It is empty for a failure with no text."""
    resource: Attributes = field(default_factory=dict)
    scope: str = ""

    def as_record(self, run_id: str) -> Record:
        """Raises BadRecord if it is too large even without its largest values."""
        span = Span(
            trace_id=bytes.fromhex(run_id),
            span_id=bytes.fromhex(self.span_id),
            parent_span_id=bytes.fromhex(self.parent_id or ""),
            name=self.name,
            start_time_unix_nano=self.start_ns,
            end_time_unix_nano=self.end_ns,
            attributes=_pairs(self.attributes),
        )
        if self.error is not None:
            span.status.code, span.status.message = Status.STATUS_CODE_ERROR, storable(self.error)
        whole = span.SerializeToString()
        payload = trimmed(whole)
        record = admit(
            span if payload is whole else Span.FromString(payload),
            payload,
            Resource(attributes=_pairs(scalars(self.resource))).SerializeToString(),
            InstrumentationScope(name=self.scope).SerializeToString(),
        )
        assert record is not None
        return record


def run_id_of(their_id: Value) -> str:
    """Keeps an OpenTelemetry id, and a UUID less its hyphens. Any other id gives a digest of itself."""
    return _hex_id(their_id, 32)


def span_id_of(their_id: Value) -> str:
    """Keeps an OpenTelemetry id. Any other gives a digest, since time-ordered UUIDs begin alike."""
    return _hex_id(their_id, 16)


def _hex_id(their_id: Value, digits: int) -> str:
    if not isinstance(their_id, str | int) or their_id == "":
        raise BadRow("an id is missing, or is not text")
    bare = str(their_id).replace("-", "")
    if len(bare) == digits and _HEX.fullmatch(bare):
        return bare.lower()
    return hashlib.sha256(str(their_id).encode()).hexdigest()[:digits]


def time_ns(value: Value) -> int:
    """Reads ISO 8601, in UTC unless it says otherwise, or milliseconds since 1970. No time gives zero."""
    if value is None or value == "":
        return 0
    with suppress(ValueError, TypeError, OverflowError):
        if isinstance(value, int | float):
            # Seconds, taken for milliseconds, would all fall in January 1970.
            found = round(value * 1000) * 1000 if value > 1e11 else 0
        else:
            moment = datetime.fromisoformat(str(value))
            found = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
        if 0 < found < _LATEST_NS:
            return found
    raise BadRow("a time must be like 2026-01-31T09:30:00Z, or in milliseconds since 1970")


def scalars(fields: Attributes, prefix: str = "") -> Attributes:
    """The fields that are single values, each cut to the length of a name."""
    return {prefix + name: text for name, value in fields.items() if (text := label(value)) is not None}


def _pairs(attributes: Attributes) -> list[KeyValue]:
    return [
        KeyValue(key=storable(name), value=_any(value))
        for name, value in attributes.items()
        if value is not None
    ]


def _any(value: Value) -> AnyValue:
    match value:
        case str():
            return AnyValue(string_value=storable(value))
        case bool():
            return AnyValue(bool_value=value)
        case int() if abs(value) < 2**63:
            return AnyValue(int_value=value)
        case float():
            return AnyValue(double_value=value)
    return AnyValue(string_value=storable(json.dumps(value, ensure_ascii=False)))
