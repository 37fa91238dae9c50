"""Each file has the shape that the named tool writes."""

import json

import pytest

from engine.datasets.files import read_items
from engine.datasets.items import MAX_ITEM_BYTES, Item, dataset_digest
from engine.files.problems import FileError
from engine.files.records import Format


def read(text, *column_map):
    """Text that starts with `[` or `{"` is JSON, and a dict is one line of JSON Lines."""
    if isinstance(text, dict):
        return read_items(json.dumps(text).encode(), Format.JSONL, column_map)
    return read_items(text.encode(), Format.JSON if text.startswith(("[", '{"')) else Format.CSV, column_map)


def item(**fields):
    return Item(**{"id": "1", "input": "Why?", "expected_output": "So."} | fields)


ROW = '{"user_input": "Why?", "reference": "So."}'
PASSAGES = ("It's a.", "b\n")
CALLS = [{"name": "find", "inputParameters": {"n": 1}}]
FILES = {
    "pandas, index": (",question,ground_truth\n0,Why?,So.\n", item()),
    "pandas, saved twice": (",Unnamed: 0,input,expected\n0,7,Why?,So.\n", item()),
    "pandas, labels": (",,input,expected\nfr,0,Why?,So.\n", item(metadata={"Unnamed: 0": "fr"})),
    "pandas, columns": ('{"input": {"0": "Why?"}, "expected": {"0": "So."}}', item()),
    "pandas, by index": (f'{{"0": {ROW}}}', item()),
    "pandas, split": ('{"columns": ["input", "expected"], "index": [0], "data": [["Why?", "So."]]}', item()),
    "pandas, table": (
        '{"schema": {"primaryKey": ["index"]}, "data": [{"index": 0, "input": "Why?", "expected": "So."}]}',
        item(),
    ),
    "pandas, lists": ('{"question": ["Why?"], "ground_truths": [["So."]]}', item()),
    "pandas, NaN": ('[{"input": "Why?", "expected": "So.", "tags": NaN, "note": NaN}]', item()),
    "pandas, dicts": (
        ",input,expected,tags,limits\n0,{'n': None},So.,['a' 'b'],{'ok': True}\n",
        item(input={"n": None}, tags=("a", "b"), metadata={"limits": {"ok": True}}),
    ),
    "Ragas": (
        "user_input,retrieved_contexts,reference_contexts,reference_context_ids,response,reference\n"
        """Why?,['c'],"[""It's a."", 'b\\n']",[4],No.,So.\n""",
        item(
            reference_context=PASSAGES,
            metadata={"retrieved_contexts": ["c"], "reference_context_ids": [4], "response": "No."},
        ),
    ),
    "Ragas, from Arrow": (
        """,question,contexts,ground_truth\n0,Why?,"[""It's a.""\n 'b\\n']",So.\n""",
        item(reference_context=PASSAGES),
    ),
    "Ragas, documents": (
        "user_input,contexts,reference\nWhy?,[Document(page_content='a')],So.\n",
        item(reference_context=("a",)),
    ),
    "Ragas, several turns": (
        "user_input,reference,reference_tool_calls\n[{'content': 'Why?'}],So.,[{'name': 'find'}]\n",
        item(
            input=[{"content": "Why?"}],
            expected_tools=("find",),
            metadata={"expected_tool_calls": [{"name": "find"}]},
        ),
    ),
    "LangSmith": (
        {"id": "e", "inputs": {"q": "Why?"}, "outputs": {"a": "So."}, "metadata": {"split": ["base"]}},
        item(id="e", metadata={"split": ["base"]}),
    ),
    "LangSmith, several members": (
        {"inputs": {"q": "Why?", "n": 1}, "outputs": None},
        item(input={"q": "Why?", "n": 1}, expected_output=None),
    ),
    "LangSmith, CSV": ("input_q;output_a;metadata_by\nWhy?;So.;me\n", item(metadata={"by": "me"})),
    "LangSmith, through pandas": ("inputs,outputs\n{'q': 'Why?'},{'a': 'So.'}\n", item()),
    "LangSmith, results": (
        "inputs.q,outputs.a,reference.a\nWhy?,No.,So.\n",
        item(metadata={"outputs.a": "No."}),
    ),
    "Langfuse, API": (
        '{"data": [{"input": "Why?", "expectedOutput": "So.", "status": "ACTIVE"}], "meta": {"page": 1}}',
        item(metadata={"status": "ACTIVE"}),
    ),
    "DeepEval": (
        {
            **{"input": "Why?", "actual_output": None, "expected_output": "So.", "retrieval_context": None},
            **{"context": "a|b", "expected_tools": CALLS, "additional_metadata": {"level": 2}},
        },
        item(
            reference_context=("a", "b"),
            expected_tools=("find",),
            metadata={"level": 2, "expected_tool_calls": CALLS},
        ),
    ),
}


