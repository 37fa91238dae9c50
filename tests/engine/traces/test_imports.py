import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.traces import limits
from engine.traces.imports.rows import with_snake_case
from engine.traces.records import TooLarge, UnreadableTraces, summarise
from engine.traces.runs import RunStatus, StepOutcome
from engine.traces.spans import read_spans
from engine.traces.wire.files import decode_upload
from tests.support.captures import READER
from tests.support.exports import (
    ANSWERED,
    ASKED,
    CALL,
    LANGFUSE,
    MESSAGES,
    OBSERVATIONS,
    RUN_ID,
    RUNS,
    SCORE,
    TRACE,
    TRACE_ID,
    lines,
)

TRANSCRIPT = ["Where is order 7?", '{"order": 7}', "shipped", "It has shipped."]


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


def as_text(observation):
    return observation | {side: json.dumps(observation[side]) for side in ("input", "output")}


def read(*rows):
    converted = decode_upload(lines(rows))
    assert converted.batch.rejections == []
    records = converted.batch.records + converted.batch.lost
    [run_id] = {record.run_id for record in records}
    return READER.read(run_id, records), [passage.text for passage in READER.read_content(records).transcript]


def scores(*rows):
    return [(score.name, score.value, bool(score.span_id)) for score in decode_upload(lines(rows)).scores()]


BARE = [each | {"input": None, "output": None} for each in OBSERVATIONS]
EXPORTS = {
    "langfuse api": [LANGFUSE],
    "langfuse ui": [
        {"trace": TRACE | {"observations": BARE}, "observations": list(map(as_text, OBSERVATIONS))}
    ],
    "langfuse blob": [with_snake_case(without(TRACE, "id", "name") | as_text(each)) for each in OBSERVATIONS],
    "langfuse with no role": [
        TRACE,
        *OBSERVATIONS[:3],
        OBSERVATIONS[3] | {"output": without(ANSWERED, "role")},
    ],
    "langfuse pages": [{"data": OBSERVATIONS}, {"data": [TRACE]}],
    "langfuse with no root observation": [
        TRACE,
        *(each | {"parentObservationId": None} for each in OBSERVATIONS[1:]),
        OBSERVATIONS[0] | {"type": "EVENT", "endTime": None},
    ],
    "langfuse with a made-up parent": [
        TRACE,
        OBSERVATIONS[0] | {"parentObservationId": "f" * 16},
        *OBSERVATIONS[1:],
    ],
    "langsmith flat": RUNS[::-1],
    "langsmith nested": [
        RUNS[0] | {"child_runs": [without(r, "trace_id", "parent_run_id") for r in RUNS[1:]]}
    ],
    "langsmith cli": [
        without(run, "id", "extra", "prompt_tokens", "completion_tokens", "total_cost")
        | {"run_id": run["id"], "custom_metadata": run.get("extra", {}).get("metadata")}
        | {"token_usage": without(run, "inputs", "outputs"), "costs": {"total_cost": run.get("total_cost")}}
        for run in RUNS
    ],
}


@pytest.mark.parametrize("form", EXPORTS)
def test_every_export_gives_the_same_run(form):
    run, transcript = read(*EXPORTS[form])
    assert (run.run_id, run.status, run.session_key) == (RUN_ID, RunStatus.COMPLETED, "chat-1")
    assert (run.model_calls, run.tool_calls, run.input_tokens, run.cost_nanos) == (2, 1, 200, 2_000_000)
    assert (run.duration_ms, transcript) == (4000, TRANSCRIPT)
    spans = read_spans(decode_upload(lines(EXPORTS[form])).batch.records)
    [root] = [span for span in spans if span.parent_id is None]
    assert (root.attributes["user.id"], root.resource["service.version"]) == ("ada", "1.2")


