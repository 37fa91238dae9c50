import pytest

from engine.calibration.label_file import LabelRow, read_labels
from engine.files.problems import FileError


def test_synthetic_labels_are_read_from_a_spreadsheets_file():
    data = "\ufeffWeek 3\r\nRun ID;Metric;Pass/Fail;Notes\r\nr1 ;tone;PASS;\r\nr2;tone; no;curt, rude\r\n"
    assert read_labels(data.encode()).rows == [
        LabelRow("Line 3", "r1", "tone", True, None),
        LabelRow("Line 4", "r2", "tone", False, "curt, rude"),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("r1,tone,maybe", "Line 2: the label is 'maybe'. Write pass or fail"),
        ("r1,tone,", "Line 2: label is missing"),
        ("r1,tone,pass\nr1,tone,fail", r"Line 3: 'r1' already has a label for 'tone' \(Line 2\)"),
        pytest.param("r1,tone,pass," + "x" * 10_001, "Line 2: the note has 10,001", id="long note"),
    ],
)
def test_a_doubtful_label_is_refused_with_its_line(rows, message):
    with pytest.raises(FileError, match=message):
        read_labels(f"subject,metric,label,note\n{rows}".encode())
