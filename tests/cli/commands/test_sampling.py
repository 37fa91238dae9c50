import pytest

from tests.support.client import COMPLETED, GROUNDED
from tests.support.sampling import drained, ingest_many, rule_when


@pytest.mark.slow
async def test_a_rule_is_set_followed_switched_off_and_deleted(jurat):
    await jurat.evaluator(COMPLETED, "reliable")
    rule = (
        await jurat.cli("rules", "set", "reliable@1", "--rate", "1", "--where", "release=v2", "--json")
    ).json
    [run_id] = await ingest_many(jurat, 1, app__release="v2")
    await drained(jurat, rule, seen=1)
    assert "reliable@1: scored" in (await jurat.cli("explain", run_id)).out
    off = (await jurat.cli("rules", "disable", "reliable@1", "--json")).json
    assert (off["enabled"], off["where"]) == (False, {"release": "v2"})
    assert "enabled is false" in (await jurat.cli("rules", "list")).out
    assert "Deleted" in (await jurat.cli("rules", "delete", "reliable@1")).out
    assert "no sampling rule" in (await jurat.get(f"/runs/{run_id}/explain"))["note"]


async def test_a_backfill_is_priced_then_followed_to_its_end(jurat):
    await jurat.evaluator(COMPLETED, "reliable")
    await ingest_many(jurat, 3)
    assert "$0.00" in (await jurat.cli("backfill", "reliable@1", "--dry-run")).out
    out = (await jurat.cli("backfill", "reliable@1", "--since", "1h", "--where", "status=completed")).out
    assert "3 of 3 runs" in out and "3 scored" in out


@pytest.mark.slow
async def test_bulk_judging_is_paused_and_resumed_without_its_backlog(judging):
    await judging.evaluator(GROUNDED, "grounded")
    rule = (await judging.cli("rules", "set", "grounded@1", "--rate", "1", "--json")).json
    assert "paused" in (await judging.cli("pause")).out
    await ingest_many(judging, 2)
    await rule_when(judging, rule, backlog=2)
    assert "Cancelled 0" in (await judging.cli("evaluations", "cancel-all", "--evaluator", "grounded@1")).out
    assert "Skipped 2" in (await judging.cli("resume", "--skip-backlog")).out