@pytest.mark.parametrize("form", FILES)
def test_another_tools_file_is_read(form):
    text, expected = FILES[form]
    assert read(text).rows == [expected]


def test_a_cell_that_looks_like_a_list_in_a_column_of_text_is_text():
    assert [each.input for each in read("user_input\n[1]\nWhy?\n").rows] == ["[1]", "Why?"]


@pytest.mark.parametrize(
    ("text", "column_map", "expected"),
    [
        ("Title\nAsked;Right one\nWhy?;So.\n", ["input=Asked", "expected_output=right one"], item()),
        ("prompt,text,expected\nHi,Why?,So.\n", ["input=text"], item(metadata={"prompt": "Hi"})),
        ("id,input,expected\n9,Why?,So.\n", ["metadata=id"], item(metadata={"id": "9"})),
        ("input,expected,input2\nWhy?,So.,x\n", ["metadata=input2"], item(metadata={"input2": "x"})),
        (",input,expected\nfr,Why?,So.\n", ["id=Unnamed: 0"], item(id="fr")),
        ({"inputs": {"q": "Why?"}, "outputs": {"a": "So."}}, ["input=inputs"], item(input={"q": "Why?"})),
        # What is expected must not stay in the input, where the target would see it.
        ({"inputs": {"q": "Why?", "a": "So."}}, ["expected_output=inputs.a"], item()),
        ("input_q,input_a\nWhy?,So.\n", ["expected_output=input_a"], item()),
        (
            {"inputs": {"q": "Why?", "n": 1}, "outputs": {"a": "So."}},
            ["input=inputs.q"],
            item(metadata={"inputs": {"n": 1}}),
        ),
    ],
)
def test_a_map_chooses_the_column(text, column_map, expected):
    assert read(text, *column_map).rows == [expected]


@pytest.mark.parametrize(
    ("text", "own", "suggested", "meant"),
    [
        (
            "question,reference\nWhy?,So.\n",
            {"expected_output": None},
            "expected_output=reference",
            item(),
        ),
        (
            "input,actual_output,expected_output,retrieval_context,context\nWhy?,,So.,,a|b\n",
            {"reference_context": ("a|b",)},
            "reference_context=context",
            item(reference_context=("a", "b")),
        ),
        (
            'input,expectedOutput,sourceTraceId,sourceObservationId\n"{""n"":1}",So.,,\n',
            {"input": '{"n":1}'},
            "input=input",
            item(input={"n": 1}),
        ),
    ],
)
def test_a_file_in_jurats_own_form_keeps_its_digest_and_is_offered_a_map(text, own, suggested, meant):
    file = read(text)
    assert (dataset_digest(file.rows), file.suggested_map) == (dataset_digest([item(**own)]), (suggested,))
    assert read(text, suggested).rows == [meant]


def test_no_further_value_is_a_reason_to_refuse_a_file():
    deep = json.loads("[" * 100 + "]" * 100)
    odd = {"nul": "\x00", "inf": [float("inf")], "deep": deep, "big": "x" * MAX_ITEM_BYTES, "metadata": 1}
    file = read({"input": "Why?", "expected": "So.", **odd})
    assert file.rows == [item(metadata={"nul": "\ufffd", "inf": [None], "metadata": 1})]
    assert file.ignored == ("deep", "big")


def test_further_values_with_one_name_are_all_kept():
    [only] = read("input,note,note,metadata\nWhy?,a,b,{'note': 'c'}\n").rows
    assert only.metadata == {"note": "a", "note.1": "b", "metadata.note": "c"}


@pytest.mark.parametrize(
    ("text", "column_map", "message"),
    [
        ("text,label\na,b\n", [], "add --map input=COLUMN"),
        ({"scenario": "a", "turns": None}, [], "--map input=COLUMN. The file has 'scenario', 'turns'"),
        ("text\na\n", ["input=txt"], "Line 1 is 'text'.*called 'txt'"),
        ("input\na\n", ["tags=kind"], "no column 'kind'. The file has 'input'"),
        ("input\na\n", ["answer=input"], "write FIELD=COLUMN"),
        ("a,b\n1,2\n", ["input=a", "input=b"], "two columns"),
        (",question,prompt\n0,a,b\n", [], "'prompt' gives input a second time.*--map input=COLUMN"),
        ("user_input,user_input\na,b\n", [], "a second time"),
        ("user_input,contexts\na,['a' 'b' ... 'z']\n", [], "Line 2: NumPy shortened the list"),
        ('{"input": ["a", "b"], "expected": ["a"]}', [], "not a JSON array"),
    ],
)
def test_an_ambiguous_file_or_a_wrong_map_names_the_fix(text, column_map, message):
    with pytest.raises(FileError, match=message):
        read(text, *column_map)
