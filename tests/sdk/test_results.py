"""How a report becomes a verdict in Python."""

import pytest

from engine.experiments.gate import Gate
from engine.experiments.report import build_report
from engine.experiments.scorecard import Scorecard
from jurat import JuratError
from jurat.experiments.results import result_of
from services.experiments.results import _render

PASS, FAIL, MEASURED = [1, "pass"], [0, "fail"], [5, "measured"]
VIEW = {
    "experiment_id": "new",
    "stopped_early": False,
    "hold_reason": None,
    "progress": {"expected": 2, "crashed": 0, "awaiting_approval": 0},
}


def rendered(*trials, unit=None, gate=None):
    scores = {
        "name": "exact",
        "digest": "d",
        "unit": unit,
        "trials": {f"i{n}": [t] for n, t in enumerate(trials)},
    }
    card = Scorecard(name="new", dataset_digest="d", item_count=2, evaluators=[scores])
    return _render(build_report(card, None, gate and Gate(**gate)), card).model_dump(mode="json")


@pytest.mark.parametrize(
    ("answer", "verdict", "code", "failing"),
    [
        (rendered(PASS, PASS), "pass", 0, []),
        (rendered(PASS, FAIL), "fail", 1, [("i1", "failing")]),
        (rendered(PASS, "crashed"), "fail", 1, [("i1", "failing")]),
        (rendered(PASS, "unmeasured"), "inconclusive", 3, [("i1", "unscored")]),
        (rendered(PASS), "inconclusive", 3, []),
        (rendered(MEASURED, MEASURED, unit="ms"), "inconclusive", 3, []),
    ],
)
def test_with_no_gate_every_item_must_be_scored_and_pass(answer, verdict, code, failing):
    result = result_of(VIEW, answer)
    assert (result.verdict, result.exit_code, bool(result)) == (verdict, code, code == 0)
    assert [(each.item_id, each.status) for each in result.failing_items] == failing


def test_the_gates_exit_code_and_items_decide_and_new_fields_are_tolerated():
    answer = rendered(PASS, FAIL, gate={"requirements": [{"evaluator": "exact", "floor": 0.5}]})
    assert not result_of(VIEW, answer).passed
    broken = {"evaluator": "exact", "item_id": "i1", "status": "broken", "passed": 0, "trials": 1, "new": 1}
    answer["report"]["decision"] |= {"exit_code": 0, "failing_items": [broken]}
    answer["report"]["notes"] = ["A trace\x1b[2J was missing."]
    result = result_of(VIEW, answer)
    assert (result.verdict, result.passed) == ("inconclusive", True)
    assert list(map(str, result.failing_items)) == ["i1: broken on exact (passed 0 of 1)"]
    assert "A trace\\x1b[2J was missing." in result.report
    assert not result_of(VIEW | {"progress": VIEW["progress"] | {"crashed": 2}}, answer).passed


def test_scores_that_make_a_bad_baseline_do_not_replace_a_file(tmp_path):
    (path := tmp_path / "baseline.json").write_text("old")
    with pytest.raises(JuratError, match="too many crashes"):
        result_of(VIEW, rendered(PASS, "crashed")).export(path)
    assert path.read_text() == "old"