BLOCKS = [
    {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c1", "name": "lookup", "input": {"order": 7}}],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]},
]
ITEMS = [
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "c1", **CALL["function"]},
    {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
]
FUNCTIONS = [
    {"role": "assistant", "function_call": CALL["function"]},
    {"role": "function", "name": "lookup", "content": "shipped"},
]
CONVERSATIONS = {
    "openai": [{"messages": MESSAGES}],
    "anthropic": [{"conversation": [ASKED, *BLOCKS, ANSWERED]}],
    "responses": [{"input": [ASKED, *ITEMS, ANSWERED]}],
    "functions": [{"traj": [ASKED, *FUNCTIONS, ANSWERED]}],
    "a bare list": [MESSAGES],
    "a message on each line": MESSAGES,
}


@pytest.mark.parametrize("form", CONVERSATIONS)
def test_every_form_of_a_conversation_gives_the_same_run(form):
    run, transcript = read(*CONVERSATIONS[form])
    assert ([step.tool_name for step in run.steps], run.model_calls) == ([None, None, "lookup", None], 2)
    assert (run.duration_ms, run.input_tokens, run.cost_nanos, transcript) == (None, None, None, TRANSCRIPT)


def test_repeated_and_unanswered_messages_are_kept():
    said = [ASKED, ANSWERED, ASKED, ANSWERED, {"role": "user", "content": "Thanks."}]
    assert read({"system": "Be brief.", "messages": said})[1] == ["Be brief.", *(m["content"] for m in said)]


def test_a_logged_request_is_one_call_with_its_cached_tokens():
    usage = {"input_tokens": 50, "cache_read_input_tokens": 20, "output_tokens": 5}
    run, _ = read({"request": {"messages": MESSAGES[:3]}, "response": ANSWERED | {"usage": usage}})
    assert (run.model_calls, run.input_tokens, run.output_tokens) == (1, 70, 5)


def test_failures_survive():
    failed = {"role": "user", "content": [BLOCKS[1]["content"][0] | {"is_error": True}]}
    assert read([ASKED, BLOCKS[0], failed, ANSWERED])[0].error_steps == 1
    assert read(OBSERVATIONS[0] | {"level": "ERROR"}, *OBSERVATIONS[1:])[0].status is RunStatus.FAILED
    assert read(RUNS[0] | {"error": "boom"}, *RUNS[1:])[0].status is RunStatus.FAILED


REFUND = {"role": "assistant", "tool_calls": [{"id": "a", "function": "refund", "args": {}}]}
RUN_BY_PROVIDER = [
    {"type": "mcp_tool_use", "id": "a", "name": "refund", "input": {}},
    {"type": "mcp_tool_result", "tool_use_id": "a", "is_error": True, "content": "No."},
]


@pytest.mark.parametrize(
    ("rest", "more", "outcome"),
    [
        ([REFUND], {}, StepOutcome.UNKNOWN),
        ([REFUND, {"role": "tool", "tool_call_id": "a", "error": "No."}], {}, StepOutcome.ERROR),
        ([REFUND, {"role": "tool", "content": "ok"}], {"output": "Done."}, StepOutcome.SUCCESS),
        ([REFUND, {"role": "tool", "content": "ok"}], {"response": ANSWERED}, StepOutcome.SUCCESS),
        ([{"role": "assistant", "content": RUN_BY_PROVIDER}], {}, StepOutcome.ERROR),
        ([{"type": "mcp_call", "id": "a", "name": "refund", "output": "ok"}], {}, StepOutcome.SUCCESS),
    ],
)
def test_every_tool_call_of_a_conversation_is_a_step(rest, more, outcome):
    run, _ = read({"messages": [{"role": "user", "content": "Refund me."}, *rest], **more})
    assert [(step.tool_name, step.outcome) for step in run.steps if step.tool_name] == [("refund", outcome)]


def test_a_conversation_keeps_its_failure_its_hidden_tokens_and_its_question():
    said = [
        {"role": role, "content": text}
        for role, text in (("user", "Hi"), ("assistant", "Yes?"), ("user", "Bye"))
    ]
    row = {
        "messages": said,
        "error": "Timeout",
        "usage": {"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 514},
    }
    assert (read(row)[0].status, read(row)[0].output_tokens) == (RunStatus.FAILED, 505)
    assert READER.read_content(decode_upload(lines([row])).batch.records).question.text == "Hi"


def test_a_plain_span_that_the_model_asked_for_is_a_tool_call():
    plain = [each | {"type": "SPAN"} if each["type"] == "TOOL" else each for each in OBSERVATIONS]
    assert plain != OBSERVATIONS and read(TRACE, *plain)[0].tool_calls == 1


def test_a_root_with_more_tokens_than_its_children_is_refused():
    converted = decode_upload(lines([RUNS[0] | {"prompt_tokens": 9000}, *RUNS[1:]]))
    assert converted.batch.records == [] and "child runs" in summarise(converted.batch.rejections)


def test_a_run_that_lacks_a_listed_span_is_not_whole():
    assert (
        read(TRACE | {"observations": [each["id"] for each in OBSERVATIONS]}, *OBSERVATIONS[:3])[0].lost_spans
        == 1
    )
    assert read(RUNS[0] | {"child_run_ids": [run["id"] for run in RUNS[1:]]}, *RUNS[1:3])[0].lost_spans == 1


def test_langfuses_scores_keep_their_types_and_order():
    later = SCORE | {"id": "s0", "value": 0, "timestamp": "2026-01-06 10:00:00.000000"}
    tone = {
        "id": "s2",
        "name": "tone",
        "dataType": "CATEGORICAL",
        "stringValue": "warm",
        "observationId": "2",
    }
    found = scores(later, LANGFUSE | {"thumbs": ["False"], "stars": [4]}, SCORE | tone)
    assert found == [
        ("stars", 4, False),
        ("thumbs", True, False),
        ("tone", "warm", True),
        ("thumbs", False, False),
    ]
    assert found[1][1] is True


def test_langsmiths_feedback_replaces_its_summary():
    stats = {"stars": {"n": 2, "avg": 3}, "topic": {"n": 0, "avg": None, "values": {"orders": 1}}}
    feedback = [{"run_id": run_id, "key": "stars", "score": 0} for run_id in (TRACE_ID, RUNS[1]["id"])]
    runs = [RUNS[0] | {"feedback_stats": stats}, *RUNS[1:]]
    assert scores(*runs) == [("stars", 3, False), ("topic", "orders", False)]
    assert scores(*runs, *feedback) == [("topic", "orders", False), ("stars", 0, False), ("stars", 0, True)]


def test_only_fields_named_like_scores_are_scores():
    record = {"messages": MESSAGES, "task_id": 3, "trial": 1, "reward": 0.0, "scores": {"tone": "2"}}
    assert scores(record) == [("reward", 0, False), ("tone", 2, False)]


def test_an_unknown_role_or_run_type_gives_a_warning():
    rows = [{"messages": [*MESSAGES, {"role": "robot", "content": "Hi"}]}, RUNS[1] | {"run_type": "robot"}]
    run_type, role = decode_upload(lines(rows)).warnings()
    assert "unknown `run_type`" in run_type and "unknown role" in role


def test_a_score_of_text_is_left_out_with_a_warning():
    converted = decode_upload(lines([SCORE | {"dataType": "TEXT", "stringValue": "Too long."}]))
    assert (converted.scores(), "only text" in converted.warnings()[0]) == ([], True)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (TRACE, "without its observations"),
        (RUNS[0], "without its child runs"),
        (OBSERVATIONS[1] | {"startTime": "Monday"}, "a time must be like"),
        (SCORE | {"name": "a=b"}, "a score's name"),
        ({"messages": [ASKED]}, "no message from the assistant"),
        ({"messages": [ASKED, "Hello"]}, "message 2 has no `role`"),
        ({"prompt": "Hello"}, "is not from Langfuse"),
    ],
)
def test_a_row_that_cannot_be_used_is_named_and_the_others_are_kept(row, reason):
    batch = decode_upload(lines([{"messages": MESSAGES}, row])).batch
    assert len(batch.records) == 4
    assert summarise(batch.rejections).startswith("line 2: ") and reason in summarise(batch.rejections)


