import json

import pytest

from tests.support.captures import READER, captures
from tests.support.spans import agent, chat, tool, trace

RUNS = [records for capture in captures() for records in capture.records.values()]
LOOKUP = tool("lookup_order", arguments={"order_id": "A-1"}, result="Shipped.")


def asking_for(*names):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in names]
    return chat(**{"gen_ai.output.messages": json.dumps([{"role": "assistant", "tool_calls": calls}])})


def test_the_quick_reading_gives_the_transcripts_calls_for_every_capture():
    quick = [READER.read_tool_calls(records) for records in RUNS]
    whole = [READER.read_content(records) for records in RUNS]
    assert [each.calls for each in quick] == [each.calls for each in whole]
    assert sum(one != other for one, other in zip(quick, whole, strict=True)) > 10


@pytest.mark.parametrize(
    "steps",
    [
        (asking_for("lookup_order", "refund"), LOOKUP),
        (
            chat(),
            LOOKUP,
            chat(
                answer="Done.",
                **{"gen_ai.input.messages": asking_for("refund").attributes["gen_ai.output.messages"]},
            ),
        ),
    ],
)
def test_a_call_that_has_no_span_is_not_missed(steps):
    assert {call.name for call in READER.read_tool_calls(trace(agent(*steps)).records()).calls} == {
        "lookup_order",
        "refund",
    }
