"""Placeholder records for what Jurat could not store, so that a run can report that it is incomplete.

Such a record's id is its span's id, a hyphen and the kind of loss. The span's own id stays free, so the span
can still be stored if it is sent again whole, and it then takes the other record's place.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from engine.traces.records import Record, Signal

ATTRIBUTE = "jurat.lost"
"""Names the loss inside the span, so that it survives being sent on by `jurat traces import`."""
_UNKNOWN_SPAN_ID = b"\xff" * 8


class Loss(StrEnum):
    VALUES = "values"
    """The record is the span, without its oversized values."""
    SPAN = "span"
    """The record is a placeholder, which holds only ids."""
    LOG = "log"
    """The record is a placeholder for a log record of the span."""


def mark(loss: Loss) -> KeyValue:
    return KeyValue(key=ATTRIBUTE, value=AnyValue(string_value=loss))


def placeholders(signal: Signal, trace_id: bytes, span_id: bytes) -> list[Record]:
    """The placeholder for a span or log record that was left out. There is none if its run is unknown."""
    if len(trace_id) != 16 or not any(trace_id):
        return []
    if len(span_id) != 8 or not any(span_id):
        span_id = _UNKNOWN_SPAN_ID
    loss = Loss.SPAN if signal is Signal.TRACES else Loss.LOG
    payload = Span(trace_id=trace_id, span_id=span_id, attributes=[mark(loss)]).SerializeToString()
    return [Record(trace_id.hex(), f"{span_id.hex()}-{loss}", Signal.TRACES, b"", b"", payload)]


def placeholders_for_record(record: Record) -> list[Record]:
    """The placeholder for a readable record that cannot be stored."""
    if is_placeholder(record):
        return [record]
    message = (Span if record.signal is Signal.TRACES else LogRecord).FromString(record.payload)
    return placeholders(record.signal, message.trace_id, message.span_id)


def loss_of(record: Record) -> Loss | None:
    kind = record.record_id.partition("-")[2]
    return Loss(kind) if kind else None


def is_placeholder(record: Record) -> bool:
    return loss_of(record) in (Loss.SPAN, Loss.LOG)


def span_id_of(record: Record) -> str:
    return record.record_id.partition("-")[0]


def outstanding(records: Sequence[Record]) -> tuple[set[str], set[str]]:
    """The ids of the spans that are still lost, and of those that still lack some of their content."""
    if not any("-" in record.record_id for record in records):
        return set(), set()
    ids: dict[Loss | None, set[str]] = {loss: set() for loss in (None, *Loss)}
    for record in records:
        ids[loss_of(record)].add(span_id_of(record))
    return ids[Loss.SPAN] - ids[None] - ids[Loss.VALUES], (ids[Loss.VALUES] - ids[None]) | ids[Loss.LOG]


def warning(records: Iterable[Record]) -> str:
    """Returns a message that tells the sender which spans were trimmed. Empty if none was."""
    trimmed = [record for record in records if loss_of(record) is Loss.VALUES]
    if not trimmed:
        return ""
    others = f" and {len(trimmed) - 1} more" if len(trimmed) > 1 else ""
    return (
        f"span {span_id_of(trimmed[0])}{others}: too large, so kept without the largest values; "
        "shorten attributes with OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
    )
