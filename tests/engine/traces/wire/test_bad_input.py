"""Whatever arrives, the readers raise only their own error, and what they keep can be read and stored."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from engine.traces.conventions.catalog import NAMES
from engine.traces.records import Signal, TooLarge, UnreadableTraces
from engine.traces.runs import Run
from engine.traces.spans import read_spans
from engine.traces.users import without_user
from engine.traces.wire import protobuf
from engine.traces.wire.bodies import decode_body
from engine.traces.wire.files import decode_file
from tests.support.captures import READER
from tests.support.spans import agent, chat, span, tool, trace
from tests.support.wire import jaeger_json, otlp_json

seeded = settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
SENT = trace(
    agent(chat(question="Why?", events=[("exception", {"n": 1})]), tool("a", error="x")), run_id="ab" * 16
)
KEYS = (
    "role parts content type text tool tool_call tool_result user assistant messages id name function "
    "arguments tool_calls result kwargs args output message document source passed total input data "
    "key value stringValue intValue arrayValue values kvlistValue bytesValue doubleValue"
)
WORDS = st.sampled_from(KEYS.split())
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | WORDS
    | st.text(max_size=6)
    | st.sampled_from(["\0", "\ud800", 2**63, 2**64 - 1, 10**400, "1e999", "-1"])
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=10,
)
ATTRIBUTES = st.sampled_from(
    [
        *(name for names in vars(NAMES).values() for name in names[:3]),
        *("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions", "events"),
        *("ai.prompt", "ai.response.toolCalls", "metadata", "gcp.vertex.agent.llm_request"),
        *("llm.input_messages.0.message.content", "gen_ai.prompt.0.content", "langfuse.observation.type"),
        *("langfuse.observation.usage_details", "langfuse.observation.cost_details"),
    ]
)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@st.composite
def damaged(draw, document):
    document = copy.deepcopy(document)
    for holder, key in draw(st.lists(st.sampled_from(list(places(document))), min_size=1, max_size=3)):
        holder[key] = draw(VALUES)
    return json.dumps(document).encode()


def check(records):
    run = READER.read("run", records)
    adapter = TypeAdapter(Run)
    assert adapter.validate_json(adapter.dump_json(run)) == run
    assert READER.read("run", READER.without_content(records)) == without_user(run)
    assert all(b"\0" not in passage.text.encode() for passage in READER.read_content(records).transcript)


@seeded
@given(damaged(otlp_json(SENT)))
@pytest.mark.slow
def test_damaged_otlp_json(body):
    with suppress(UnreadableTraces):
        check(decode_body(body, Signal.TRACES, is_json=True).records)


@seeded
@given(damaged(jaeger_json(SENT)))
@pytest.mark.slow
def test_damaged_jaeger_json(data):
    with suppress(UnreadableTraces):
        check(decode_file(data).records)


@seeded
@given(st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), min_size=1, max_size=3))
@pytest.mark.slow
def test_damaged_protobuf(changes):
    data = bytearray(SENT.body())
    for position, byte in changes:
        data[position % len(data)] = byte
    with suppress(UnreadableTraces):
        check(decode_file(bytes(data)).records)
    with suppress(UnreadableTraces):
        counted = protobuf.decode(bytes(data), Signal.TRACES, max_records=5)
        assert counted == protobuf.decode(bytes(data), Signal.TRACES)


def test_counting_before_parsing_admits_the_wordiest_request_at_the_limit():
    request = SENT.request(SENT.spans[:1])
    request.resource_spans[0].schema_url = request.resource_spans[0].scope_spans[0].schema_url = "1.30.0"
    body = request.SerializeToString() * 50
    assert len(protobuf.decode(body, Signal.TRACES, max_records=50).records) == 50
    with pytest.raises(TooLarge):
        protobuf.decode(body, Signal.TRACES, max_records=49)


@seeded
@given(
    st.text(),
    st.dictionaries(
        st.text(min_size=1).map("app.{}".format),
        st.text() | st.booleans() | st.integers(-(2**63) + 1, 2**63 - 1) | st.floats(allow_nan=False),
        max_size=4,
    ),
)
def test_a_span_reads_alike_from_every_format(name, attributes):
    sketch = span(name)
    sketch.attributes |= attributes
    sent = trace(sketch)
    files = [sent.body(), *(json.dumps(form(sent)).encode() for form in (otlp_json, jaeger_json))]
    for data in files:
        [read] = read_spans(decode_file(data).records)
        assert (read.name, read.start_ns) == (name, sent.spans[0].start_time_unix_nano)
        assert {key: read.attributes[key] for key in attributes} == attributes


@seeded
@given(
    st.sampled_from(["invoke_agent", "chat", "execute_tool", "retrieval", "guardrail", None]),
    st.dictionaries(ATTRIBUTES, VALUES.map(json.dumps) | st.floats() | st.booleans(), max_size=8),
)
def test_attributes_of_any_type_or_shape(operation, attributes):
    odd = span("odd", gen_ai__operation__name=operation)
    odd.attributes |= attributes
    check(trace(agent(odd, chat())).records())
