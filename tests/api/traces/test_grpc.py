import asyncio

import grpc
import httpx2
import pytest
from grpc import StatusCode
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor

from engine.traces import limits
from engine.traces.wire import protobuf
from store.traces import runs
from tests.support.captures import READER, capture
from tests.support.grpc_client import METHODS, call, export_a_run
from tests.support.metrics import log_lines, scrape, total
from tests.support.spans import PROTOBUF, support_run


async def send(jurat, body, signal="traces", **options):
    return await call(jurat.server.grpc_url, jurat.key, body, signal, **options)


async def answered(jurat, signal, status):
    return total(await scrape(jurat.server), "http_requests_total", route=METHODS[signal], status=status)


@pytest.mark.parametrize("compression", grpc.Compression)
async def test_the_real_exporter_sends_a_run(jurat, compression):
    run_id = await export_a_run(jurat.server.grpc_url, jurat.key, compression=compression)
    assert (await jurat.get(f"/runs/{run_id}"))["step_count"] == 1


async def test_the_real_log_exporter_is_answered(jurat):
    before, provider = await answered(jurat, "logs", "200"), LoggerProvider(shutdown_on_exit=False)
    exporter = OTLPLogExporter(jurat.server.grpc_url, headers={"authorization": f"Bearer {jurat.key}"})
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    await asyncio.to_thread(provider.get_logger("shop").emit, body="Connected.")
    provider.shutdown()
    assert await answered(jurat, "logs", "200") == before + 1


async def test_spans_and_logs_give_the_same_run_as_over_http(jurat):
    case = capture("otel-openai-v2/tool-error")
    [(run_id, records)] = case.records.items()
    for signal in ("logs", "traces"):
        body = protobuf.encode([record for record in records if record.signal == signal])
        assert body and await send(jurat, body, signal) == b""
    stored, content = await runs.load_with_content(jurat.server.db, READER, jurat.project.project_id, run_id)
    assert (stored.run, content) == case.read()


async def test_a_bad_span_is_the_same_partial_success_as_over_http(jurat):
    sent = support_run(question="x" * 5 * limits.MIB)  # More than gRPC admits by default.
    sent.spans[2].span_id = b"short"
    answer = await send(jurat, sent.body())
    assert ExportTraceServiceResponse.FromString(answer).partial_success.rejected_spans == 1
    assert (await jurat.get(f"/runs/{sent.run_id}"))["step_count"] == 3
    over_http = await jurat.request("POST", "/v1/traces", content=sent.body(), headers=PROTOBUF)
    assert answer == over_http.content


async def test_sending_needs_a_key_with_the_ingest_scope(jurat):
    keys = [None, "wrong", (await jurat.with_scopes("read")).key]
    errors = [await call(jurat.server.grpc_url, key, support_run().body()) for key in keys]
    assert [error.code().name for error in errors] == ["UNAUTHENTICATED"] * 2 + ["PERMISSION_DENIED"]
    assert await jurat.items("/runs") == []


@pytest.mark.parametrize(
    ("body", "signal", "code", "reason"),
    [
        (lambda: b"secret", "traces", StatusCode.INVALID_ARGUMENT, "not an OTLP export request"),
        (lambda: b"\n\0" * (limits.REQUEST_RECORDS + 1), "logs", StatusCode.INVALID_ARGUMENT, "100,000"),
        (lambda: bytes(limits.REQUEST_BYTES + 1), "traces", StatusCode.RESOURCE_EXHAUSTED, "larger than"),
        (lambda: b"secret", "metrics", StatusCode.UNIMPLEMENTED, "OTEL_METRICS_EXPORTER=none"),
    ],
)
async def test_a_request_that_can_never_succeed_invites_no_retry(jurat, body, signal, code, reason):
    error = await send(jurat, body(), signal, compression=grpc.Compression.Gzip)
    assert (error.code(), reason in error.details(), list(error.trailing_metadata())) == (code, True, [])
    assert "secret" not in error.details() and jurat.key not in jurat.server.logs()


async def test_zstd_is_refused_by_grpc_itself_and_the_log_stays_json(jurat):
    headers = {"content-type": "application/grpc", "te": "trailers", "grpc-encoding": "zstd"}
    async with httpx2.AsyncClient(http1=False, http2=True, trust_env=False) as http:
        response = await http.post(jurat.server.grpc_url + METHODS["traces"], headers=headers)
    assert response.headers["grpc-status"] == "13"
    assert "grpc-encoding" in response.headers["grpc-message"]
    assert "grpc-encoding" not in str(log_lines(jurat.server))


async def test_an_exporter_aimed_at_the_http_port_is_told_what_to_change(jurat, caplog):
    assert await export_a_run(jurat.server.url, jurat.key) is None
    [said] = caplog.messages
    port = jurat.server.grpc_url.rpartition(":")[2]
    assert f"port {port} (JURAT_GRPC_PORT)" in said and "PROTOCOL=http/protobuf" in said


async def test_every_large_export_on_one_connection_to_the_http_port_is_told(jurat):
    async with grpc.aio.insecure_channel(jurat.server.url.removeprefix("http://")) as channel:
        calls = [channel.unary_unary(METHODS["traces"])(bytes(limits.MIB), timeout=60) for _ in range(5)]
        assert [await each.code() for each in calls] == [StatusCode.UNIMPLEMENTED] * 5


async def test_another_http2_client_is_not_told_that_it_succeeded(jurat):
    async with httpx2.AsyncClient(http1=False, http2=True, trust_env=False) as http:
        assert (await http.get(f"{jurat.server.url}/v1/traces")).status_code == 505
