"""A *pack* is one run's records, compressed together so that what they repeat is stored once.

It depends on no other run's bytes, so deleting it removes all of the run's text. Its `data` is a zstd frame
that holds a line of JSON, which describes the records, and then their bytes.
"""

import sys
from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pydantic_core import from_json, to_json

from engine.traces.limits import MIB
from engine.traces.records import Record, Signal

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Revised = tuple[int, Record]
"""A record, with the revision of its run that brought it."""

_SIGNALS = (Signal.TRACES, Signal.LOGS)
_USUAL: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
_USUAL_WINDOW = 2 * MIB
# A repeat is found only within the window. This one, of 128 MiB, is the longest that any decoder accepts.
_LONG = _USUAL | {
    zstd.CompressionParameter.enable_long_distance_matching: 1,
    zstd.CompressionParameter.window_log: 27,
}
_FEW_IDS = 20


class Pack(NamedTuple):
    record_ids: str
    """Each id between spaces. They are apart from `data`, so that a resent span is known at little cost."""
    data: bytes


def pack(records: Sequence[Revised]) -> Pack:
    parts: dict[bytes, int] = {}
    place = parts.setdefault
    entries = [
        (
            revision,
            _SIGNALS.index(record.signal),
            place(record.resource, len(parts)),
            place(record.scope, len(parts)),
            place(record.payload, len(parts)),
        )
        for revision, record in records
    ]
    plain = b"".join((to_json((entries, list(map(len, parts)))), b"\n", *parts))
    compressor = zstd.ZstdCompressor(options=_LONG if len(plain) > _USUAL_WINDOW else _USUAL)
    record_ids = " ".join(record.record_id for _, record in records)
    return Pack(f" {record_ids} ", compressor.compress(plain, compressor.FLUSH_FRAME))


def unpack(run_id: str, packed: Pack) -> list[Revised]:
    """A damaged pack gives one span that cannot be read, so it holds up no other run and can be erased."""
    try:
        plain = zstd.decompress(packed.data)
    except zstd.ZstdError:
        return [(0, Record(run_id, "0" * 16, Signal.TRACES, b"", b"", b"\0" + packed.data))]
    start = plain.index(b"\n") + 1
    entries, sizes = from_json(plain[:start])
    parts = [plain[begin:end] for begin, end in pairwise(accumulate(sizes, initial=start))]
    return [
        (revision, Record(run_id, record_id, _SIGNALS[signal], parts[resource], parts[scope], parts[payload]))
        for record_id, (revision, signal, resource, scope, payload) in zip(
            packed.record_ids.split(), entries, strict=True
        )
    ]


def ids_among(record_ids: str, wanted: Collection[str]) -> set[str]:
    """Those of `wanted` that are in a pack's `record_ids`."""
    if len(wanted) <= _FEW_IDS:
        return {each for each in wanted if f" {each} " in record_ids}
    return set(wanted).intersection(record_ids.split())
