import pytest

from benchmarks.simulations import calibration, early_stop, gates

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("scenario", ["pass/fail", "pass/fail, baseline all pass", "graded"])
@pytest.mark.parametrize(("items", "rounds"), [(20, 200), (100, 100), (500, 40)])
def test_a_gate_seldom_fails_an_equal_agent_or_passes_a_worse_one(scenario, items, rounds):
    assert gates.verdict_rates(scenario, items, 0.0, rounds)["fail"] <= 0.05
    assert gates.verdict_rates(scenario, items, gates.TOLERANCE + 0.001, rounds)["pass"] <= 0.05


def test_a_gate_with_enough_items_decides():
    assert gates.verdict_rates("graded", 500, 0.0, 20)["pass"] >= 0.9
    assert gates.verdict_rates("pass/fail", 500, 0.2, 20)["fail"] >= 0.9


def test_stopping_early_seldom_fails_an_agent_on_the_limit_and_soon_fails_a_worse_one():
    assert early_stop.simulate("pass/fail", gates.TOLERANCE, rounds=200, items=200).fails <= 0.05
    worse = early_stop.simulate("pass/fail", 0.2, rounds=30)
    assert (worse.fails, worse.median_items <= 500 / 3) == (1, True)


@pytest.mark.parametrize("judge", ["lenient", "harsh"])
def test_labels_correct_a_biased_judge_and_the_judge_narrows_their_interval(judge):
    found = calibration.simulate(judge, labels=100, rounds=400)
    assert 0.94 <= found.corrected_covers <= 0.99
    assert found.width_ratio < 0.85
    assert found.judge_covers < 0.05
    assert found.kappa_covers >= 0.94
