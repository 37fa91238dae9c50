import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.experiments.decision import decide
from engine.experiments.gate import Gate
from engine.experiments.matching import NotComparable
from engine.experiments.scorecard import MissingScore
from tests.support.scorecards import decision_on, scorecard, scores

CRASH = MissingScore.CRASHED


@pytest.mark.parametrize(
    ("passes", "verdict", "exit_code"), [(95, "pass", 0), (60, "fail", 1), (83, "inconclusive", 3)]
)
def test_a_floor_is_decided_on_the_interval(passes, verdict, exit_code):
    decision = decision_on([1] * passes + [0] * (100 - passes), statistic="pass_rate", floor=0.8)
    assert (decision.verdict, decision.exit_code) == (verdict, exit_code)


def test_a_few_passes_prove_little_and_the_gate_says_how_many_would():
    decision = decision_on([1] * 5, statistic="pass_rate", floor=0.9)
    assert decision.reason == (
        "quality, pass_rate floor 0.9: The pass rate is 100.0% (47.8% to 100.0%) over 5 items, "
        "so it may be below 90.0%. About 31 more items would decide. "
        "To judge only this suite, use max_new_failures."
    )
    assert decision_on([1] * (5 + decision.more_items), floor=0.9).verdict == "pass"
    assert decision_on([1] * (4 + decision.more_items), floor=0.9).verdict == "inconclusive"


def test_an_estimate_on_the_limit_promises_no_number_of_items():
    decision = decision_on([1] * 50, baseline=[1] * 50, max_regression=0)
    assert (decision.verdict, decision.more_items) == ("inconclusive", None)


@pytest.mark.parametrize(
    ("unit", "good", "bad", "limit"),
    [
        (None, 1, 0, {"statistic": "pass_rate", "floor": 1}),
        (None, 0.5, 0.4, {"statistic": "p0", "floor": 0.5}),
        ("count", 0, 1, {"ceiling": 0}),
        ("ms", 50, 51, {"statistic": "p100", "ceiling": 50}),
    ],
)
def test_a_limit_that_allows_no_exception_is_decided_on_the_items_themselves(unit, good, bad, limit):
    assert decision_on([good] * 3, unit=unit, **limit).verdict == "pass"
    assert decision_on([good] * 99 + [bad], unit=unit, **limit).verdict == "fail"
    assert decision_on([good] * 99 + [CRASH], unit=unit, **limit).verdict != "pass"


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([100] * 72, "pass"),
        ([100] * 71, "inconclusive"),
        ([[100] * 10] * 20, "inconclusive"),
        ([100] * 80 + [900] * 20, "fail"),
        ([100] * 80 + [CRASH] * 20, "fail"),
        ([100] * 299 + [CRASH], "pass"),
    ],
)
def test_a_percentile_needs_enough_items_and_ranks_a_crash_last(values, verdict):
    assert decision_on(values, unit="ms", statistic="p95", ceiling=500).verdict == verdict


def test_a_floor_on_a_low_percentile_guards_the_worst_scores():
    assert decision_on([0.9] * 99 + [0.1], statistic="p10", floor=0.5).verdict == "pass"
    assert decision_on([0.9] * 75 + [0.1] * 25, statistic="p10", floor=0.5).verdict == "fail"


@pytest.mark.parametrize(("factor", "verdict"), [(0.5, "pass"), (1.05, "pass"), (1.2, "fail")])
@pytest.mark.parametrize("limit", [{"max_regression": 100}, {"max_relative_regression": 0.1}])
def test_a_measurement_regresses_upward(factor, verdict, limit):
    before = [500, 1500] * 50
    assert decision_on([each * factor for each in before], before, unit="ms", **limit).verdict == verdict


def test_a_budget_that_ends_after_one_item_of_four_does_not_pass():
    decision = decision_on([1, *[MissingScore.OVER_BUDGET] * 3], floor=1)
    assert (decision.verdict, decision.more_items) == ("inconclusive", None)
    assert "1 of 4 measured (3 over budget)" in decision.reason


def test_a_failed_judge_is_missing_coverage_and_never_a_zero():
    values = [1] * 90 + [MissingScore.FAILED] * 10
    assert decision_on(values, floor=0.95).verdict == "inconclusive"
    assert decision_on(values, floor=0.95, min_coverage=0.9).verdict == "pass"
    assert decision_on([MissingScore.FAILED] * 50, floor=0.5).verdict == "inconclusive"
    assert decision_on([[1, 1]] * 50 + [[1, MissingScore.FAILED]], floor=0.5).verdict == "inconclusive"


def test_a_clear_failure_stands_without_full_coverage():
    assert decision_on([0] * 30 + [MissingScore.FAILED], floor=0.8).verdict == "fail"


