import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.datasets.files import read_items
from engine.datasets.items import MAX_ITEM_BYTES, MAX_ITEMS, Item
from engine.files import records
from engine.files.problems import FileError
from engine.files.records import Format

ITEMS = [
    Item(id="007", input="Où, et\nquand?", expected_output="1.50", tags=("fr", "when")),
    Item(id="b", input='Say "hi"'),
]
CLEAN = 'id,input,expected_output,tags\n007,"Où, et\nquand?",1.50,fr|when\nb,"Say ""hi""",,\n'
BODY = CLEAN.partition("\n")[2]

SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": 'sep=;\nid;input;expected_output;tags\n007;"Où, et\nquand?";1.50;fr, when\nb;Say "hi";;\n',
    "tabs": 'id\tinput\texpected_output\ttags\n007\t"Où, et\nquand?"\t1.50\tfr;when\nb\tSay "hi"\n',
    "header case and spaces": "ID, Input ,Expected Output,TAGS\n" + BODY,
    "other names": "item-id,question,ground_truth,tags\n" + BODY,
    "title": '"Support cases, "v2\n,,,\n' + CLEAN,
    "title that names a column": "Input, revised\n" + CLEAN,
    "empty rows": CLEAN + "\n,,,\n  \n",
    "empty columns": ',id,input,,expected_output,tags,\n,007,"Où, et\nquand?",,1.50,fr|when,\n,b,Say "hi"\n',
    "typed": 'id, input, expected, tags\n007, "Où, et\nquand?", 1.50, "fr, when"\nb, Say "hi"',
    "joined files": CLEAN.replace("\nb,", "\nid,input,expected_output,tags\nb,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_csv_file_as_people_save_it_reads_like_a_clean_one(form):
    assert read_items(SAVED[form].encode(), Format.CSV).rows == ITEMS


cells = st.text('a1é \n,;|\t"', min_size=1, max_size=6).filter(str.strip)


@settings(deadline=None)
@given(
    rows=st.lists(st.tuples(cells, cells), min_size=1, max_size=3),
    header=st.sampled_from(
        [("input", "expected_output"), ("Question", "Ground Truth"), ("INPUT", "expected")]
    ),
    above=st.sampled_from(["", "\n", "Support cases\n", "Cases; March, draft\n\n"]),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_any_mix_of_the_ways_to_save_a_table_gives_the_same_items(
    rows, header, above, separator, quoting, line_end, encoding
):
    table = io.StringIO()
    csv.writer(table, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(
        [header, ("", ""), *rows]
    )
    data = (above + table.getvalue()).replace("\n", line_end).encode(encoding)
    assert [(item.input, item.expected_output) for item in read_items(data, Format.CSV).rows] == rows


def test_json_lines_allow_a_mark_blank_lines_whole_number_ids_and_unicode_line_separators():
    data = '\ufeff{"id": 1, "input": "a\u2028b"}\r\n\r\n{"ID": 2, "input": {"q": 1}, "tags": null}'.encode()
    assert read_items(data, Format.JSONL).rows == [
        Item(id="1", input="a\u2028b"),
        Item(id="2", input={"q": 1}),
    ]


def test_items_without_ids_are_numbered():
    items = read_items(b'{"items": [{"input": "a"}, {"input": "b"}]}', Format.JSON).rows
    assert [item.id for item in items] == ["1", "2"]


def test_a_cell_is_text_unless_its_column_says_json():
    items = read_items(
        b'input,input_json,context\n[1],,"[1] See a, b"\n,[1],"[""a"", ""b""]"', Format.CSV
    ).rows
    assert [(item.input, item.reference_context) for item in items] == [
        ("[1]", ("[1] See a, b",)),
        ([1], ("a", "b")),
    ]


@pytest.mark.parametrize(
    ("file_format", "data"), [("csv", b"Owner,input\nme,a"), ("jsonl", b'{"Owner": "me", "input": "a"}')]
)
def test_a_field_of_the_users_own_is_kept_as_metadata(file_format, data):
    assert read_items(data, Format(file_format)).rows == [Item(id="1", input="a", metadata={"Owner": "me"})]


def test_a_big_cell_is_read_whole():
    assert len(read_items(b"input\n" + b"x" * 900_000, Format.CSV).rows[0].input) == 900_000


@pytest.mark.parametrize(
    ("file_format", "data", "message"),
    [
        ("csv", b"", "no records"),
        ("csv", b"id,input\n", "no records"),
        ("csv", b"id,text\n1,a", "Line 1 is 'id,text'.*among them input"),
        ("csv", b"input,Expectd Output\na,b", "Line 1: 'Expectd Output' looks like .* expected_output"),
        ("jsonl", b'[\n{"input": 1}]', "Name it .json"),
        pytest.param("csv", b"input" + b"".join(b",c%d" % n for n in range(200)), "200 fields", id="wide"),
        ("csv", b"input,Input\na,b", "'Input' gives input a second time"),
        ("csv", b'id,input\n1,"a\nb"\n2,c, d', "Line 4: ' d' is in column 3"),
        ("csv", b'id,input\n1,"a\n2,b\n', "Line 2: a quoted cell does not end"),
        ("csv", b"id,input\n1,a\n1,b", r"Line 3: the id '1' is already used \(Line 2\)"),
        ("csv", b"id,input\n1,a\n,b", "Line 3: id is missing"),
        ("csv", b"id,input\n1,\n", "Line 2: input is missing"),
        ("csv", b"input,input_json\na,1", "both input and input_json"),
        ("csv", b"input,tags\na,['x'", "Line 2, tags .*not valid JSON"),
        ("csv", b"input,tags\na,[x]", "Line 2: tags is"),
        ("csv", "id,input\n1,a\n2,é".encode("cp1252"), "Line 3: the byte 0xE9 is not UTF-8"),
        ("csv", b"input\na\x00b", r"Line 2: input holds the character U\+0000"),
        ("jsonl", rb'{"input": {"\ud800": 1}}', r"Line 1: input holds the character U\+D800"),
        ("jsonl", b'{"input": NaN}', "not a JSON number"),
        ("jsonl", b'{"input": 1, "input": 2}', "Line 1: The field 'input' is there twice"),
        ("jsonl", b'{"input": 1}\n{"input": ', "Line 2: not valid JSON"),
        ("jsonl", b'{"input": 1, "tags": [3]}', r"Line 1: tags\[0\]: This must be text"),
        ("jsonl", b'{"id": "a\\u001b", "input": 1}', "cannot be an id"),
        ("json", b'{"input": 1}\n{"input": 2}', "Line 2: .* a .jsonl file"),
        ("json", b'[{"input": 1}, 2]', "Record 2: not a JSON object"),
        pytest.param("json", b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("csv", b"input\n" + b"x" * MAX_ITEM_BYTES, "Line 2: the item takes", id="big"),
        pytest.param("csv", b"input\n" + b"x\n" * (MAX_ITEMS + 1), "more than 100,000", id="many rows"),
        pytest.param("jsonl", b"not parsed\n" * (MAX_ITEMS + 1), "more than 100,000", id="many lines"),
    ],
)
def test_a_file_that_cannot_be_read_says_where_and_why(file_format, data, message):
    with pytest.raises(FileError, match=message):
        read_items(data, Format(file_format))


def test_a_file_over_the_size_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(records, "MAX_FILE_BYTES", 10)
    with pytest.raises(FileError, match="11 bytes, over the limit"):
        read_items(b"\xff" * 11, Format.JSON)


def test_the_format_follows_the_file_name():
    assert [Format.from_file_name(name) for name in ("a.b.NDJSON", "a.tsv", "a.json")] == [
        "jsonl",
        "csv",
        "json",
    ]
    with pytest.raises(FileError, match="Save it as"):
        Format.from_file_name("cases.xlsx")
