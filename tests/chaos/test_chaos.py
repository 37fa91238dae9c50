import pytest

from tests.chaos.broken import BREACHED
from tests.chaos.checks import breaches
from tests.chaos.storm import storm
from tests.support import databases, postgres

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not databases.POSTGRES, reason="Chaos runs only when JURAT_TEST_POSTGRES is set."),
    pytest.mark.skipif(not postgres.PG_CTL, reason=postgres.MISSING),
    pytest.mark.timeout(600),
]


async def test_the_promises_hold_while_every_part_is_killed(tmp_path):
    after = await storm(tmp_path, seed=7, evaluations=60, rounds=1)
    assert {name: lines for name, lines in breaches(after).items() if lines} == {}
    assert len(after.witnessed.evaluation_ids) == 60
    assert {"scored", "over_budget"} <= {row.state for row in after.evaluations}
    assert after.gated_cases_run


async def test_the_checks_catch_a_broken_build(tmp_path):
    after = await storm(tmp_path, seed=7, evaluations=16, rounds=0, entry="tests.chaos.broken")
    assert {name for name, lines in breaches(after).items() if lines} == BREACHED
