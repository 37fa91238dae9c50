import asyncio
from datetime import timedelta

from engine.monitoring.events import EventType
from engine.monitoring.monitors import MonitorConfig
from store.database import now
from store.monitoring import deliveries, monitors, tallies
from store.monitoring.values import TallyFilter
from tests.support.scores import FAIL, scorer


async def test_of_two_workers_that_find_one_change_one_makes_it(db):
    scores = await scorer(db)
    await scores.stream([FAIL] * 30)
    config = MonitorConfig(monitor_id="m", evaluator={"evaluator_id": "completed", "version": 1}, floor=0.8)
    async with db.write() as conn:
        await monitors.put(conn, scores.project_id, config.fitted_to(scores.version.definition))
        [seen] = await monitors.list_all(conn)
        [window] = (await tallies.totals(conn, scores.project_id, TallyFilter())).values()
        found = seen.after(window, now())

    async def move():
        async with db.write() as conn:
            return await monitors.update_state(conn, seen, found)

    assert found.announced == "firing"
    assert sorted(await asyncio.gather(move(), move())) == [False, True]


async def test_a_delivery_is_taken_by_one_worker_until_its_lease_ends(db):
    async def take(lease):
        async with db.write() as conn:
            return await deliveries.take_due(conn, "team", 10, lease)

    async with db.write() as conn:
        await deliveries.add(conn, "project", ["team"], "msg_1", EventType.RESULT_FAILED, "{}")
    await take(timedelta(0))
    one, other = await asyncio.gather(take(timedelta(hours=1)), take(timedelta(hours=1)))
    assert [(delivery.message_id, delivery.attempts) for delivery in one + other] == [("msg_1", 2)]
