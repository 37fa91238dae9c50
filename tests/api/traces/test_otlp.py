import asyncio
import gzip
import json
import random
import tracemalloc
import zlib
from types import SimpleNamespace

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from api.app import create_app
from clients.metrics import Metrics
from engine.traces import limits
from engine.traces.records import Signal, TooLarge
from engine.traces.wire import protobuf
from engine.traces.wire.bodies import decode_body
from engine.traces.wire.schema import status_class
from store.database import Database
from store.traces import runs
from tests.support.captures import READER, capture
from tests.support.spans import PROTOBUF, agent, chat, support_run, tool, trace
from tests.support.wire import otlp_json, zstd

JSON = {"Content-Type": "application/json"}
GZIP = {"Content-Encoding": "gzip"}
ZSTD = {"Content-Encoding": "zstd"}


async def post(jurat, body, headers, path="/v1/traces"):
    return await jurat.request("POST", path, content=body, headers=headers)


async def read_back(jurat, run_id):
    stored, content = await runs.load_with_content(jurat.server.db, READER, jurat.project.project_id, run_id)
    return stored.run, content


async def chunks(body):
    for start in range(0, len(body), 1 << 20):
        yield body[start : start + (1 << 20)]


def as_node_sends_it(sent):
    request = json.dumps(otlp_json(sent) | {"futureField": 1}).replace('"intValue": "25"', '"intValue": 25')
    return chunks(request.replace(sent.run_id, sent.run_id.upper()).encode())


@pytest.mark.parametrize(
    ("encode", "headers"),
    [
        (lambda sent: sent.body(), PROTOBUF),
        (lambda sent: json.dumps(otlp_json(sent)), JSON),
        (as_node_sends_it, {"Content-Type": "application/json; charset=utf-8"}),
        (lambda sent: gzip.compress(sent.body()), PROTOBUF | GZIP),
        (lambda sent: gzip.compress(json.dumps(otlp_json(sent)).encode()), JSON | GZIP),
        (lambda sent: zstd.compress(sent.body()[:9]) + zstd.compress(sent.body()[9:]), PROTOBUF | ZSTD),
        (lambda sent: zlib.compress(sent.body()), PROTOBUF | {"Content-Encoding": "deflate"}),
    ],
)
async def test_every_encoding_of_a_span_gives_the_same_run(jurat, encode, headers):
    sent = trace(chat(question="Why?", tokens=(25, 1), gen_ai__request__temperature=0.5, stream=True))
    response = await post(jurat, encode(sent), headers)
    assert (response.status_code, response.content) == (200, b"" if "protobuf" in str(headers) else b"{}")
    assert await read_back(jurat, sent.run_id) == (sent.run(), sent.content())


@pytest.mark.parametrize("name", ["otel-openai-v2/tool-error", "openllmetry-anthropic/ok", "vercel-ai-7/rag"])
async def test_any_order_batching_or_repetition_of_requests_yields_the_same_run(jurat, name):
    case, shuffler = capture(name), random.Random(name)
    [(run_id, records)] = case.records.items()
    requests = []
    for signal in sorted({record.signal for record in records}):
        mixed = [record for record in records + shuffler.choices(records, k=8) if record.signal is signal]
        shuffler.shuffle(mixed)
        while mixed:
            size = shuffler.randint(1, 4)
            requests.append((protobuf.encode(mixed[:size]), PROTOBUF, f"/v1/{signal}"))
            del mixed[:size]
    shuffler.shuffle(requests)
    responses = await asyncio.gather(*(post(jurat, *request) for request in requests))
    assert {response.status_code for response in responses} == {200}
    assert await read_back(jurat, run_id) == case.read()


async def test_concurrent_requests_that_share_runs_lose_nothing(jurat):
    sent = [support_run() for _ in range(20)]
    bodies = [
        b"".join(each.body([each.spans[index]]) for each in order)
        for index in range(4)
        for order in (sent, sent[::-1])
    ]
    responses = await asyncio.gather(*(post(jurat, body, PROTOBUF) for body in bodies))
    assert {response.status_code for response in responses} == {200}
    assert [run["step_count"] for run in (await jurat.get("/runs"))["items"]] == [4] * 20


