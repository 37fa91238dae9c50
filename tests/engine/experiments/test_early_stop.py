import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.experiments.baselines import UnfinishedBaseline, require_usable
from engine.experiments.ci_formats import report_markdown
from engine.experiments.decision import decide, is_certain_to_fail
from engine.experiments.early_stop import EarlyStop, shuffled_ids
from engine.experiments.gate import Gate
from engine.experiments.gate_checks import check_can_stop
from engine.experiments.report import build_report
from engine.experiments.scorecard import MissingScore, read_scorecard, write_scorecard
from tests.support.scorecards import gate_of, scorecard, scores, suite

CRASH, RUNNING = MissingScore.CRASHED, MissingScore.RUNNING
FLOOR = gate_of(floor=0.8)
ALL_PASS = suite([(n, 1) for n in range(100)], shuffle_seed="seed")


def so_far(values, unit=None, **fields):
    """A shuffled experiment of 100 items, whose first have these values."""
    found = scores(values, unit=unit)
    trials = dict(zip(shuffled_ids(ALL_PASS), found.trials.values(), strict=False))
    return ALL_PASS.model_copy(
        update={"evaluators": (found.model_copy(update={"trials": trials}),), **fields}
    )


def test_only_the_items_before_the_first_open_one_count():
    assert is_certain_to_fail(FLOOR, so_far([0] * 5), None)
    assert not is_certain_to_fail(FLOOR, so_far([0]), None)
    assert not is_certain_to_fail(FLOOR, so_far([RUNNING] + [0] * 50), None)
    assert not is_certain_to_fail(FLOOR, so_far([0] * 50, repetitions=2), None)
    assert is_certain_to_fail(FLOOR, so_far([MissingScore.UNMEASURED] + [CRASH] * 5), None)
    assert not is_certain_to_fail(FLOOR, so_far([MissingScore.FAILED] * 50), None)


@pytest.mark.parametrize("limit", [{"max_new_failures": 0}, {"floor": 1}])
def test_a_limit_on_the_suite_stops_once_any_item_breaks_it(limit):
    assert is_certain_to_fail(gate_of(**limit), so_far([RUNNING, 0]), ALL_PASS)
    assert not is_certain_to_fail(gate_of(**limit), so_far([RUNNING, 1]), ALL_PASS)


def test_an_item_is_not_called_broken_before_its_last_repetition():
    gate = gate_of(max_new_failures=0, allow_flaky=True)
    assert not is_certain_to_fail(gate, so_far([[0, RUNNING]], repetitions=2), ALL_PASS)


def test_crashes_that_the_baseline_had_as_often_stop_nothing():
    gate, baseline = gate_of(max_regression=0.05), so_far([CRASH, 1] * 50)
    assert not is_certain_to_fail(gate, so_far([1, CRASH] * 40), baseline)
    assert is_certain_to_fail(gate, so_far([1, CRASH] * 40), ALL_PASS)


def test_a_ceiling_on_a_measurement_can_stop_and_its_regression_cannot():
    slow, before = so_far([900] * 50, "ms"), so_far([100] * 100, "ms")
    for limit in ({"ceiling": 200}, {"statistic": "p95", "ceiling": 200}):
        assert is_certain_to_fail(gate_of(**limit), slow, None)
        assert not is_certain_to_fail(gate_of(**limit), before, None)
        check_can_stop(gate_of(**limit), slow)
    assert not is_certain_to_fail(gate_of(max_regression=10), slow, before)
    with pytest.raises(ValueError, match="only at the end"):
        check_can_stop(gate_of(max_regression=10), slow)


def test_a_stopped_experiments_file_says_why_and_is_good_for_nothing_else():
    card = read_scorecard(write_scorecard(so_far([0] * 5 + [1] * 60 + [RUNNING], stopped_early=True)))
    report = build_report(card, gate=FLOOR)
    assert (report.decision.verdict, report.stopped_early) == ("fail", EarlyStop(65, 100, 34, 35))
    assert "0.000 over the first 4 items in a random order" in report.decision.reason
    assert "saved up to 34 answers and 35 evaluations. Its figures are biased" in report_markdown(report)
    for limit in ({"floor": 0.1}, {"max_new_failures": 9}):
        other = decide(gate_of(min_coverage=0.1, on_inconclusive="pass", **limit), card)
        assert (other.verdict, other.exit_code) == ("inconclusive", 3)
    with pytest.raises(UnfinishedBaseline, match="stopped early"):
        require_usable(card, force=True)


def test_the_final_test_leaves_the_sequential_one_its_share_of_the_error_rate():
    gate = Gate(requirements=[{"evaluator": "quality", "floor": 0.8}] * 2)
    values = scores([1] * 71 + [0] * 29)
    assert decide(gate, scorecard(values)).verdict == "fail"
    assert decide(gate, scorecard(values, shuffle_seed="seed")).verdict == "inconclusive"


outcomes = st.sampled_from([0, 0, 1, CRASH, MissingScore.UNMEASURED])
LIMITS = [{"floor": 0.9}, {"floor": 1}, {"max_regression": 0.05}, {"max_new_failures": 3}]


@settings(deadline=None, max_examples=50)
@given(st.lists(st.tuples(outcomes, st.integers(0, 9)), min_size=1, max_size=40), st.sampled_from(LIMITS))
def test_scores_that_come_after_a_stop_never_undo_it(items, limit):
    seen = so_far([value if done else RUNNING for value, done in items])
    later = decide(gate_of(**limit), so_far([value for value, _ in items], stopped_early=True), ALL_PASS)
    assert later.verdict != "pass"
    assert later.verdict == "fail" or not is_certain_to_fail(gate_of(**limit), seen, ALL_PASS)
