import asyncio
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from engine.evaluations.identity import Origin
from engine.evaluations.outcomes import ErrorType, Failed, Label, Scored, Unmeasured
from engine.monitoring.summaries import Tally, minute_of, start_of
from store.monitoring import tallies
from store.monitoring.values import TallyFilter
from tests.support.databases import POSTGRES, noted_statements
from tests.support.scores import FAIL, PASS, scorer

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
BROKE, UNMEASURED = Failed(ErrorType.TIMEOUT), Unmeasured(("run.status",))


@pytest.fixture
async def scores(db):
    return await scorer(db)


async def total(scores, **selection):
    async with scores.db.read() as conn:
        found = await tallies.totals(conn, scores.project_id, TallyFilter(**selection))
    return next(iter(found.values()), Tally())


async def fold(scores):
    async with scores.db.write() as conn:
        await tallies.fold(conn)


@pytest.fixture(params=["folded", "not yet folded"])
def tick(request, scores):
    return (lambda: fold(scores)) if request.param == "folded" else lambda: asyncio.sleep(0)


async def test_an_outcome_with_no_score_is_counted_but_is_not_a_zero(scores, tick):
    await scores.stream([PASS, PASS, PASS, FAIL, UNMEASURED, BROKE])
    await tick()
    tally = await total(scores)
    assert (tally.subjects, tally.scored, tally.unmeasured, tally.failed) == (6, 4, 1, 1)
    assert tally.mean.estimate == tally.pass_rate.estimate == 0.75


async def test_trials_and_experiments_stay_out(scores):
    await scores.stream([PASS], origin=Origin.TRIAL)
    await scores.stream([PASS], origin=Origin.EXPERIMENT)
    assert await total(scores) == Tally()


async def test_a_subject_counts_once_by_its_latest_outcome(scores, tick):
    [run_id] = await scores.runs(1)
    seen = []
    for outcome in (BROKE, UNMEASURED, FAIL, BROKE, PASS):
        await scores.execute(run_id, outcome)
        await tick()
        tally = await total(scores)
        seen.append((tally.subjects, tally.failed, tally.unmeasured, tally.mean and tally.mean.estimate))
    # The refresh that broke down left the earlier result standing.
    assert seen == [(1, 1, 0, None), (1, 0, 1, None), (1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 1)]


async def test_a_page_counts_once_however_often_it_is_stored(scores, tick):
    first, second = await scores.runs(2)
    for workflow_id, outcome in (("one", UNMEASURED), ("one", UNMEASURED), ("two", FAIL), ("two", FAIL)):
        async with scores.db.write() as conn:
            await scores.put(conn, {first: PASS, second: outcome}, workflow_id=workflow_id)
        await tick()
    tally = await total(scores)
    assert (tally.subjects, tally.passed, tally.not_passed) == (2, 1, 1)


async def test_any_window_adds_up_to_the_scores_within_it(scores):
    rng, start, given = random.Random(1), minute_of(NOON), []
    for batch in range(30):
        minute, values = start + rng.randrange(300), [rng.random() for _ in range(3)]
        given += [(minute, value) for value in values]
        at = start_of(minute) + timedelta(seconds=rng.randrange(59))
        await scores.stream([Scored(value, Label.PASS, "") for value in values], at, release="a")
        if batch in (10, 20):
            await fold(scores)
    for _ in range(20):
        since, until = sorted(rng.sample(range(start, start + 300), 2))
        values = [value for minute, value in given if since <= minute < until]
        for where in ({}, {"release": "a"}):
            tally = await total(scores, since=since, until=until, where=where)
            assert (tally.scored, tally.total) == (len(values), pytest.approx(sum(values)))
            assert (tally.smallest, tally.largest) == (min(values, default=None), max(values, default=None))
    for step in (5, 60, 90, 120):
        async with scores.db.read() as conn:
            [periods] = (await tallies.by_period(conn, scores.project_id, TallyFilter(), step)).values()
        expected = Counter(minute - minute % step for minute, _ in given)
        assert {minute: tally.scored for minute, tally in periods.items()} == expected


async def test_slices_keep_the_runs_that_have_no_value(scores):
    await scores.stream([PASS, PASS, FAIL], release="1.0")
    await scores.stream([FAIL, FAIL], release="1.1")
    await scores.stream([PASS])
    async with scores.db.read() as conn:
        [groups] = (await tallies.by_slice(conn, scores.project_id, TallyFilter(), "release", 10)).values()
    assert [(value, t.passed, t.scored) for value, t in groups.items()] == [
        ("1.0", 2, 3),
        ("1.1", 0, 2),
        (None, 1, 1),
    ]


async def test_folding_beside_writers_and_other_folders_loses_and_doubles_nothing(scores):
    async def retry(run_id):
        for outcome in (BROKE, FAIL, PASS):
            await scores.execute(run_id, outcome)

    async def keep_folding():
        while not writers.done():
            await fold(scores)

    writers = asyncio.gather(*map(retry, await scores.runs(12)))
    await asyncio.gather(writers, keep_folding(), keep_folding())
    await fold(scores)
    tally = await total(scores)
    assert (tally.subjects, tally.passed, tally.total) == (12, 12, 12)
    async with scores.db.read() as conn:
        assert not await tallies.has_untallied(conn)


async def test_a_page_keeps_every_digit_of_a_score(scores):
    await scores.stream([Scored(0.1 + 0.2, Label.FAIL, 'A "quoted" \\ note, café.')])
    assert (await total(scores)).total == 0.1 + 0.2


@pytest.mark.skipif(not POSTGRES, reason="test_ticking checks SQLite's plans.")
async def test_postgresql_sums_up_without_reading_the_ledger(scores, database_url):
    await scores.stream([PASS] * tallies.FOLD_PAGE)
    await fold(scores)
    async with scores.db.read() as conn:
        with noted_statements() as statements:
            await tallies.has_untallied(conn)
            await tallies.totals(conn, scores.project_id, TallyFilter())
    async with await psycopg.AsyncConnection.connect(database_url, autocommit=True) as own:
        await own.execute("VACUUM ANALYZE ledger")
        plans = [await (await own.execute(f"EXPLAIN {sql}", values)).fetchall() for sql, values in statements]
    assert ["ix_ledger_untallied" in str(plan) for plan in plans] == [True, True]


async def test_a_run_that_arrives_in_the_last_moment_of_a_minute_belongs_to_that_minute(db):
    scores, at = await scorer(db), NOON + timedelta(seconds=59.9)
    await scores.stream([PASS], at)
    async with db.read() as conn:
        [minutes] = (await tallies.by_period(conn, scores.project_id, TallyFilter(), 1)).values()
    assert list(minutes) == [minute_of(at)]
