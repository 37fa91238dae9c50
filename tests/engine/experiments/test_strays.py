"""Which strays may hold steps of an answer."""

from engine.experiments.strays import Suspects
from engine.traces.runs import Run

OWN = [Run("own", start_ns=10, end_ns=20)]


def test_a_stray_counts_unless_its_times_show_that_it_ran_apart():
    times = {"before": (1, 9), "into": (5, 10), "inside": (12, 13), "after": (21, 30), "untimed": (0, 0)}
    strays = [Run(name, start_ns=start, end_ns=end) for name, (start, end) in times.items()]
    assert Suspects(strays, by_key=True).beside(OWN) == ["into", "inside", "untimed"]


def test_if_there_are_too_many_to_read_no_trace_is_taken_for_whole():
    assert Suspects(too_many=True).may_hold_steps_of(OWN)
    assert not Suspects().may_hold_steps_of(OWN)
