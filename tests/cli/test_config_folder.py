import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from cli.config_folder import read_folder, write_folder
from engine.files.documents import parse_document, to_yaml
from jurat.errors import JuratError

BUDGET = {"daily_paid_evaluation_cap": 5}


@given(st.text() | st.floats(allow_nan=False, allow_infinity=False) | st.integers())
@example("1e9")
@example("1.10")
@example("no")
@example(" \t=" * 40)
@example("Two lines,\n  one indented. \n")
@example("next\x85line")
def test_a_written_value_reads_back_the_same(value):
    text = to_yaml({"value": value})
    assert parse_document(text.encode(), is_json=False) == {"value": value}
    assert not isinstance(value, str) or yaml.safe_load(text) == {"value": value}, "as YAML 1.1 reads it"


def test_hidden_and_other_files_are_passed_over(tmp_path):
    for name in ("team/Budget.YML", ".github/ci.yaml", "._budget.yaml", "README.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("daily_paid_evaluation_cap: 5\r\n", encoding="utf-8-sig")
    assert read_folder(tmp_path) == {"team/Budget.YML": BUDGET}


def test_every_unreadable_file_is_named(tmp_path):
    (tmp_path / "one.yaml").write_text("a: [")
    (tmp_path / "two.json").write_text("[]")
    with pytest.raises(JuratError, match=r"(?s)one\.yaml: line 1.*two\.json"):
        read_folder(tmp_path)


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    with pytest.raises(JuratError, match="no YAML or JSON file"):
        read_folder(tmp_path)
    with pytest.raises(JuratError, match="Cannot read the folder"):
        read_folder(tmp_path / "absent")


def test_an_export_keeps_comments_and_overwrites_an_edit_only_by_force(tmp_path):
    path = tmp_path / "budget.yaml"
    path.write_text("daily_paid_evaluation_cap: 5  # agreed in March\n")
    assert write_folder(tmp_path, {"budget.yaml": BUDGET}, force=False) == ([], [])
    changed = {"budget.yaml": {"daily_paid_evaluation_cap": 6}, "policy.yaml": {"tool_arguments": {}}}
    with pytest.raises(JuratError, match=r"budget\.yaml.*--force"):
        write_folder(tmp_path, changed, force=False)
    assert (list(tmp_path.iterdir()), "March" in path.read_text()) == ([path], True)
    write_folder(tmp_path, changed, force=True)
    assert read_folder(tmp_path) == changed
