from dataclasses import replace
from datetime import UTC, datetime

import pytest

from engine.calibration.sample import Order, Overlap, Place, labels_needed, order_for, random_sample

MONDAY, TUESDAY, WEDNESDAY, THURSDAY = (datetime(2026, 3, day, tzinfo=UTC) for day in (2, 3, 4, 5))
GAP = Place(True, MONDAY)
LATER = Place(True, WEDNESDAY)
REUSED = replace(GAP, reviewer_passed=True)
OWN = replace(REUSED, drawn_at=TUESDAY)
ALL = Overlap(1000, 1000, drawn=40, drawn_scored=40, requested=40, requested_last=False, seen=0)


def test_a_few_gaps_widen_the_interval_and_many_end_the_sample():
    few = random_sample([GAP, *[REUSED] * 9] * 4 + [GAP] * 60)
    assert (few.size, few.reused, few.gaps, len(few.unknown)) == (36, 36, 4, 4)
    assert random_sample([GAP, REUSED] * 40).size == 0


def test_filling_gaps_brings_in_the_labels_between_them():
    assert labels_needed([GAP, REUSED] * 40, THURSDAY) == 12
    assert labels_needed([REUSED] * 10, THURSDAY) == 20


def test_skips_and_labels_that_the_version_was_tuned_on_stay_in_the_sample_as_unknown():
    seen = replace(REUSED, seen=True, judge_passed=False)
    sample = random_sample([seen, REUSED, replace(GAP, skipped=True), GAP])
    assert (sample.size, sample.passed_over, sample.unknown) == (1, 1, (True, False))


def test_only_a_review_of_its_own_lets_a_version_pass_over_what_it_scored_later():
    own = random_sample([LATER, LATER, OWN] * 30)
    assert (own.size, own.unknown, own.covers_all) == (30, (), False)
    assert random_sample([LATER, LATER, REUSED] * 30 + [OWN]).size == 0


def test_a_draw_from_a_shuffle_of_its_own_counts_but_vouches_for_no_other_label():
    sample = random_sample([GAP, GAP, REUSED, OWN] * 30)
    assert (sample.size, sample.reused) == (30, 0)


def test_an_open_draw_is_passed_over_once_a_later_one_is_labelled():
    left = replace(GAP, drawn_at=TUESDAY)
    assert random_sample([left, OWN, left]).passed_over == 1


@pytest.mark.parametrize(
    ("changes", "order"),
    [
        ({}, Order.SHARED),
        ({"scored": 200, "drawn_scored": 8, "requested": 0}, Order.SHARED),
        ({"scored": 40}, Order.RESHUFFLED),
        ({"scored": 520, "requested": 20}, Order.RESHUFFLED),
        ({"scored": 520, "requested": 20, "requested_last": True}, Order.WITHOUT_REQUESTED),
        ({"seen": 10}, Order.SHARED),
        ({"seen": 11}, Order.RESHUFFLED),
    ],
)
def test_an_order_is_shared_unless_the_versions_subjects_depend_on_the_draws(changes, order):
    assert order_for(replace(ALL, **changes)) is order
