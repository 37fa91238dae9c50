"""What keeps a large ledger cheap: monitors that read only the latest minutes, and pruning."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from pydantic import ValidationError

from engine.monitoring.monitors import MonitorConfig
from engine.monitoring.summaries import minute_of
from engine.options import Options
from services.monitoring import recent_windows
from services.monitoring.monitors import check_monitors
from services.monitoring.pruning import prune_ledger
from store.database import now
from store.evaluators.evaluators import Versions
from store.monitoring import exports, monitors, tallies
from store.monitoring.values import TallyFilter
from store.tables.ledger import ledger
from tests.support.scores import FAIL, PASS, scorer


async def test_a_slow_monitor_reads_only_recent_minutes_but_changes_state_on_its_whole_window(
    db, monkeypatch
):
    scores, earlier, read_from = await scorer(db), now() - timedelta(minutes=30), []
    watched = {"evaluator": {"evaluator_id": "completed", "version": 1}, "where": {"release": "1"}}
    async with db.write() as conn:
        config = MonitorConfig(monitor_id="m", statistic="pass_rate", floor=0.8, **watched)
        await monitors.put(conn, scores.project_id, config)
    quiet = SimpleNamespace(any_for=lambda _: False)
    ctx = SimpleNamespace(db=db, versions=Versions(db), webhooks=quiet, older_parts={})

    async def totals(conn, project_id, filters, real=tallies.totals):
        read_from.append(filters.since)
        return await real(conn, project_id, filters)

    async def check():
        """Returns the state, and whether the older results were read."""
        read_from.clear()
        await check_monitors(ctx)
        async with db.read() as conn:
            return (await monitors.get(conn, scores.project_id, "m")).state, min(read_from) <= minute_of(
                earlier
            )

    monkeypatch.setattr(tallies, "totals", totals)
    monkeypatch.setattr(recent_windows, "SLOW_SECONDS", 0)
    monkeypatch.setattr(recent_windows, "_REST_FACTOR", 10**9)
    await scores.stream([PASS] * 40, earlier, release="1")
    assert [await check(), await check()] == [("ok", True), ("ok", False)]
    # The estimate has not seen the late passes, and alone it would fire.
    await scores.stream([PASS] * 200, earlier, release="1")
    await scores.stream([FAIL] * 30, release="1")
    assert [await check(), await check()] == [("ok", True), ("ok", False)]
    await scores.stream([FAIL] * 200, release="1")
    assert await check() == ("firing", True)


async def test_pruning_keeps_the_sums_recent_entries_and_the_place_of_an_export(db):
    scores, options = await scorer(db), Options(span_retention_days=5, ledger_retention_days=7)
    project_id, old = scores.project_id, ledger.update().values(finished_at=now() - timedelta(days=8))
    await scores.stream([PASS] * 3)
    async with db.write() as conn:
        await tallies.fold(conn)
        await exports.assign_positions(conn, project_id, 10)
    await scores.stream([FAIL])
    async with db.write() as conn:
        await conn.execute(old)
    await scores.stream([PASS])
    await prune_ledger(SimpleNamespace(db=db, options=options))
    async with db.read() as conn:
        kept = (await conn.execute(sa.select(ledger.c.label, ledger.c.position).order_by(ledger.c.id))).all()
        [tally] = (await tallies.totals(conn, project_id, TallyFilter())).values()
    assert kept == [("pass", 3), ("fail", None), ("pass", None)]
    assert (tally.passed, tally.not_passed) == (4, 1)


@pytest.mark.parametrize("span_days", [None, 8])
def test_the_ledger_cannot_be_pruned_while_its_runs_can_be_scored_again(span_days):
    with pytest.raises(ValidationError, match="Set span_retention_days too"):
        Options(span_retention_days=span_days, ledger_retention_days=7)