async def test_a_bad_span_is_a_partial_success_that_keeps_the_rest(jurat):
    sent = support_run()
    sent.spans[2].span_id = b"short"
    partial = ExportTraceServiceResponse.FromString((await post(jurat, sent.body(), PROTOBUF)).content)
    assert partial.partial_success.rejected_spans == 1
    assert "span 3: a span id must be 8 bytes" in partial.partial_success.error_message
    assert (await jurat.get(f"/runs/{sent.run_id}"))["step_count"] == 3


@pytest.mark.parametrize("odd", ["\\u0000", "\\ud800"])
async def test_a_character_that_no_database_can_hold_becomes_a_replacement(jurat, odd):
    sent = trace(
        agent(tool("a~b", result="c~d", **{"key~": "x"}), name="e~f", session__id="g~h", app__release="i~j"),
        resource={"service.name": "k~l"},
    )
    assert (await post(jurat, json.dumps(otlp_json(sent)).replace("~", odd), JSON)).json() == {}
    run, content = await read_back(jurat, sent.run_id)
    found = [run.steps[1].tool_name, content.transcript[0].text, run.agent_name, run.session_key]
    assert [*found, run.metadata["release"], run.service] == [
        f"{a}\ufffd{b}" for a, b in ["ab", "cd", "ef", "gh", "ij", "kl"]
    ]


async def test_protobuf_text_that_is_not_utf8_is_mended(jurat):
    sent = trace(tool("a~~~b"))
    assert (await post(jurat, sent.body().replace(b"~~~", b"\xed\xa0\x80"), PROTOBUF)).content == b""
    assert (await read_back(jurat, sent.run_id))[0].steps[0].tool_name == "a\ufffd\ufffd\ufffdb"


async def test_absurd_clocks_and_counts_lose_no_batch(jurat):
    sent = trace(agent(chat(tokens=(2**63 - 1, -1), operation__cost=1e300)), start_ns=2**64 - 10**9)
    sent.spans[1].end_time_unix_nano = 1
    run = await jurat.get(f"/runs/{await jurat.ingest(sent)}")
    assert (run["settled"], run["step_count"], run["input_tokens"], run["cost_nanos"]) == (
        True,
        2,
        None,
        None,
    )


async def test_an_applications_own_logs_are_acknowledged_and_not_kept(jurat):
    log = {"traceId": "ab" * 16, "spanId": "cd" * 8, "body": {"stringValue": "Connected."}}
    body = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [log]}]}]})
    assert (await post(jurat, body, JSON, "/v1/logs")).json() == {}
    assert (await jurat.get("/runs"))["items"] == []


async def test_langfuses_path_takes_the_key_as_a_basic_password(jurat):
    response = await jurat.server.http.post(
        f"{jurat.server.url}/api/public/otel/v1/traces",
        content=gzip.compress(support_run().body()),
        headers=PROTOBUF | GZIP,
        auth=("pk", jurat.key),
    )
    assert (response.status_code, len(await jurat.items("/runs"))) == (200, 1)


async def test_sending_needs_a_key_with_the_ingest_scope(jurat):
    body = support_run().body()
    assert (await post(jurat, body, PROTOBUF | {"Authorization": "Bearer wrong"})).status_code == 401
    refused = await post(await jurat.with_scopes("read"), body, PROTOBUF)
    assert refused.status_code == 403
    assert "ingest scope" in status_class().FromString(refused.content).message


