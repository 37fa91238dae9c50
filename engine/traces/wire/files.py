"""Trace files as people get them. The content tells the format, since names and endings do not."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from engine.traces import limits
from engine.traces.records import Batch, Record, Rejection, Signal, UnreadableTraces
from engine.traces.wire import jaeger, otlp_json, protobuf
from engine.traces.wire.bodies import gunzip

FORMATS = "OTLP in protobuf, JSON or JSON Lines, or a JSON export of Tempo or Jaeger, gzipped or not"
_WRAPPERS = ("data", "trace", "traces", "result")
"""Where the query APIs of Jaeger and Tempo put the traces in their answers."""
_HOPELESS = 100
"""After this many bad lines and no good one, a file is not JSON Lines."""


def decode_file(data: bytes, max_bytes: int = limits.FILE_BYTES) -> Batch:
    """What can be read. A fault after the first readable record is a rejection, so the rest is not lost."""
    if data.startswith(b"\x1f\x8b"):
        data = gunzip(data, max_bytes)
    # Protobuf comes first, because it starts with a line feed and its next byte may well be a brace.
    for batch in _protobuf_readings(data):
        if batch.records:
            return batch
    text = data.decode(json.detect_encoding(data), "replace")
    if not text.strip():
        raise UnreadableTraces("it is empty")
    if not text.lstrip().startswith(("{", "[")):
        raise UnreadableTraces(
            f"it does not start as JSON does, and as protobuf it is cut short or holds no spans. "
            f"Jurat reads {FORMATS}"
        )
    return _decode_json(text)


def encode_file(records: Sequence[Record]) -> bytes:
    """A file that `decode_file` reads back: one length-prefixed export request for each signal."""
    by_signal = ([record for record in records if record.signal is signal] for signal in Signal)
    return b"".join(len(body).to_bytes(4) + body for body in map(protobuf.encode, by_signal) if body)


def _protobuf_readings(data: bytes) -> Iterator[Batch]:
    for signal in Signal:
        with suppress(UnreadableTraces):
            yield protobuf.decode(data, signal)
    if frames := _frames(data):
        batch = Batch()
        for number, frame in enumerate(frames, 1):
            readings = []
            for signal in Signal:
                with suppress(UnreadableTraces):
                    readings.append(protobuf.decode(frame, signal))
            unreadable = Batch(rejections=[Rejection("", "it is not an OTLP export request")])
            best = max(readings, key=lambda r: (len(r.records), -len(r.rejections)), default=unreadable)
            _extend(batch, best, f"message {number}")
        yield batch


def _frames(data: bytes) -> list[bytes]:
    """The Collector's file exporter puts four bytes of length before each protobuf message."""
    frames, position = [], 0
    while position < len(data):
        start = position + 4
        position = start + int.from_bytes(data[position:start])
        if not start < position <= len(data):
            return []
        frames.append(data[start:position])
    return frames


def _decode_json(text: str) -> Batch:
    batch = Batch()
    try:
        for line, document in otlp_json.documents(text):
            _read(document, f"line {line}", batch)
    except UnreadableTraces as error:
        # In JSON Lines, a process killed in mid-write spoils one line and no other.
        if (by_line := _decode_lines(text)).records and len(by_line.records) >= len(batch.records):
            return by_line
        if not batch.records:
            raise
        batch.rejections.append(Rejection("the rest of the file", str(error)))
    return batch


def _decode_lines(text: str) -> Batch:
    batch = Batch()
    for number, line in enumerate(text.split("\n"), 1):
        try:
            for _, document in otlp_json.documents(line):
                _read(document, f"line {number}", batch)
        except UnreadableTraces:
            batch.rejections.append(Rejection(f"line {number}", "it is cut short, or is not valid JSON"))
        if len(batch.rejections) > _HOPELESS and not batch.records:
            break
    return batch


def _read(document: object, place: str, batch: Batch) -> None:
    pending = [(document, place)]
    while pending:
        value, place = pending.pop()
        if isinstance(value, list):
            pending += reversed([(item, f"{place}[{index}]") for index, item in enumerate(value)])
        elif isinstance(value, dict) and (key := next((key for key in _WRAPPERS if key in value), None)):
            pending.append((value[key], f"{place} {key}"))
        elif jaeger.is_trace(value):
            _extend(batch, jaeger.decode(value), place)
        else:
            try:
                _read_request(value, place, batch)
            except UnreadableTraces as error:
                batch.rejections.append(Rejection(place, str(error)))


def _read_request(request: object, place: str, batch: Batch) -> None:
    keys = request.keys() if isinstance(request, dict) else set()
    signals = [signal for signal in Signal if not keys.isdisjoint(otlp_json.GROUPS[signal])]
    # A Collector's file exporter may write metrics to the same file.
    if not signals and request != {} and "resourceMetrics" not in keys:
        raise UnreadableTraces("it has no `resourceSpans`, `resourceLogs`, `batches` or Jaeger `spans`")
    for signal in signals:
        _extend(batch, otlp_json.decode(request, signal), place)


def _extend(batch: Batch, part: Batch, place: str) -> None:
    batch.records += part.records
    batch.rejections += [Rejection(f"{place} {r.place}".strip(), r.reason) for r in part.rejections]
