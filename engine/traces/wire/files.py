"""Reads and writes trace files. The format is detected from the content, not the file's name."""

import json
import re
from collections.abc import Sequence

from engine.traces import limits
from engine.traces.imports.catalog import convert
from engine.traces.imports.converted import Converted
from engine.traces.records import Batch, Record, Rejection, Signal, TooLarge, UnreadableTraces
from engine.traces.wire import protobuf
from engine.traces.wire.bodies import decompress_file
from engine.traces.wire.json_files import FileContents, decode_json
from engine.traces.wire.validation import check_brackets, check_count, check_request

_FORMATS = (
    "OTLP in protobuf, JSON or JSON Lines, the JSON exports of Tempo, Jaeger, Langfuse and LangSmith, and "
    "conversations in JSON or JSON Lines, plain or in gzip or zstd"
)
_CSV_HEADER = re.compile(r'[\w ."-]{0,100}([,;\t][\w ."()$-]{1,100}){1,500}\r?\n')
_AS_JSON = "Export it again as JSON or JSON Lines, with every observation or child run of each trace"


def decode_file(data: bytes) -> Batch:
    """Decodes all that it can. A fault after the first readable record is a rejection, not an error."""
    return read_whole_file(data).batch


def read_whole_file(data: bytes) -> Converted:
    """Like `decode_file`, but with the file's scores."""
    return _with_rows_converted(read_file(data), None)


def read_file(data: bytes) -> FileContents:
    """Like `decode_file`, but leaves the rows to be converted together with those of other files."""
    return _decode(data, limits.FILE_BYTES, None)


def decode_upload(data: bytes) -> Converted:
    """Decodes an uploaded file, within a request's limits."""
    contents = _decode(data, limits.REQUEST_BYTES, limits.REQUEST_RECORDS)
    converted = _with_rows_converted(contents, limits.REQUEST_RECORDS)
    check_request(converted.batch)
    return converted


def encode_file(records: Sequence[Record]) -> bytes:
    """A file that `decode_file` reads back: one length-prefixed export request for each signal."""
    by_signal = ([record for record in records if record.signal is signal] for signal in Signal)
    return b"".join(len(body).to_bytes(4) + body for body in map(protobuf.encode, by_signal) if body)


def _with_rows_converted(contents: FileContents, max_records: int | None) -> Converted:
    converted = convert(contents.rows, max_records)
    converted.batch.extend(contents, "")
    return converted


def _decode(data: bytes, max_bytes: int, max_records: int | None) -> FileContents:
    data = decompress_file(data, max_bytes)
    # Protobuf comes first, because it starts with a line feed and its next byte may well be a brace.
    for read in (_either_signal, _decode_length_prefixed):
        if (batch := read(data, max_records)).records or batch.lost:
            return FileContents(**vars(batch))
    if data.startswith(b"PAR1"):
        raise UnreadableTraces(f"it is a Parquet file, which Jurat does not read. {_AS_JSON}")
    text = data.decode(json.detect_encoding(data), "replace")
    if not text.strip():
        raise UnreadableTraces("it is empty")
    if _CSV_HEADER.match(text):
        raise UnreadableTraces(
            f"it does not start as JSON does, and looks like CSV, which Jurat does not read. {_AS_JSON}"
        )
    if not text.lstrip().startswith(("{", "[")):
        raise UnreadableTraces(
            "it does not start as JSON does, and as protobuf it is cut short or holds no valid span. "
            f"Jurat reads {_FORMATS}"
        )
    if max_records is not None:
        check_brackets(text)
    return decode_json(text, max_records)


def _either_signal(message: bytes, max_records: int | None) -> Batch:
    """Decodes an export request as spans or else as log records, since it does not say which it holds."""
    batches = []
    for signal in Signal:
        try:
            batches.append(protobuf.decode(message, signal, max_records))
        except TooLarge:
            raise
        except UnreadableTraces as error:
            return Batch(rejections=[Rejection("", str(error))])
        if batches[-1].records or batches[-1].lost:
            return batches[-1]
    return min(batches, key=lambda batch: len(batch.rejections))


def _decode_length_prefixed(data: bytes, max_records: int | None) -> Batch:
    """Decodes the output of the Collector's file exporter: protobuf messages, each after a 4-byte length."""
    batch, position, number = Batch(), 0, 0
    while position < len(data):
        start, number = position + 4, number + 1
        position = start + int.from_bytes(data[position:start])
        if not start < position <= len(data):
            batch.rejections.append(Rejection(f"message {number}", "it is cut short"))
            break
        batch.extend(_either_signal(data[start:position], max_records), f"message {number}")
        check_count(max(number, len(batch.records) + len(batch.rejections)), max_records)
    return batch