@pytest.mark.parametrize(
    ("body", "headers", "status", "reason"),
    [
        (b"secret", PROTOBUF, 400, b"not an OTLP export request"),
        (b'{"resourceSpans": "secret"}', JSON, 400, b"resourceSpans must be a JSON array"),
        (b"{secret", JSON, 400, b"line 1, column 2"),
        (b"secret", JSON | GZIP, 400, b"not valid gzip"),
        (b"secret", {"Content-Type": "text/plain"}, 415, b"application/x-protobuf"),
        (b"secret", JSON | ZSTD, 400, b"not valid zstd"),
        (zstd.compress(b"secret")[:-1], JSON | ZSTD, 400, b"cut short"),
        (b"secret", JSON | {"Content-Encoding": "br"}, 415, b"gzip"),
    ],
)
async def test_an_unreadable_request_is_refused_without_being_quoted(jurat, body, headers, status, reason):
    response = await post(jurat, body, headers)
    assert (response.status_code, reason in response.content) == (status, True)
    assert b"secret" not in response.content


@pytest.mark.parametrize(("path", "status"), [("", 405), ("/v1/metrics", 404), ("/api/v1/traces", 404)])
async def test_an_export_to_the_wrong_path_is_told_the_right_one(jurat, path, status):
    headers = PROTOBUF | {"Authorization": f"Bearer {jurat.key}"}
    response = await jurat.server.http.post(jurat.server.url + path, headers=headers)
    assert (response.status_code, "POST /v1/traces" in response.json()["detail"]) == (status, True)


@pytest.mark.slow
async def test_a_store_that_is_down_asks_for_a_retry(tmp_path):
    db = Database(f"sqlite:///{tmp_path}/unmounted/jurat.db")
    transport = httpx2.ASGITransport(create_app(SimpleNamespace(db=db, metrics=Metrics())))
    async with httpx2.AsyncClient(transport=transport, headers={"Authorization": "Bearer key"}) as http:
        response = await http.post(
            "http://jurat.test/v1/traces", content=support_run().body(), headers=PROTOBUF
        )
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstd.compress)])
def test_a_compressed_bomb_is_not_inflated_past_the_limit(encoding, compress):
    four_gib = compress(bytes(4 * limits.MIB)) * 1024
    tracemalloc.start()
    with pytest.raises(TooLarge):
        decode_body(four_gib, Signal.TRACES, is_json=False, encoding=encoding)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * limits.REQUEST_BYTES


async def test_a_chunked_body_past_the_limit_is_refused(jurat):
    response = await post(jurat, chunks(bytes(limits.REQUEST_BYTES + 1)), JSON)
    assert (response.status_code, "64 MiB" in response.json()["message"]) == (413, True)


async def test_too_many_spans_in_a_request_are_refused(jurat):
    request = {"resourceSpans": [{"scopeSpans": [{"spans": [{}] * (limits.REQUEST_RECORDS + 1)}]}]}
    response = await post(jurat, json.dumps(request), JSON)
    assert (response.status_code, "100,000" in response.json()["message"]) == (413, True)


async def test_an_oversized_span_is_kept_without_its_large_value(jurat):
    sent = trace(agent(tool("dump", result="x" * limits.RECORD_BYTES)))
    assert b"without the largest values" in (await post(jurat, sent.body(), PROTOBUF)).content
    assert (await jurat.get(f"/runs/{sent.run_id}"))["step_count"] == 2


@pytest.mark.parametrize("in_event", [False, True])
@pytest.mark.parametrize(("depth", "steps"), [(limits.NESTING, 2), (60, 1)])
async def test_an_attribute_may_nest_as_deep_as_stated(jurat, depth, steps, in_event):
    sent = trace(agent(chat()))
    value = {"stringValue": "x"}
    for _ in range(depth):
        value = {"kvlistValue": {"values": [{"key": "k", "value": value}]}}
    request = otlp_json(sent)
    deep = {"attributes": [{"key": "deep", "value": value}]}
    span = request["resourceSpans"][0]["scopeSpans"][1]["spans"][0]
    span["events" if in_event else "attributes"] = (
        [deep] if in_event else span["attributes"] + deep["attributes"]
    )
    assert ("may nest 30" in (await post(jurat, json.dumps(request), JSON)).text) == (steps == 1)
    assert (await jurat.get(f"/runs/{sent.run_id}"))["step_count"] == steps
