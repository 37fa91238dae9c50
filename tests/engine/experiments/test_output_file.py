import pytest

from engine.experiments.output_file import RecordedOutput, read_outputs
from engine.files.problems import FileError
from engine.files.records import Format

RUN = "ab" * 16


def test_a_record_gives_an_output_a_run_or_a_crash():
    data = f"Item ID,repetition,output,trace id,error\na,,yes,,FALSE\na,2.0,,{RUN.upper()},\nb,,,,timed out"
    assert read_outputs(data.encode(), Format.CSV).rows == [
        RecordedOutput("Line 2", "a", 1, "yes", None, crashed=False),
        RecordedOutput("Line 3", "a", 2, None, RUN, crashed=False),
        RecordedOutput("Line 4", "b", 1, None, None, crashed=True),
    ]


def test_an_empty_or_structured_output_is_kept_as_it_is():
    data = b'{"id": 1, "output": ""}\n{"id": 2, "output": {"ok": false}, "error": null}'
    assert [each.output for each in read_outputs(data, Format.JSONL).rows] == ["", {"ok": False}]
    assert read_outputs(b'id,output,output_json\n1,,""""""', Format.CSV).rows[0].output == ""


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,,x,1.2E+31", "Line 2: run_id is '1.2e.31'"),
        ("a,0,x,", "Line 2: repetition is '0'"),
        ("a,,,", "Line 2: there is no output, run_id or error"),
        ("a,,x,\na,1,y,", "Line 3: the item 'a' already has an output"),
    ],
)
def test_a_doubtful_output_is_refused_with_its_line(rows, message):
    with pytest.raises(FileError, match=message):
        read_outputs(f"id,repetition,output,run_id\n{rows}".encode(), Format.CSV)
