import random
from collections import defaultdict

import pytest

from engine.policy import ContentKind
from engine.traces.content import Role
from engine.traces.records import Signal
from engine.traces.runs import Operation
from engine.traces.users import without_user
from tests.support.captures import READER, capture, captures
from tests.truth_table import differences, main

ALL = captures()
HAND_OFFS = [case for case in ALL if case.truth["scenario"] == "handoff"]
each_capture = pytest.mark.parametrize("case", ALL, ids=str)


@each_capture
def test_a_capture_matches_its_truth(case):
    for truth in case.truth["runs"]:
        assert differences(truth, *case.read(truth["run_id"])) == []


def test_the_truth_table_notices_a_wrong_fact(tmp_path, capsys):
    case = capture("pydantic-ai/ok")
    for path in case.folder.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    assert main([tmp_path]) == 0
    (tmp_path / "truth.json").write_text((tmp_path / "truth.json").read_text().replace(": 1597", ": 3194"))
    assert main([tmp_path]) == 1
    assert "input_tokens is 1597, not 3194" in capsys.readouterr().out


@pytest.mark.parametrize("scenario", ["ok", "cached", "no-content", "tool-error", "model-error", "long"])
def test_one_agent_has_the_same_steps_under_every_library(scenario):
    shapes = defaultdict(list)
    for case in (case for case in ALL if case.truth["scenario"] == scenario):
        run, _ = case.read()
        # smolagents answers through a tool, as its truth files state.
        steps = [step for step in run.steps if step.tool_name != "final_answer"]
        shape = tuple((step.canonical_operation, step.tool_name, step.outcome) for step in steps)
        shapes[shape, run.error_steps, run.status].append(case.name)
    [names] = shapes.values()
    assert len(names) > 1


@each_capture
def test_tool_content_is_in_no_passage_that_is_classed_as_transcript_alone(case):
    for truth in case.truth["runs"]:
        _, content = case.read(truth["run_id"])
        tools = [tool for tool in truth["tools"] or () if tool["name"] != "final_answer"]
        secrets = [text for tool in tools for text in (tool["result"], tool["error"]) if text]
        open_text = [p.text for p in content.transcript if ContentKind.TOOL_ARGUMENTS not in p.kinds]
        assert [text for text in open_text if any(s in text for s in (*secrets, "return policy"))] == []


@pytest.mark.parametrize("case", HAND_OFFS, ids=str)
def test_each_agent_of_a_hand_off_adds_only_what_is_new(case):
    run, content = case.read()
    said = [(passage.role, passage.text, passage.tool_name) for passage in content.transcript]
    assert len(set(said)) == len(said)
    assert sum(call.span_id is not None for call in content.calls) == run.tool_calls
    assert len({call.arguments for call in content.calls}) == len(content.calls)


@pytest.mark.parametrize("case", [case for case in ALL if case not in HAND_OFFS], ids=str)
def test_the_history_that_each_call_repeats_is_shown_once(case):
    for truth in case.truth["runs"]:
        run, content = case.read(truth["run_id"])
        roles = [passage.role for passage in content.transcript if not passage.earlier_turn]
        assert roles.count(Role.SYSTEM) <= 1
        assert roles.count(Role.USER) == bool(truth["question"])
        assert roles.count(Role.TOOL_CALL) == (run.tool_calls if truth["content_recorded"] else 0)


@each_capture
def test_any_order_or_repetition_of_spans_yields_the_same_run(case):
    shuffler = random.Random(case.name)
    for run_id, records in case.records.items():
        for _ in range(3):
            mixed = records + shuffler.choices(records, k=5)
            shuffler.shuffle(mixed)
            assert (READER.read(run_id, mixed), READER.read_content(mixed)) == case.read(run_id)


@each_capture
def test_erasing_content_keeps_every_fact_but_the_user(case):
    for run_id, records in case.records.items():
        erased = READER.without_content(records)
        assert READER.read(run_id, erased) == without_user(READER.read(run_id, records))
        assert READER.without_content(erased) == erased
        assert all(record.signal is Signal.TRACES for record in erased)
        kept = b"".join(record.payload for record in erased)
        assert not any(text in kept for text in (b"A-1042", b"30 days", b"unavailable", b"rejected"))


def test_a_provider_sdks_separate_traces_are_marked():
    case = capture("double-langgraph-anthropic-sdk/ok")
    others = [case.read(run_id)[0] for run_id in case.truth["other_trace_ids"]]
    assert [(run.provider_span_only, run.steps[0].canonical_operation) for run in others] == [
        (True, Operation.CHAT)
    ] * 3
    assert not case.read()[0].provider_span_only
