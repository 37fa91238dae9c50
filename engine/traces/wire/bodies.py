"""The body of one OTLP/HTTP request."""

import gzip
import io
import zlib

from engine.traces import limits
from engine.traces.records import Batch, Signal, TooLarge, UnreadableTraces
from engine.traces.wire import otlp_json, protobuf


def decode_body(body: bytes, signal: Signal, *, is_json: bool, gzipped: bool = False) -> Batch:
    if gzipped:
        body = gunzip(body, limits.REQUEST_BYTES)
    if is_json:
        requests = [request for _, request in otlp_json.documents(body.decode("utf-8-sig", "replace"))]
        if len(requests) > 1:
            raise UnreadableTraces("it holds several JSON documents; `jurat traces import` reads such files")
        batch = otlp_json.decode(requests[0] if requests else {}, signal, limits.REQUEST_RECORDS)
    else:
        batch = protobuf.decode(body, signal, limits.REQUEST_RECORDS)
    if sum(record.size for record in batch.records) > limits.STORED_REQUEST_BYTES:
        raise TooLarge(
            f"it comes to more than {limits.STORED_REQUEST_BYTES // limits.MIB} MiB "
            "with the resource counted once for each span"
        )
    return batch


def gunzip(data: bytes, limit: int) -> bytes:
    """Stops at `limit`, so a small bomb costs no more than an honest body of that size."""
    try:
        inflated = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise UnreadableTraces("it is not valid gzip, or it is cut short") from None
    if len(inflated) > limit:
        raise TooLarge(f"it is larger than {limit // limits.MIB} MiB after decompression")
    return inflated
