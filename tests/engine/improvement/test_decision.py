import pytest

from benchmarks.simulations.improve import false_recommendations
from engine.improvement.decision import Decision, HeldOutSubject, NoVerdict, compare, gain_interval
from engine.improvement.quotes import quoted_subjects
from engine.improvement.tries import FALSE_RECOMMENDATIONS, TRIES_IN_A_ROUND, Try, more_subjects_needed

BOTH_RIGHT, FIXED, BROKEN = (True, True, True), (False, True, False), (True, True, False)


def compared(counts, number=1):
    """`counts` says how many subjects have each (label, version's verdict, draft's verdict)."""
    rows = [row for row, count in counts.items() for _ in range(count)]
    return compare([HeldOutSubject(str(ref), *row) for ref, row in enumerate(rows)], Try(1, number))


def test_only_a_gain_that_the_interval_shows_is_recommended():
    found = compared({FIXED: 12, BROKEN: 1, BOTH_RIGHT: 27})
    assert (found.decision, len(found.fixed), found.broken) == (Decision.RECOMMENDED, 12, ("12",))
    assert found.gain == found.figures.accuracy_change
    assert compared({FIXED: 4, BOTH_RIGHT: 36}).decision is Decision.NO_GAIN_SHOWN
    assert compared({BROKEN: 12, BOTH_RIGHT: 28}).decision is Decision.WORSE


def test_the_same_gain_is_not_enough_at_a_later_try():
    assert compared({FIXED: 12, BROKEN: 1, BOTH_RIGHT: 27}, number=10).decision is Decision.NO_GAIN_SHOWN


def test_a_round_spends_no_more_than_its_level():
    tries = [Try()]
    while tries[-1].next().round == 1:
        tries.append(tries[-1].next())
    assert (len(tries), tries[-1].next()) == (TRIES_IN_A_ROUND, Try(2, 1))
    assert sum(each.tail for each in tries) < FALSE_RECOMMENDATIONS
    assert false_recommendations(100, 200) < FALSE_RECOMMENDATIONS < false_recommendations(100, 200, False)


def test_declining_the_hard_subjects_earns_a_draft_nothing():
    found = compared(
        {(False, True, NoVerdict.DECLINED): 20, (True, True, NoVerdict.DECLINED): 2, BOTH_RIGHT: 18}
    )
    assert (found.decision, found.fixed, len(found.broken)) == (Decision.NO_GAIN_SHOWN, (), 2)
    assert (found.judged_by_draft, found.new_wrong_passes) == (18, ())


@pytest.mark.parametrize("row", [(True, True, NoVerdict.MISSING), (True, NoVerdict.MISSING, True)])
def test_an_incomplete_test_recommends_nothing(row):
    assert compared({FIXED: 39, row: 1}).decision is Decision.INCOMPLETE


def test_subjects_that_the_version_declines_are_no_gain_but_can_be_wrong_passes():
    found = compared(
        {(True, NoVerdict.DECLINED, True): 20, (False, NoVerdict.DECLINED, True): 1, BOTH_RIGHT: 19}
    )
    assert (found.gain.estimate, found.judged_by_version, found.new_wrong_passes) == (0, 19, ("20",))
    assert compared({FIXED: 14, (True, NoVerdict.DECLINED, True): 9}).decision is Decision.INCOMPLETE


def test_accuracy_that_is_bought_with_wrong_passes_is_pointed_out_or_refused():
    lenient = {(True, False, True): 40, BOTH_RIGHT: 40}
    few = compared(lenient | {(False, False, True): 2, (False, False, False): 10})
    assert (few.decision, len(few.new_wrong_passes)) == (Decision.RECOMMENDED, 2)
    many = compared(lenient | {(False, False, True): 12})
    assert (many.decision, many.gain.low > 0) == (Decision.PASSES_MORE_FAILURES, True)


@pytest.mark.parametrize(
    "counts",
    [
        {(True, False, True): 18, BOTH_RIGHT: 28, (False, False, True): 4},
        {FIXED: 35, BROKEN: 15},
        {(True, False, True): 18, BOTH_RIGHT: 28},
    ],
    ids=["passes everything", "fails everything", "met no failure"],
)
def test_a_draft_that_always_gives_the_commoner_label_is_not_recommended(counts):
    found = compared(counts)
    assert (found.decision, found.gain.low > 0) == (Decision.ONE_SIDED, True)


@pytest.mark.parametrize("number", [1, 10])
def test_no_more_labels_are_needed_exactly_when_a_perfect_draft_would_be_recommended(number):
    for mistakes in range(1, 21):
        enough = gain_interval(mistakes, 0, 20, Try(1, number)).low > 0
        assert (more_subjects_needed(20, mistakes, Try(1, number)) == 0) == enough
    assert (more_subjects_needed(0, 0, Try()), more_subjects_needed(10, 10, Try())) == (15, 5)
    assert more_subjects_needed(50, 0, Try()) is None


def test_copied_sentences_addresses_and_numbers_are_quotes():
    texts = {
        "sentence": "Sure. Your parcel will be with you by next Friday, I promise.",
        "address": "Write to pat@example.com.",
        "order": "Order A-10442 has shipped.",
        "rubric": "Each fact in the final answer appears in a tool result",
        "short": "Your parcel is late by 3 days.",
    }
    drafted = (
        'Fail "your parcel will be with you by next friday". Pass PAT@example.com and order A-10442, if late '
        "by 3 days. Each fact in the final answer appears in a tool result."
    )
    assert quoted_subjects(drafted, texts["rubric"], texts) == ("sentence", "address", "order")
