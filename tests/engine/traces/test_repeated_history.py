"""A long session reads the same with its repeated history cut, and each turn then parses only a little."""

import json

import pytest

from engine.evaluations.subjects import SessionTurn, Subject, SubjectKind
from engine.evaluators.judge import Selector
from engine.judge.selectors import select
from engine.traces.quotes import MARK
from engine.traces.reader import RunReader
from engine.traces.repeated_history import RepeatedHistory
from tests.support.spans import agent, chat, tool, trace

TURNS = 45
SECRET = "The card on file for order A-1 ends in 4242."
PADDING = " Please look into it." * 10


def flattened(value, name):
    if not isinstance(value, dict | list):
        return {name: value}
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for part, each in inner for key, leaf in flattened(each, f"{name}.{part}").items()}


def openinference(said):
    wrapped = [
        {"message": each | {"tool_calls": [{"tool_call": call} for call in each.get("tool_calls", ())]}}
        for each in said
    ]
    return {"openinference.span.kind": "LLM", **flattened(wrapped, "llm.input_messages")}


def openllmetry(said):
    found = flattened(said, "gen_ai.prompt")
    return {name.replace(".function.", "."): value for name, value in found.items()}


def events(said):
    named = [(f"gen_ai.{each['role']}.message", {"gen_ai.event.content": json.dumps(each)}) for each in said]
    return {"events": named}


SHAPES = {
    "events": events,
    "events without instructions": lambda said: events(said[1:]),
    "list without instructions": lambda said: SHAPES["list"](said[1:]),
    "openinference": openinference,
    "openllmetry": openllmetry,
    "both": lambda said: SHAPES["request"](said) | openinference(said),
    "list": lambda said: {"gen_ai.input.messages": json.dumps(said)},
    "request": lambda said: {
        "openinference.span.kind": "LLM",
        "input.value": json.dumps({"model": "m", "messages": said}, indent=1),
    },
}


def session(shape, system=lambda turn: "Be brief.", second_prompt=lambda said: said, resumed=(), then=None):
    """Each turn asks, calls a tool and answers. The last pastes the first turn's result into its question."""
    said = []
    for turn in range(TURNS):
        question = f"Is this right? {SECRET}" if turn == TURNS - 1 else f"Question {turn % 7}.{PADDING}"
        said += [] if turn in resumed else [{"role": "user", "content": question}]
        head = [{"role": "system", "content": system(turn)}]
        asking = chat(**SHAPES[shape](head + said))
        result, answer = SECRET if turn == 0 else f"Order {turn} has shipped.", f"Answer {turn % 5}."
        call = {"id": f"c{turn}", "function": {"name": "lookup", "arguments": json.dumps({"n": turn})}}
        said += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{turn}", "content": result},
        ]
        answering = chat(answer=answer, **SHAPES[then or shape](head + second_prompt(said)))
        yield trace(agent(asking, tool("lookup", arguments={"n": turn}, result=result), answering)).records()
        said.append({"role": "assistant", "content": answer})


def evidence(contents):
    turns = tuple(SessionTurn(str(number), content) for number, content in enumerate(contents))
    return select(Subject(SubjectKind.SESSION, turns=turns), [Selector.SESSION_TRANSCRIPT])


@pytest.mark.parametrize("shape", ["list", "openinference", "events"])
@pytest.mark.parametrize(
    ("changes", "is_cut"),
    [
        ({}, True),
        ({"system": lambda turn: f"It is {turn} o'clock."}, True),
        ({"resumed": range(30, 40)}, True),
        ({"second_prompt": lambda said: said[-3:]}, True),
        ({"second_prompt": lambda said: said[-40:]}, False),
    ],
    ids=["plain", "new instructions", "resumed", "short window", "long window"],
)
def test_a_judge_sees_the_same_session_as_if_every_prompt_were_parsed(shape, changes, is_cut):
    assert is_cut_with_no_change(list(session(shape, **changes))) is is_cut


@pytest.mark.parametrize("shape", ["request", "openllmetry", "both"])
def test_so_it_does_in_other_shapes(shape):
    assert is_cut_with_no_change(list(session(shape)))


def test_the_first_question_does_not_join_one_that_later_runs_go_on_answering():
    assert is_cut_with_no_change(list(session("list without instructions", resumed=range(30, 40))))


def test_events_are_cut_though_only_some_prompts_have_the_instructions():
    assert is_cut_with_no_change(list(session("events", then="events without instructions")))


@pytest.mark.parametrize("shape", ["openinference", "events"])
@pytest.mark.parametrize(
    "changes",
    [
        {"then": "openllmetry"},
        {"second_prompt": lambda said: said[:9] + said[-3:]},
        {"second_prompt": lambda said: [m | {"name": f"agent-{len(said)}"} for m in said]},
    ],
    ids=["two conventions", "no middle", "a new field"],
)
def test_separate_messages_stay_if_another_prompt_holds_them_in_another_way(shape, changes):
    assert not is_cut_with_no_change(list(session(shape, **changes)))


def is_cut_with_no_change(runs):
    history = RepeatedHistory()
    whole = [RunReader.read_content(records) for records in runs]
    cut = [RunReader.read_turn(records, history) for records in runs]
    assert evidence(cut) == evidence(whole)
    assert [(each.calls, each.lacks) for each in cut] == [(each.calls, each.lacks) for each in whole]
    assert cut[-1].question.text == f"Is this right? {MARK}"
    return len(cut[-1].transcript) < 50 < 150 < len(whole[-1].transcript)


def test_a_tools_result_is_never_cut_though_it_repeats_a_list_of_messages():
    result = json.dumps([{"role": "user", "content": f"{number}{PADDING}"} for number in range(100)])
    records, history = (
        trace(agent(chat(question="?"), tool("past", result=result))).records(),
        RepeatedHistory(),
    )
    for _ in range(3):
        assert RunReader.read_turn(records, history) == RunReader.read_content(records)
