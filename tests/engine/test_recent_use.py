import pytest

from engine.admission.recent_use import RecentUse
from engine.admission.shares import Party

BUSY, QUIET = Party("busy", is_bulk=False), Party("quiet", is_bulk=False)


def used(**steps):
    use = RecentUse()
    for project, count in steps.items():
        for _ in range(count):
            use.note_step(Party(project, is_bulk=False), at=0)
    return use


def test_a_busy_project_pauses_only_while_a_much_lighter_one_is_at_work():
    use = used(busy=500)
    assert use.seconds_to_pause(BUSY, at=1) == 0
    use.note_step(QUIET, at=1)
    use.note_step(BUSY, at=1)
    assert use.seconds_to_pause(BUSY, at=1.04) == pytest.approx(0.06)
    assert use.seconds_to_pause(QUIET, at=1.04) == 0
    assert use.seconds_to_pause(BUSY, at=1.2) == 0


@pytest.mark.parametrize(("busy", "quiet"), [(500, 200), (50, 1)])
def test_nobody_pauses_for_an_equal_or_under_a_light_load(busy, quiet):
    assert used(busy=busy, quiet=quiet).seconds_to_pause(BUSY, at=0) == 0


def test_a_burst_is_forgotten():
    use = used(busy=500)
    use.note_step(QUIET, at=60)
    assert use.seconds_to_pause(BUSY, at=60) == 0


def test_bulk_work_pauses_for_its_own_projects_callers_and_nobody_for_bulk_work():
    use, bulk = used(busy=500), Party("quiet", is_bulk=True)
    use.note_step(bulk, at=1)
    assert use.seconds_to_pause(BUSY, at=1) == 0
    for _ in range(500):
        use.note_step(bulk, at=1)
    use.note_step(QUIET, at=1)
    assert use.seconds_to_pause(bulk, at=1) > 0
