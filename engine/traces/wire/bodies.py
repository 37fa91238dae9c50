"""Decodes the body of one OTLP request, and decompresses bodies and files."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from engine.traces import limits
from engine.traces.records import Batch, Signal, TooLarge, UnreadableTraces
from engine.traces.wire import otlp_json, protobuf
from engine.traces.wire.validation import check_brackets, check_request

_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE = b"\x50\x2a\x4d\x18"
"""A frame with no data in it, with which `pzstd` starts a file."""


def decode_body(body: bytes, signal: Signal, is_json: bool, encoding: str = "") -> Batch:
    if encoding == "gzip":
        body = _gunzip(body, limits.REQUEST_BYTES)
    elif encoding == "zstd":
        body = _unzstd(body, limits.REQUEST_BYTES)
    elif encoding == "deflate":
        body = _inflate(body, limits.REQUEST_BYTES)
    if is_json:
        text = body.decode("utf-8-sig", "replace")
        check_brackets(text)
        requests = [request for _, request in islice(otlp_json.documents(text), 2)]
        if len(requests) > 1:
            raise UnreadableTraces("it holds several JSON documents; `jurat traces import` reads such files")
        batch = otlp_json.decode(requests[0] if requests else {}, signal, limits.REQUEST_RECORDS)
    else:
        batch = protobuf.decode(body, signal, limits.REQUEST_RECORDS)
    check_request(batch)
    return batch


def decompress_file(data: bytes, limit: int) -> bytes:
    """Decompresses a file that starts as gzip or zstd does. Any other is returned as it is."""
    if data.startswith(_GZIP):
        return _gunzip(data, limit)
    if data.startswith((_ZSTD, _ZSTD_SKIPPABLE)):
        return _unzstd(data, limit)
    if data.startswith(_ZSTD, 4):
        return _unzstd_messages(data, limit)
    return data


def _gunzip(data: bytes, limit: int) -> bytes:
    try:
        return _read_within(lambda: gzip.GzipFile(fileobj=io.BytesIO(data)), limit)
    except (OSError, EOFError, zlib.error):
        raise UnreadableTraces("it is not valid gzip, or it is cut short") from None


def _unzstd(data: bytes, limit: int, used: int = 0) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        return _read_within(lambda: zstd.ZstdFile(io.BytesIO(data)), limit, used)
    except (EOFError, zstd.ZstdError):
        raise UnreadableTraces("it is not valid zstd, or it is cut short") from None


def _unzstd_messages(data: bytes, limit: int) -> bytes:
    """The Collector's file exporter compresses each message alone, after a 4-byte length.

    Returns what it would have written with no compression, followed by the rest of a file that is cut short.
    """
    plain, position = bytearray(), 0
    while (start := position + 4) < (end := start + int.from_bytes(data[position:start])) <= len(data):
        message, position = _unzstd(data[start:end], limit, len(plain)), end
        plain += message + b"\n" if message.startswith(b"{") else len(message).to_bytes(4) + message
    return bytes(plain) + data[position:]


def _read_within(open_file: Callable[[], io.BufferedIOBase], limit: int, used: int = 0) -> bytes:
    """Measures the output before keeping any, so that a zip bomb takes no memory."""
    _check_inflated(used + open_file().seek(max(limit - used, 0) + 1), limit)
    return open_file().read()


def _inflate(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    with suppress(zlib.error):
        inflated = stream.decompress(data, limit + 1)
        _check_inflated(len(inflated), limit)
        if stream.eof:
            return inflated
    raise UnreadableTraces("it is not valid deflate, or it is cut short")


def _check_inflated(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"it is larger than {limit // limits.MIB} MiB after decompression")
