import gzip
import json

import pytest
from google.protobuf.json_format import MessageToDict

from engine.traces import limits
from engine.traces.records import TooLarge, UnreadableTraces, summarise
from engine.traces.runs import RunStatus
from engine.traces.wire.files import decode_file, decode_upload, encode_file
from tests.support.captures import READER, capture
from tests.support.spans import support_run
from tests.support.wire import jaeger_json, otlp_json, zstd

SENT = support_run()
OTLP = otlp_json(SENT)
PARTS = [otlp_json(SENT, [each]) for each in SENT.spans]
TEMPO = json.dumps(MessageToDict(SENT.request())).replace("resourceSpans", "batches")
FORMS = {
    "protobuf": SENT.body(),
    "length-prefixed protobuf": b"".join(
        len(b).to_bytes(4) + b for b in (SENT.body([s]) for s in SENT.spans)
    ),
    "json": json.dumps(OTLP).encode(),
    "indented, from Windows": json.dumps(OTLP, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": json.dumps(OTLP).encode("utf-16"),
    "json lines": "\n\n".join(map(json.dumps, [*PARTS, {"resourceMetrics": []}])).encode(),
    "array of requests": json.dumps(PARTS).encode(),
    "base64 ids": json.dumps(MessageToDict(SENT.request())).encode(),
    "snake case": json.dumps(MessageToDict(SENT.request(), preserving_proto_field_name=True)).encode(),
    "tempo": TEMPO.replace("scopeSpans", "instrumentationLibrarySpans").encode(),
    "tempo's second api": json.dumps({"trace": OTLP}).encode(),
    "jaeger": json.dumps(jaeger_json(SENT)).encode(),
}


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd.compress])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_run(form, compress):
    batch = decode_file(compress(FORMS[form]))
    assert batch.rejections == []
    assert READER.read(batch.records[0].run_id, batch.records) == SENT.run()
    assert READER.read_content(batch.records) == SENT.content()


def as_the_collector_compresses(messages):
    return b"".join(len(frame).to_bytes(4) + frame for frame in map(zstd.compress, messages))


@pytest.mark.parametrize(
    "messages", [[SENT.body([each]) for each in SENT.spans], [json.dumps(part).encode() for part in PARTS]]
)
def test_a_file_whose_messages_are_compressed_one_by_one_is_read_as_far_as_it_goes(messages):
    data = as_the_collector_compresses(messages)
    whole, cut = decode_file(data), decode_file(data[:-9])
    assert (READER.read(SENT.run_id, whole.records), whole.rejections) == (SENT.run(), [])
    assert cut.records == whole.records[:-1] and cut.rejections


def test_zstd_may_start_with_a_frame_to_skip():
    assert len(decode_file(b"\x50\x2a\x4d\x18\4\0\0\0skip" + zstd.compress(SENT.body())).records) == 4


def test_the_limit_is_on_all_the_compressed_messages_together():
    with pytest.raises(TooLarge, match="64 MiB after decompression"):
        decode_upload(as_the_collector_compresses([bytes(limits.MIB)]) * 65)


def test_a_failure_survives_jaegers_format():
    failed = support_run(error="boom")
    records = decode_file(json.dumps(jaeger_json(failed)).encode()).records
    assert READER.read(failed.run_id, records).status is RunStatus.FAILED


def test_spans_and_log_records_survive_the_encoding_that_import_sends():
    [records] = capture("otel-openai-v2/ok").records.values()
    assert set(decode_file(encode_file(records)).records) == set(records)


def test_a_damaged_line_is_named_and_the_others_are_kept():
    lines = [json.dumps(part) for part in PARTS]
    lines[1] = lines[1][:100]
    batch = decode_file("\n".join(lines).encode())
    assert len(batch.records) == 3
    assert "line 2" in summarise(batch.rejections)


def test_the_messages_before_the_cut_in_a_collectors_protobuf_file_are_kept():
    batch = decode_file(FORMS["length-prefixed protobuf"][:-9])
    assert (len(batch.records), summarise(batch.rejections)) == (3, "message 4: it is cut short")


def test_a_bad_span_is_named_by_its_place():
    request = otlp_json(SENT)
    request["resourceSpans"][0]["scopeSpans"][2]["spans"][0]["spanId"] = "abc"
    batch = decode_file(json.dumps(request).encode())
    assert len(batch.records) == 3
    assert "resourceSpans[0].scopeSpans[2].spans[0]: a span id must be 8 bytes" in summarise(batch.rejections)


def test_a_bad_jaeger_span_is_named_and_the_others_are_kept():
    export = jaeger_json(SENT)
    del export["data"][0]["spans"][2]["startTime"]
    batch = decode_file(json.dumps(export).encode())
    assert len(batch.records) == 3
    assert "data[0] spans[2]" in summarise(batch.rejections)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"trace_id,span_id\n", "does not start as JSON"),
        (SENT.body()[:-9], "cut short"),
        (gzip.compress(SENT.body())[:-9], "cut short"),
        (zstd.compress(SENT.body())[:-9], "cut short"),
        (b'{\n"resourceSpans": [,', "line 2, column 19"),
        (b"[" * 100_000, "nested too deeply"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(data, reason):
    with pytest.raises(UnreadableTraces, match=reason):
        decode_file(data)


@pytest.mark.parametrize(
    "flood",
    [
        lambda count: b"\n\0" * count,
        lambda count: b"\0\0\0\2\n\0" * count,
        lambda count: b"{}\n" * count,
        lambda count: json.dumps([1] * count).encode(),
        lambda count: json.dumps({"traceID": "1", "spans": [1] * count}).encode(),
        lambda count: json.dumps({"batches": [{"scopeSpans": [{"spans": [1] * count}]}]}).encode(),
        lambda count: b"[" * (limits.REQUEST_BRACKETS + 1),
    ],
)
@pytest.mark.slow
def test_an_upload_of_too_many_pieces_is_refused(flood):
    with pytest.raises(TooLarge):
        decode_upload(flood(limits.REQUEST_RECORDS + 1))
