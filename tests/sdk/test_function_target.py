import asyncio
import dataclasses
import datetime
import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import pydantic
import pytest

from jurat import JuratError, NoRecordedCall, RecordedToolError, RecordedTools
from jurat.experiments.function_target import Function, FunctionTarget
from jurat.experiments.targets import Crashed, Task

HISTORY = [{"role": "user", "content": "My order is A-1."}]
TASK = Task("a", {"ask": "Refund it"}, 2, f"00-{'1' * 32}-{'2' * 16}-01", HISTORY, (), "s")
NO_TRACING = SimpleNamespace(continuing=lambda parent: nullcontext(), end_call=lambda *_: asyncio.sleep(0))


async def answer(function, seconds=60):
    async with FunctionTarget(Function.of(function), seconds, NO_TRACING).opened(None) as call:
        return await call(TASK)


class Reply(pydantic.BaseModel):
    on: datetime.date


@dataclasses.dataclass
class Wrapped:
    output: object
    _conversation: str = "not the answer"


class Agent:
    async def __call__(self, question, *, item_id, repetition, session_id, other=1):
        return item_id, repetition, session_id, other


@pytest.mark.parametrize(
    ("function", "output"),
    [
        (lambda question: None, "null"),
        (lambda question: "a\x00", "a\ufffd"),
        (lambda question: ["désolé\ud800", float("nan")], '["désolé\ufffd", NaN]'),
        (lambda question: Wrapped(Reply(on="2026-01-02")), {"output": {"on": "2026-01-02"}}),
        (lambda question: asyncio.sleep(0, question), {"ask": "Refund it"}),
        (lambda question, recorded_tool_calls, **rest: [recorded_tool_calls, rest], [[], {}]),
        (Agent(), ["a", 2, "s", 1]),
    ],
)
async def test_what_a_function_is_given_and_may_return(function, output):
    assert await answer(function) == output


async def test_a_function_cannot_change_the_item_for_the_next_repetition():
    def agent(question, history):
        history.append(question.pop("ask"))
        return len(history)

    assert [await answer(agent), await answer(agent)] == [2, 2]


async def exits(question):
    sys.exit(3)


async def cancels_itself(question):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda question: question["order"], r"(?s)KeyError.*question\["),
        (lambda question: next(iter(())), "StopIteration"),
        (lambda question: (each for each in "ab"), "a generator is not text"),
        (exits, "SystemExit"),
        (cancels_itself, "CancelledError"),
    ],
)
async def test_any_failure_is_the_items_crash(function, words):
    with pytest.raises(Crashed, match=words) as crashed:
        await answer(function)
    assert crashed.value.kind == "error"


async def test_a_function_that_hangs_is_left_behind_and_says_where():
    release = threading.Event()

    async def ignores_cancellation(question):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return "too late"

    with pytest.raises(Crashed, match="in ignores_cancellation") as awaiting:
        await answer(ignores_cancellation, seconds=0.05)
    with pytest.raises(Crashed) as blocked:
        await answer(lambda question: release.wait(), seconds=0.05)
    release.set()
    assert (awaiting.value.kind, blocked.value.kind) == ("timeout", "timeout")


async def test_an_async_function_that_blocks_past_its_timeout_has_timed_out():
    async def blocks(question):
        threading.Event().wait(0.05)
        return "too late"

    with pytest.raises(Crashed) as crashed:
        await answer(blocks, seconds=0.01)
    assert crashed.value.kind == "timeout"


@pytest.mark.parametrize(
    ("function", "item"),
    [
        (lambda question: 1, {"history": HISTORY}),
        (lambda question, **rest: 1, {"history": HISTORY}),
        (lambda question, session_id: 1, {"history": HISTORY}),
        (lambda history: 1, {"history": HISTORY}),
        (lambda question: 1, {"follow_ups": ["And?"]}),
    ],
)
def test_a_function_that_would_miss_earlier_turns_is_refused(function, item):
    with pytest.raises(JuratError, match=r"The item a .* parameter named `history`"):
        Function.of(function).require_able_to_answer([{"id": "a", **item}])


def test_a_function_cannot_ask_for_the_expected_output():
    with pytest.raises(JuratError, match="expected_output"):
        Function.of(lambda question, expected_output: expected_output)


def test_recorded_tools_match_name_and_arguments_in_order():
    tools = RecordedTools(
        [
            {"name": "lookup", "arguments": '{"id": "A", "full": true}', "result": "paid"},
            {"name": "lookup", "arguments": {"full": True, "id": "A"}, "result": "refunded"},
            {"name": "clock", "arguments": None, "result": "It is down.", "error": True},
        ]
    )
    assert [tools.call("lookup", id="A", full=True) for _ in "abc"] == ["paid", "refunded", "refunded"]
    with pytest.raises(NoRecordedCall, match=r'No call of lookup with {"id": "B"}.*has it with'):
        tools.call("lookup", {"id": "B"})
    with pytest.raises(NoRecordedCall, match="only calls of lookup, clock"):
        tools.call("refund")
    with pytest.raises(RecordedToolError, match="It is down"):
        tools.call("clock")
    with pytest.raises(NoRecordedCall, match="no recorded_tool_calls"):
        RecordedTools([]).call("lookup")
