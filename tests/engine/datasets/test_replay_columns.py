import csv
import io
import json

import pytest

from engine.datasets.extending import extended
from engine.datasets.files import read_items
from engine.datasets.items import MAX_ITEM_BYTES, Item, dataset_digest
from engine.files.problems import FileError
from engine.files.records import Format

HISTORY = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
CALL = {"name": "find", "arguments": {"id": 1}, "result": {"total": 40}}
BARE = dataset_digest([Item(id="1", input="q")])


def read(*column_map, cell=None, **columns):
    """Reads one record from JSON Lines, or from CSV if `cell` says how to write a value."""
    record = {"input": "q", **columns}
    if not cell:
        return read_items(json.dumps(record).encode(), Format.JSONL, column_map)
    out = io.StringIO()
    csv.writer(out).writerows([record, [v if isinstance(v, str) else cell(v) for v in record.values()]])
    return read_items(out.getvalue().encode(), Format.CSV, column_map)


@pytest.mark.parametrize("cell", [None, json.dumps, repr])
@pytest.mark.parametrize("column", ["history", "History", "history_json", "chat_history"])
def test_every_field_is_read_from_json_and_from_cells(cell, column):
    fields = {
        "recorded_tool_calls": [CALL | {"error": True}],
        "follow_ups": ["Yes, please"],
        "simulated_user": {"goal": "A refund", "max_turns": 3},
        "source_run_id": "a" * 32,
    }
    file = read(cell=cell, **{column: HISTORY}, **fields)
    assert file.rows[0].as_json() == {"id": "1", "input": "q", "history": HISTORY, **fields}
    assert (file.warnings, dataset_digest(file.rows)) == ((), BARE)


@pytest.mark.parametrize(
    ("saved", "calls"),
    [
        ([{"type": "human", "content": "Hi", "id": None}, {"type": "ai", "content": "Hello"}], []),
        ([["human", "Hi"], ["ai", "Hello"]], []),
        ([{"role": "User", "text": "Hi"}, {"role": "assistant", "content": "Hello", "name": "bot"}], []),
        (
            [
                {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
                {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": '{"id": 1}'}}],
                },
                {"role": "tool", "tool_call_id": "c", "content": '{"total": 40}'},
                HISTORY[1],
            ],
            [CALL],
        ),
        (
            [
                HISTORY[0],
                {
                    "role": "assistant",
                    "content": [{"type": "tool_use", "id": "c", "name": "find", "input": {"id": 1}}],
                },
                {
                    "role": "user",
                    "content": [{"type": "tool_result", "tool_use_id": "c", "content": '{"total": 40}'}],
                },
                {
                    "role": "assistant",
                    "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Hello"}],
                },
            ],
            [CALL],
        ),
    ],
)
def test_a_history_is_read_as_people_save_it(saved, calls):
    item = read(history=[{"role": "developer", "content": "Be brief"}, *saved]).rows[0].as_json()
    assert item["history"] == [{"role": "system", "content": "Be brief"}, *HISTORY]
    assert item.get("recorded_tool_calls", []) == calls


@pytest.mark.parametrize(
    ("column", "value", "fault"),
    [
        ("history", "Asthma since 2019", "not a list of messages"),
        ("history", ["asthma"], "message 1 has no role"),
        ("history", [{"role": "customer", "content": "Hi"}], "message 1 has no role"),
        ("history", [HISTORY[0], {"role": "assistant", "contnet": "Hello"}], "message 2 has no content"),
        ("history", [{"role": "user", "content": [{"type": "image_url"}]}], "not text"),
        ("history", [{"role": "user", "content": "a\0"}], "U+0000"),
        pytest.param(
            "history", [{"role": "user", "content": "a" * MAX_ITEM_BYTES}], "over the limit", id="large"
        ),
        ("histroy", HISTORY, "its name"),
        ("messages", HISTORY, "its name"),
        ("follow_ups", "Call back on Monday", "list"),
        ("follow_ups", ["Yes"] * 50, "at most 49"),
        ("simulated_user", {"persona": "Angry"}, "goal"),
        ("recorded_tool_calls", [{"tool": "find"}], "name"),
    ],
)
def test_a_value_that_does_not_fit_keeps_the_digest_and_is_never_dropped_silently(column, value, fault):
    file = read(**{column: value})
    [warning] = file.warnings
    assert ("will not get it" in warning, fault in warning, "Line 1" in warning) == (True, True, True)
    assert [*file.rows[0].metadata, *file.ignored] == [column]
    assert dataset_digest(file.rows) == BARE
    assert read(f"metadata={column}", **{column: value}).warnings == ()


def test_a_null_member_is_an_absent_one():
    [item] = read(
        recorded_tool_calls=[CALL | {"error": None}], simulated_user={"goal": "g", "persona": None}
    ).rows
    assert (item.as_json()["recorded_tool_calls"], item.simulated_user.goal) == ([CALL], "g")


def test_a_mapped_column_is_read_or_refused():
    file = read("history=messages", messages=HISTORY, history="Asthma")
    assert (len(file.rows[0].history), file.rows[0].metadata, file.warnings) == (2, {"history": "Asthma"}, ())
    with pytest.raises(FileError, match="Line 1: history cannot be read"):
        read("history=notes", notes="Asthma")


def test_a_multi_turn_sample_of_ragas_is_a_script():
    user_input = [
        {"type": "human", "content": "Hi"},
        {"type": "ai", "content": "", "tool_calls": [{"name": "find", "args": {"id": 1}}]},
        {"type": "tool", "content": '{"total": 40}'},
        {"type": "ai", "content": "Hello"},
        {"type": "human", "content": "Refund it"},
    ]
    [item] = read_items(json.dumps({"user_input": user_input}).encode(), Format.JSONL).rows
    assert item.as_json() == {
        "id": "1",
        "input": "Hi",
        "follow_ups": ["Refund it"],
        "recorded_tool_calls": [CALL],
    }


@pytest.mark.parametrize(
    ("data", "file_format", "keeps_its_lines"),
    [
        (b'{"id":"b","question":"q","topic":"x"}\r\n{"id":"a","input":"r"}', Format.JSONL, True),
        (b'{"input": "q"}\n', Format.JSONL, False),
        (b"id,input,history\nb,q,Asthma\na,r,\n", Format.CSV, False),
    ],
)
def test_adding_to_a_file_keeps_its_items_and_their_order(data, file_format, keeps_its_lines):
    old = read_items(data, file_format).rows
    items = [*old, Item(id="new", input="s", history=HISTORY)]
    written, _ = extended(data, file_format, old, items)
    assert (read_items(written, file_format).rows, written.startswith(data)) == (items, keeps_its_lines)
