"""Copies of the bundled traces, as two releases of which the second has a tool that often fails."""

import random
import time
from dataclasses import dataclass
from datetime import timedelta

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from jurat.client import Api
from server.demo.server import BUNDLED, TRACES, DemoServer

RUNS_PER_RELEASE = 40
_WEIGHTS = {"1.4": (48, 48, 0, 4), "1.5": (28, 28, 40, 4)}
"""How often each release's runs copy each of `TRACES`."""
_AGE_OF_FIRST = timedelta(minutes=90)


@dataclass(frozen=True)
class Copy:
    run_id: str
    trace: str


Releases = dict[str, list[Copy]]


def send_both(demo: DemoServer) -> Releases:
    """The first release is dated back, so that the last hour has an hour before it to be compared with."""
    releases = {release: send(demo.api, release, RUNS_PER_RELEASE) for release in _WEIGHTS}
    demo.backdate([copy.run_id for copy in releases["1.4"]], _AGE_OF_FIRST)
    return releases


def send(api: Api, release: str, count: int) -> list[Copy]:
    batch, copies, chance = ExportTraceServiceRequest(), [], random.Random(f"{release} {count}")
    for name in chance.choices(TRACES, _WEIGHTS[release], k=count):
        trace_id = chance.randbytes(16)
        # Each copy gets a session of its own. Protobuf stays valid, as the key keeps its length.
        data = (
            (BUNDLED / f"traces/{name}.pb").read_bytes().replace(b"sess-", f"{trace_id.hex()[:4]}-".encode())
        )
        request = ExportTraceServiceRequest.FromString(data)
        spans = [
            span for group in request.resource_spans for scope in group.scope_spans for span in scope.spans
        ]
        shift = time.time_ns() - max(span.end_time_unix_nano for span in spans)
        for span in spans:
            span.trace_id = trace_id
            span.start_time_unix_nano += shift
            span.end_time_unix_nano += shift
        for group in request.resource_spans:
            group.resource.attributes.add(key="app.release").value.string_value = release
        batch.MergeFrom(request)
        copies.append(Copy(trace_id.hex(), name))
    api.request("POST", "/traces/import", content=batch.SerializeToString(), timeout=120)
    return copies
