from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from engine.admission.pace import MAX_THROTTLES, Pace
from engine.admission.shares import Capacity, Lane, Party, Shares, TicketCount
from engine.admission.tickets import Rank, Stage
from tests.support.paced_provider import PacedProvider

START = datetime(2026, 1, 1, tzinfo=UTC)


def shares(queued, running=(), workers=100, slots=200, turns=None, served=None):
    counts = [TicketCount(lane, Stage.QUEUED, count, 0) for lane, count in queued.items()]
    counts += [TicketCount(lane, Stage.RUNNING, count, 0) for lane, count in dict(running).items()]
    return Shares(Capacity(workers, slots), {}, turns or {}, served or {}, START).add(counts)


def test_slots_are_shared_evenly_and_some_stay_free():
    first, second, third = (Lane(name, name, Rank.DETACHED) for name in "abc")
    assert shares({first: 999}).admit_queued() == {first: 160}
    both = shares({first: 999, second: 999})
    assert both.admit_queued() == {first: 89, second: 89}
    assert (both.admit_newcomer(first), both.admit_newcomer(third)) == (False, True)


def test_a_paced_profile_serves_by_rank_and_then_each_project_in_turn():
    resumed, bulk = Lane("a", "m", Rank.RESUMED), Lane("c", "m", Rank.BULK)
    many, few = Lane("a", "m", Rank.CALLER), Lane("b", "m", Rank.CALLER)
    queued = {bulk: 9, many: 600, few: 5, resumed: 1}
    assert shares(queued, turns={"m": 2}).admit_queued() == {resumed: 1, few: 1}
    assert shares(queued, turns={"m": 7}).admit_queued() == {resumed: 1, many: 3, few: 3}


@pytest.mark.parametrize(
    ("other", "at_once"), [(Party("a", is_bulk=True), 32), (Party("b", is_bulk=False), 2)]
)
def test_a_burst_starts_a_few_at_a_time_while_another_project_is_active(other, at_once):
    lane = Lane("a", "m", Rank.CALLER)
    assert shares({lane: 600}, workers=1, served={other: START}).admit_queued() == {lane: at_once}


@pytest.mark.parametrize("per_second", [0.1, 1, 30])
def test_the_pace_finds_what_a_provider_takes_and_is_gone_once_it_takes_all(per_second):
    pace, at, free_at, answers = Pace.unlimited(START), START, START, Counter()
    for _ in range(1000):
        at += timedelta(seconds=pace.seconds_to_turn(at))
        pace = pace.booked(at, 0)
        answers[is_taken := at >= free_at] += 1
        if is_taken:
            pace, free_at = pace.answered(at, 1), at + timedelta(seconds=1 / per_second)
        else:
            pace = pace.throttled(at, at, 0, 0, 1)
    assert answers[False] < 0.25 * answers.total()
    assert answers[True] / (at - START).total_seconds() > 0.4 * per_second
    assert pace.answered(at, 1).interval(at) > 0.9 * pace.interval(at) > 0
    for _ in range(200):
        at += timedelta(seconds=1)
        pace = pace.answered(at, 1)
    assert pace.interval(at) == 0


@pytest.mark.parametrize(("per_second", "seconds", "least"), [(1, 400, 0.7), (5, 150, 0.7), (50, 30, 0.55)])
@pytest.mark.parametrize(
    ("retry_after", "stray", "stray_retry_after"),
    [(0, 0, 0), (1, 0, 0), (0, 0.05, 0), (1, 0.05, 0), (1, 0.03, 0.2), (1, 0.06, 0.2)],
)
def test_a_long_queue_uses_most_of_a_providers_rate_in_spite_of_stray_429s(
    per_second, seconds, least, retry_after, stray, stray_retry_after
):
    provider = PacedProvider(per_second, retry_after, stray, stray_retry_after)
    provider.run(20)
    used, refused = provider.run(seconds)
    assert used > least and refused < 0.125


def test_429s_in_a_row_outlast_a_limit_by_the_minute_before_they_count_as_an_outage():
    pace, at = Pace.unlimited(START), START
    for _ in range(MAX_THROTTLES):
        at = pace.next_at
        pace = pace.booked(at, 0).throttled(at, at, 0, 0, 1)
    assert at - START > timedelta(minutes=1)


def test_a_wave_of_429s_slows_the_pace_once_and_voids_the_turns_booked_before():
    later = START + timedelta(seconds=1)
    once = Pace.unlimited(START).throttled(START, later, 0, 0, 1)
    again = once.throttled(START, later, 7, 0, 1)
    assert (again.interval(later), again.seconds_to_turn(later)) == (once.interval(later), 7)
    assert not once.honours(START, later) and not again.honours(later, later)