def test_a_candidate_that_crashes_on_the_hard_items_does_not_pass():
    assert decision_on([1] * 50 + [CRASH] * 50, [1] * 50 + [0.5] * 50, max_regression=0.05).verdict == "fail"
    assert decision_on([0.1] * 50 + [CRASH] * 50, ceiling=0.3).verdict == "fail"
    fast = decision_on(
        [100] * 50 + [CRASH], [100] * 50 + [900], unit="ms", max_regression=50, min_coverage=0.5
    )
    assert fast.verdict == "inconclusive"
    assert "crashed on 1 item," in fast.reason


@pytest.mark.parametrize("unit", [None, "ms"])
def test_a_target_that_always_crashes_fails_however_few_the_items(unit):
    assert decision_on([CRASH] * 2, unit=unit, floor=0.1).verdict == "fail"
    assert decision_on([CRASH, 1], unit=unit, floor=0.1).verdict == "inconclusive"


def test_a_regression_needs_a_baseline_that_covers_the_items():
    assert "No baseline" in decision_on([1] * 99, max_regression=0.1).reason
    assert (
        "98 of 99 items" in decision_on([1] * 99, [1] * 98 + [MissingScore.FAILED], max_regression=0.1).reason
    )


def test_a_gate_does_not_compare_across_evaluator_versions():
    first, second = (scorecard(scores([1] * 99, digest=f"sha256:{each}", version=each)) for each in (1, 2))
    with pytest.raises(NotComparable, match="the same version"):
        decide(Gate(requirements=[{"evaluator": "quality", "max_regression": 0.1}]), second, first)


def test_more_limits_make_each_one_slower_to_fail_but_not_to_pass():
    def verdict(passes, limits):
        gate = Gate(requirements=[{"evaluator": "quality", "floor": 0.8}] * limits)
        return decide(gate, scorecard(scores([1] * passes + [0] * (100 - passes)))).verdict

    assert [verdict(71, 1), verdict(71, 10), verdict(89, 10)] == ["fail", "inconclusive", "pass"]


def test_a_failure_outweighs_a_doubt_and_gives_the_reason():
    gate = Gate(requirements=[{"evaluator": name, "floor": 0.9} for name in "ab"])
    decision = decide(gate, scorecard(scores([1] * 9, name="a"), scores([0] * 9, name="b")))
    assert [each.verdict for each in decision.findings] == ["inconclusive", "fail"]
    assert (decision.verdict, decision.reason[:2], decision.more_items) == ("fail", "b,", None)


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ({}, "It has no limit"),
        ({"flor": 1}, "flor"),
        ({"floor": 80}, r"requirements\[0\].floor: .* Write 80% as 0.8"),
        ({"floor": 0.9, "ceiling": 0.1}, "above the ceiling"),
        ({"floor": 1, "statistic": "median"}, "'median' is not known"),
        ({"floor": 1, "statistic": "p100"}, "only a ceiling"),
        ({"floor": 1, "evaluator": "qualty"}, "does not use 'qualty'. It uses 'quality'"),
        ({"floor": 1, "statistic": "pass_rate", "unit": "ms"}, "is a measurement"),
        ({"max_regression": 0.1, "statistic": "p95"}, "measured on mean or pass_rate"),
        ({"max_relative_regression": 0.1}, "not a measurement"),
    ],
)
def test_a_gate_that_cannot_be_answered_is_refused(requirement, message):
    with pytest.raises(ValueError, match=message):
        decision_on([1], **requirement)


trials = st.floats(0, 1) | st.sampled_from([0, 1, CRASH, MissingScore.FAILED])


@settings(deadline=None)
@given(
    st.lists(st.tuples(trials, trials), min_size=1, max_size=12),
    st.sampled_from([None, "ms"]),
    st.sampled_from(["floor", "ceiling", "max_regression"]),
    st.floats(0, 1),
)
def test_any_scores_get_a_reason_and_a_missing_one_never_passes(pairs, unit, kind, limit):
    before, after = map(list, zip(*pairs, strict=True))
    decision = decision_on(after, before, unit, **{kind: limit})
    assert "nan" not in decision.reason
    assert decision.verdict != "pass" or MissingScore.FAILED not in after


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ([CRASH] * 12, [1, 1, 0] * 4, "inconclusive"),
        ([1] * 100 + [CRASH] * 100, [1] * 200, "inconclusive"),
        # The crashes would hide a loss on as many other items.
        ([1] * 900 + [CRASH] * 100, [0] * 100 + [1] * 900, "inconclusive"),
        ([[1, CRASH]] * 200, [[1, 0]] * 200, "inconclusive"),
        ([1] * 900 + [CRASH] * 100, [CRASH] * 100 + [1] * 900, "inconclusive"),
        ([1] * 190 + [CRASH] * 10, [0] * 100 + [1] * 100, "fail"),
        ([1] * 190 + [CRASH] * 10, [1] * 200, "pass"),
    ],
)
def test_a_baselines_crashes_neither_pass_nor_fail_a_candidate(baseline, candidate, verdict):
    assert decision_on(candidate, baseline, max_regression=0.05).verdict == verdict
