import json
import re

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from pydantic import TypeAdapter

from engine.evaluations.outcomes import Halt, Unmeasured
from engine.evaluations.reasons import reason_for
from engine.evaluations.subjects import Subject, SubjectKind
from engine.evaluators.deterministic import DeterministicConfig
from engine.evaluators.judge import JudgeConfig
from engine.evaluators.trajectory import TrajectoryConfig
from engine.judge.evidence import gather_evidence
from engine.traces import limits
from engine.traces.records import Signal
from engine.traces.sessions import roll_up
from engine.traces.wire import protobuf
from engine.traces.wire.files import decode_file, encode_file
from tests.support.captures import READER
from tests.support.client import GROUNDED
from tests.support.judges import denying
from tests.support.spans import agent, chat, span, support_run, tool, trace
from tests.support.wire import jaeger_json, otlp_json

LARGE = "x" * 20_000
FORMS = {
    "protobuf": lambda sent: sent.body(),
    "json": lambda sent: json.dumps(otlp_json(sent)).encode(),
    "jaeger": lambda sent: json.dumps(jaeger_json(sent)).encode(),
}


@pytest.fixture(autouse=True)
def small_limit(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 16_384)


def imported(data):
    """The records that the server holds once `jurat traces import` has read the file and sent it on."""
    batch = decode_file(data)
    return decode_file(encode_file(batch.records + batch.lost)).records


def run_without_a_parent():
    sent = trace(agent(tool("lookup"), span("stage", chat(answer="Hi.")), session__id="s"))
    return READER.read(sent.run_id, sent.records([each for each in sent.spans if each.name != "stage"]))


def run_that_only_a_tool_server_exported():
    sent = trace(agent(tool("lookup", session__id="s")))
    sent.spans[1].kind = sent.spans[1].SPAN_KIND_SERVER
    return READER.read(sent.run_id, sent.records(sent.spans[1:]))


def run_of_an_agent_that_died():
    sent = trace(agent(tool("lookup", session__id="s"), chat(answer="Hi.")))
    return READER.read(sent.run_id, sent.records(sent.spans[1:]))


@pytest.mark.parametrize(
    ("form", "large"),
    [
        *((form, {"question": LARGE}) for form in FORMS),
        ("protobuf", {"error": LARGE}),
        ("json", {"events": [("exception", {"exception.message": LARGE})]}),
        ("protobuf", {f"part{number}": LARGE[:5000] for number in range(4)}),
    ],
)
def test_an_oversized_span_keeps_its_facts_and_is_healed_by_a_whole_copy(form, large):
    sent = trace(agent(chat(**{"error": "Refused"} | large)))
    whole = trace(agent(chat(error="Refused")), run_id=sent.run_id)
    records = imported(FORMS[form](sent))
    for kept in (records, READER.without_content(records)):
        run = READER.read(sent.run_id, kept)
        assert (run.steps, run.error_steps, run.trimmed_spans) == (whole.run().steps, 1, 1)
    for both in (records + whole.records(), whole.records() + records):
        assert READER.read(sent.run_id, both) == whole.run()


def damaged(form, sent):
    if form == "protobuf":
        return sent.body().replace(b"\x4a\x1f\x0a\x15gen_ai.operation", b"\x4a\x1f\x0f\x15gen_ai.operation")
    if form == "json":
        document = otlp_json(sent)
        document["resourceSpans"][0]["scopeSpans"][-1]["spans"][-1]["endTimeUnixNano"] = "soon"
    else:
        document = jaeger_json(sent)
        del document["data"][0]["spans"][-1]["startTime"]
    return json.dumps(document).encode()


@pytest.mark.parametrize("form", FORMS)
def test_a_malformed_span_is_lost_until_it_is_sent_again(form):
    sent = trace(agent(chat(error="Refused")))
    records = imported(damaged(form, sent))
    for kept in (records, READER.without_content(records)):
        run = READER.read(sent.run_id, kept)
        assert (run.lost_spans, run.status, run.cost_nanos) == (1, None, None)
    assert READER.read(sent.run_id, records + sent.records()) == sent.run()


