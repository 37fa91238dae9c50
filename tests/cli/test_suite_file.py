import json

import pytest

from cli.datasets.suite_file import SuiteFile
from engine.datasets.items import Item

NEW = Item(id="new", input="s")
SAID = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Hello"}]
HISTORY = [{"role": "user", "name": "ann", "content": "Hi"}, {"role": "assistant", "content": SAID}]
RECORD = {"question": "q", "history": HISTORY, "topic": "x"}


def added_to(path, text, *items):
    path.write_text(text)
    outcome = SuiteFile.read(path).add(items)
    assert SuiteFile.read(path).items[-1] == NEW
    return outcome


@pytest.mark.parametrize(
    ("name", "text", "rewritten"),
    [
        ("a.csv", "", False),
        ("a.csv", "\ufeff\n", False),
        ("a.csv", "id,input,note\n", True),
        ("a.csv", "id;input\na;q\n", True),
        ("a.json", "[ ]", False),
        ("a.jsonl", "\n", False),
    ],
)
def test_a_file_with_no_items_is_accepted_and_a_rewritten_table_is_reported_once(
    tmp_path, name, text, rewritten
):
    assert added_to(tmp_path / name, text, NEW) == (1, rewritten)
    assert SuiteFile.read(tmp_path / name).add([Item(id="later", input="t")]) == (1, False)


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_json_file_keeps_its_text(tmp_path, wrapped):
    records = [{"id": "a", **RECORD}]
    text = json.dumps({"items": records} if wrapped else records, indent=4)
    assert added_to(tmp_path / "a.json", text, NEW) == (1, False)
    assert (tmp_path / "a.json").read_text().startswith(text[: text.rindex("]")].rstrip())


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_records_that_gain_an_id_or_a_repair_lose_nothing(tmp_path, name):
    path, is_array = tmp_path / name, name == "a.json"
    repair = Item(id="1", input="q", source_run_id="a" * 32, recorded_tool_calls=[{"name": "find"}])
    assert added_to(path, json.dumps([RECORD] if is_array else RECORD), repair, NEW) == (2, False)
    first = json.loads(path.read_text())[0] if is_array else json.loads(path.read_text().splitlines()[0])
    gained = {name: repair.as_json()[name] for name in ("id", "source_run_id", "recorded_tool_calls")}
    assert first == RECORD | gained