@pytest.mark.parametrize(
    ("data", "name"), [(b'"id","traceId"\r\n"1","2"\r\n', "CSV"), (b"PAR1\x15", "Parquet")]
)
def test_a_table_is_refused_with_the_remedy(data, name):
    with pytest.raises(UnreadableTraces, match=f"{name}.*Export it again as JSON"):
        decode_upload(data)


def test_an_upload_that_converts_to_too_many_spans_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_RECORDS", 3)
    with pytest.raises(TooLarge):
        decode_upload(lines([{"messages": MESSAGES}]))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.data())
def test_a_field_of_any_type_spoils_no_other_run(data):
    rows = json.loads(json.dumps(data.draw(st.sampled_from([*EXPORTS.values(), *CONVERSATIONS.values()]))))
    holder, key = rows, data.draw(st.integers(0, len(rows) - 1))
    while isinstance(holder[key], list | dict) and holder[key] and data.draw(st.integers(0, 5)):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
    holder[key] = data.draw(st.sampled_from([None, "", "x", -1, 1e400, 10**30, True, [], [[1]], {"a": {}}]))
    whole = lines([{"messages": [ASKED, ANSWERED]}])
    kept = decode_upload(whole + b"\n" + lines(rows)).batch.records
    assert set(decode_upload(whole).batch.records) <= set(kept)