@pytest.mark.parametrize(("event", "trimmed"), [("gen_ai.choice", 1), ("checkout", 0)])
def test_a_refused_log_record_marks_its_span_only_if_it_would_have_been_kept(event, trimmed):
    sent, request = support_run(), ExportLogsServiceRequest()
    ids = {"trace_id": sent.spans[1].trace_id, "span_id": sent.spans[1].span_id}
    logs = request.resource_logs.add().scope_logs.add().log_records
    logs.add(**ids, event_name=event, body={"string_value": LARGE})
    lost = protobuf.decode(request.SerializeToString(), Signal.LOGS).lost
    run = READER.read(sent.run_id, sent.records() + lost)
    assert (run.trimmed_spans, run.lost_spans) == (trimmed, 0)


@pytest.mark.parametrize(
    "config",
    [
        {"assertions": [{"field": "run.error_steps", "op": "lte", "number": 0}]},
        {"assertions": [{"field": "run.status", "op": "not_equals", "value": "AGENT_RUN_STATUS_FAILED"}]},
        {"assertions": [{"field": "steps.tool_names", "op": "not_contains", "value": "refund"}]},
        {"assertions": [{"field": "steps.outcomes", "op": "not_contains", "value": "OUTCOME_ERROR"}]},
        {"measurement": "run.cost_nanos"},
        {"measurement": "session.cost_nanos"},
        {"measurement": "session.duration_ms"},
        {"step_key": "tool_name", "match": "exact", "reference": ["lookup"]},
    ],
)
@pytest.mark.parametrize(
    "make_run", [run_without_a_parent, run_of_an_agent_that_died, run_that_only_a_tool_server_exported]
)
def test_what_depends_on_a_parent_that_never_came_is_unmeasured(config, make_run):
    run = make_run()
    subject = Subject(SubjectKind.RUN, run)
    if "session." in str(config):
        subject = Subject(SubjectKind.SESSION, session=roll_up("s", [run, support_run().run()]))
    outcome = (TrajectoryConfig if "match" in config else DeterministicConfig)(**config).score(subject)
    assert isinstance(outcome, Unmeasured) and outcome.missing[-1] == "lost_spans"
    assert "spans were lost" in reason_for(outcome)


def test_a_server_spans_parent_belongs_to_its_caller_and_is_not_lost():
    sent = trace(agent(span("request", span("GET /orders", tool("lookup")))))
    sent.spans[2].kind = sent.spans[2].SPAN_KIND_SERVER
    records = sent.records([sent.spans[0], *sent.spans[2:]])
    assert [READER.read("run", kept).lost_spans for kept in (records, READER.without_content(records))] == [
        0,
        0,
    ]


@pytest.mark.parametrize(
    ("op", "number", "score"), [("lte", 0, 0), ("lte", 1, None), ("gte", 1, 1), ("gte", 2, None)]
)
def test_without_a_root_a_count_decides_only_what_more_steps_could_not_change(op, number, score):
    config = DeterministicConfig(assertions=[{"field": "run.tool_calls", "op": op, "number": number}])
    outcome = config.score(Subject(SubjectKind.RUN, run_of_an_agent_that_died()))
    assert getattr(outcome, "score", None) == score


def test_a_whole_agent_under_a_span_that_is_not_exported_is_measured():
    sent = trace(span("POST /chat", agent(tool("lookup"), chat(answer="Hi."))))
    run = READER.read(sent.run_id, sent.records(sent.spans[1:]))
    config = DeterministicConfig(assertions=[{"field": "run.error_steps", "op": "lte", "number": 0}])
    assert not run.has_root and config.score(Subject(SubjectKind.RUN, run)).score == 1


@pytest.mark.parametrize(
    "make_run", [run_without_a_parent, run_of_an_agent_that_died, run_that_only_a_tool_server_exported]
)
def test_what_was_seen_is_still_measured_but_no_judge_is_asked(make_run):
    subject = Subject(SubjectKind.RUN, make_run())
    seen = DeterministicConfig(
        assertions=[{"field": "steps.tool_names", "op": "contains", "value": "lookup"}]
    )
    assert seen.score(subject).score == 1
    with pytest.raises(Halt) as halt:
        gather_evidence(subject, JudgeConfig(**GROUNDED), denying(), narrowed=False)
    assert halt.value.outcome == Unmeasured(("lost_spans",))


def test_a_complete_subjects_digest_takes_no_account_of_losses():
    run = support_run().run()
    subject = Subject(SubjectKind.SESSION, run, session=roll_up("s", [run]))
    assert not re.search(b"_spans|lost_", TypeAdapter(Subject).dump_json(subject))
