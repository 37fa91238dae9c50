import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.datasets.conversations import Message, RecordedToolCall, SimulatedUser
from engine.datasets.files import read_items, write_items
from engine.datasets.items import Item, dataset_digest
from engine.files.records import Format

texts = st.text("'=+-@\t\r\n ,;|\"[]a1é\u2028\ufeff\\", max_size=5)
values = st.recursive(
    texts | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
lists = st.lists(texts, max_size=2).map(tuple)
items = st.builds(
    Item,
    id=st.text("'=-a0,\"", min_size=1, max_size=3),
    input=values,
    expected_output=st.none() | values,
    expected_tools=st.none() | lists,
    reference_context=lists,
    tags=lists,
    history=st.lists(st.builds(Message, content=texts), max_size=2),
    recorded_tool_calls=st.lists(st.builds(RecordedToolCall, name=texts, result=values), max_size=1),
    follow_ups=lists,
    simulated_user=st.sampled_from([None, SimulatedUser(goal="=a")]),
    source_run_id=st.sampled_from([None, "0" * 32]),
    metadata=st.dictionaries(
        texts | st.sampled_from(["input", "metadata", "history"]), st.none() | values, max_size=2
    ),
)


@pytest.mark.parametrize("file_format", Format)
@settings(deadline=None)
@given(st.lists(items, min_size=1, max_size=3, unique_by=lambda item: item.id))
@example([Item(id="id", input="input")])
def test_export_then_import_gives_the_same_dataset(file_format, dataset):
    read = read_items(write_items(dataset, file_format), file_format).rows
    assert (read, dataset_digest(read)) == (dataset, dataset_digest(dataset))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1", "\uff1d1"])
def test_an_exported_cell_cannot_become_a_formula(text):
    data = write_items([Item(id="=a", input=text, expected_output=-1)], Format.CSV)
    assert list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))[1] == ["'=a", f"'{text}", "'-1"]


def test_the_digest_follows_content_and_not_order():
    first, second = Item(id="a", input={"x": 1, "y": 2}), Item(id="b", input="q")
    digest = dataset_digest([first, second])
    assert dataset_digest([second, Item(id="a", input={"y": 2, "x": 1})]) == digest
    assert dataset_digest([first, Item(id="b", input="q", expected_tools=())]) != digest
