import json
from dataclasses import replace

import pytest

from engine.evaluations.subjects import SubjectKind
from engine.evaluators.judge import Selector
from engine.judge.builtin_tools import run_built_in
from engine.judge.conversation import MAX_TOOL_OUTPUT_CHARS
from engine.judge.tools import ToolError
from engine.policy import ContentKind
from tests.support.judges import subject_of
from tests.support.spans import ANSWER, agent, support_run, tool, trace

RUN = subject_of(support_run(result="the warehouse says shipped"))
TOOL_STEP, LAST_STEP = "0000000000000003", "0000000000000004"


def call(
    name, subject=RUN, evidence=("step_sequence", "model_transcript"), permitted=ContentKind, **arguments
):
    return run_built_in(name, arguments, subject, list(map(Selector, evidence)), frozenset(permitted))


def every_page(name, subject, section, **more):
    entries, offset = [], 0
    while offset is not None:
        body = call(name, subject, offset=offset, **more).body
        assert len(body) <= MAX_TOOL_OUTPUT_CHARS
        entries += json.loads(body).get(section, [])
        offset = json.loads(body)["page"][0]["next_offset"]
    return entries


@pytest.mark.parametrize("name", ["lookup", "<>" * 40])
def test_pages_of_steps_list_each_step_once(name):
    subject = subject_of(trace(agent(*[tool(name)] * 230)))
    listed = every_page("list_steps", subject, "step_sequence")
    assert [entry["span_id"] for entry in listed] == [step.span_id for step in subject.steps]


@pytest.mark.parametrize("pattern", ["line {} ", '<td a="{}"></td>\n'])
def test_pages_of_a_step_add_up_to_all_its_text(pattern):
    result = "".join(pattern.format(number) for number in range(4000)) + "end"
    entries = every_page(
        "read_step", subject_of(support_run(result=result)), "model_transcript", span_id=TOOL_STEP
    )
    assert "".join(entry["text"] for entry in entries if entry["role"] == "tool_result") == result


def test_search_finds_every_match_in_a_long_text_and_says_where_to_read():
    subject = subject_of(support_run(result="".join(f"{'.' * 999}Needle(s) {n:02}" for n in range(45))))
    matches = every_page("search_run", subject, "model_transcript", query="needle(S)")
    assert [match["text"][160:162] for match in matches] == [f"{n:02}" for n in range(45)]
    page = json.loads(call("read_step", subject, span_id=TOOL_STEP, offset=matches[30]["offset"]).body)
    assert page["model_transcript"][0]["text"].startswith(matches[30]["text"])


def test_search_finds_tool_names():
    [step] = json.loads(call("search_run", query="LOOKUP_").body)["step_sequence"]
    assert step["span_id"] == TOOL_STEP


def test_what_a_tool_shows_can_be_cited_and_is_put_to_the_policy():
    result = call("read_step", span_id=LAST_STEP)
    assert ANSWER in result.body
    assert (result.kinds, [ref.span_id for ref in result.shown]) == (("model_transcript",), [LAST_STEP])


@pytest.mark.parametrize(
    "limits",
    [
        {"evidence": ["run_summary"]},
        {"evidence": ["step_sequence"]},
        {"permitted": [ContentKind.MODEL_TRANSCRIPT]},
        {"permitted": []},
    ],
)
def test_what_the_rubric_policy_or_key_keeps_out_can_be_neither_read_nor_found(limits):
    assert "warehouse" in call("read_step", span_id=TOOL_STEP).body
    read = call("read_step", span_id=TOOL_STEP, **limits)
    assert "warehouse" not in read.body and read.kinds == ()
    assert json.loads(call("search_run", query="warehouse", **limits).body)["page"][0]["total"] == 0


def test_a_rubric_of_tool_calls_reads_no_message_and_no_outcome():
    assert ANSWER not in call("read_step", evidence=["tool_calls"], span_id=LAST_STEP).body
    listed = json.loads(call("list_steps", evidence=["tool_calls"]).body)["steps"]
    assert listed == [{"span_id": TOOL_STEP, "roles": ["tool_call", "tool_result"]}]


def test_a_step_as_the_subject_lists_no_sibling():
    subject = replace(RUN, kind=SubjectKind.STEP, step=RUN.run.steps[2])
    assert [entry["span_id"] for entry in every_page("list_steps", subject, "step_sequence")] == [TOOL_STEP]


def test_an_unknown_step_is_said_to_be_so():
    assert "no step with this span id" in call("read_step", span_id="f" * 16).body


@pytest.mark.parametrize(("field", "value"), [("run_id", "a" * 32), ("offset", -1)])
def test_bad_arguments_are_told_to_the_judge(field, value):
    result = call("list_steps", **{field: value})
    assert result.error is ToolError.BAD_ARGUMENTS and field in result.body
