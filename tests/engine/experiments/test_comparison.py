import pytest

from engine.experiments.comparison import WorseItem, compare
from engine.experiments.matching import NotComparable
from engine.experiments.report import summarise
from engine.experiments.scorecard import MissingScore
from engine.experiments.values import Coverage
from engine.statistics.intervals import rate_interval
from tests.support.scorecards import scorecard, scores


def difference(before, after, unit=None):
    return compare(scorecard(scores(before, unit=unit)), scorecard(scores(after, unit=unit))).differences[0]


def test_a_summary_counts_a_crash_as_a_fail_and_any_other_gap_as_missing():
    (summary,) = summarise(
        scorecard(scores([0.8, 0.4, MissingScore.CRASHED, MissingScore.FAILED]), item_count=5)
    )
    assert summary.coverage == Coverage(
        5, 2, 0.6, {MissingScore.CRASHED: 1, MissingScore.NOT_RUN: 1, MissingScore.FAILED: 1}
    )
    assert summary.mean.estimate == pytest.approx(0.4)
    assert summary.pass_rate == rate_interval(1, 3)


def test_a_summary_without_scores_has_no_figures():
    (summary,) = summarise(scorecard(scores([MissingScore.WITHHELD])))
    assert (summary.mean, summary.pass_rate) == (None, None)


def test_a_crash_gives_a_measurement_no_value_and_ranks_last():
    (summary,) = summarise(scorecard(scores([*range(1, 20), MissingScore.CRASHED], unit="ms")))
    assert (summary.mean.estimate, summary.p95, summary.pass_rate) == (10, 19, None)


def test_repeating_the_same_answers_does_not_narrow_an_interval():
    before, after = [1, 1, 0, 1, 0], [1, 0, 0, 1, 1]
    repeated = difference([[each] * 50 for each in before], [[each] * 50 for each in after])
    assert repeated.mean == difference(before, after).mean
    assert repeated.pairs == 5


def test_pairing_finds_a_shift_that_the_items_own_spread_would_hide():
    before = [0.1 + 0.8 * index / 300 for index in range(300)]
    found = difference(before, [each - 0.03 for each in before])
    assert (found.change, found.mean.estimate) == ("worse", pytest.approx(-0.03))


def test_only_items_with_a_value_in_both_are_compared():
    found = difference([1, MissingScore.FAILED, 0.5], [MissingScore.OVER_BUDGET, 0, 0.25])
    assert (found.pairs, found.baseline_mean, found.mean.estimate) == (1, 0.5, -0.25)
    assert found.worse_items == (WorseItem("i2", 0.5, 0.25, crashed=False),)


def test_more_of_a_measurement_is_worse():
    found = difference([100] * 30, [50, 400, *[200] * 28], unit="ms")
    assert found.change == "worse"
    assert (found.worse_items[0].item_id, len(found.worse_items)) == ("i1", 29)
    assert difference([200] * 30, [100] * 30, unit="ms").change == "better"


def test_crashing_on_exactly_the_hard_items_does_not_beat_the_baseline():
    found = difference([0.9] * 30 + [0.4] * 30, [0.95] * 30 + [MissingScore.CRASHED] * 30)
    assert found.change == "worse"
    assert [item.crashed for item in found.worse_items] == [True] * 30
    assert (
        difference([200] * 30 + [900] * 5, [100] * 30 + [MissingScore.CRASHED] * 5, unit="ms").change
        == "unclear"
    )


def test_versions_are_matched_by_digest_and_not_by_number_or_name():
    baseline = scorecard(scores([1], name="old name", digest="sha256:a", version=7), scores([1], name="gone"))
    comparison = compare(baseline, scorecard(scores([0], digest="sha256:a", version=1)))
    assert [each.evaluator for each in comparison.differences] == ["quality"]
    assert comparison.unmatched == ("gone",)


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (scorecard(scores([1], digest="sha256:edited")), "of 'quality' and the candidate by 'sha256:edited'"),
        (scorecard(scores([1]), dataset_digest="sha256:other"), "dataset version"),
        (scorecard(scores([1], name="tone")), "share no evaluator"),
    ],
)
def test_experiments_that_asked_different_questions_are_refused(candidate, message):
    with pytest.raises(NotComparable, match=message):
        compare(scorecard(scores([1])), candidate)
