import pytest
from pydantic import TypeAdapter

from engine.experiments.ci_formats import report_markdown
from engine.experiments.report import build_report, summarise
from engine.experiments.scorecard import MissingScore
from engine.statistics.claims import Statistic
from tests.support.scorecards import decision_on, scorecard, scores

CRASH, DOWN = MissingScore.CRASHED, MissingScore.FAILED


def estimates(values, unit=None):
    return [each.value.estimate for each in summarise(scorecard(scores(values, unit=unit)))[0].pass_k]


def test_a_summary_gives_each_k_up_to_the_repetitions():
    assert estimates([[1, 1, 1], [1, 1, CRASH], [1, 0, 0]]) == pytest.approx([2 / 3, 4 / 9, 1 / 3])
    assert (estimates([1, 0]), estimates([[5, 5]], "ms"), len(estimates([[1] * 30]))) == ([], [], 10)
    assert "| pass^2 | 2 | 50.0% (1.3% to 98.7%) |" in report_markdown(
        build_report(scorecard(scores([[1, 1], [1, 0]])))
    )


def test_an_item_with_too_few_outcomes_can_only_count_against_it():
    assert estimates([[1, 0], [1, DOWN]])[1] == 0
    assert estimates([[1, 1], [0, DOWN]])[1] == 0.5
    values = [[0, 0]] * 50 + [[0, DOWN]] * 25 + [[1, DOWN]] * 25
    [finding] = decision_on(values, statistic="pass^2", ceiling=0.5, min_coverage=0.7).findings
    assert finding.interval.estimate == pytest.approx(1 / 3)
    few = decision_on([[1, 1]] * 50 + [[1, DOWN]] * 50, statistic="pass^2", floor=0.5, min_coverage=0.7)
    assert (few.verdict, "50 of 100 items have enough outcomes" in few.reason) == ("inconclusive", True)


def test_an_unsteady_agent_fails_where_its_pass_rate_would_not():
    steady, unsteady = [[1] * 4] * 300 + [[0] * 4] * 100, [[1, 1, 1, 0]] * 400
    for limit in ({"floor": 0.6}, {"max_regression": 0.1}):
        assert decision_on(unsteady, steady, statistic="pass_rate", **limit).verdict == "pass"
        assert decision_on(unsteady, steady, statistic="pass^2", **limit).verdict == "fail"
        assert decision_on(steady, steady, statistic="pass^2", **limit).verdict == "pass"
    once = decision_on(steady, [1] * 400, statistic="pass^2", max_regression=0.1)
    assert (once.verdict, "fewer than 2 repetitions" in once.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("statistic", "unit", "message"),
    [
        ("pass^3", None, "at least 3 repetitions"),
        ("pass^0", None, "not known"),
        ("pass^2", "ms", "measurement"),
    ],
)
def test_a_k_that_cannot_be_answered_is_refused(statistic, unit, message):
    with pytest.raises(ValueError, match=message):
        decision_on([[1, 1]], unit=unit, statistic=statistic, floor=0.5)


def test_a_monitors_statistic_cannot_be_pass_k():
    with pytest.raises(ValueError, match="not known"):
        TypeAdapter(Statistic).validate_python("pass^2")
