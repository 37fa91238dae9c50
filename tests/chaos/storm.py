"""One chaos run. The seed fixes what is killed, in which order and for how long, and the model's faults."""

import asyncio
import random
from contextlib import suppress

from tests.chaos import checks
from tests.chaos.cluster import PARTS, running_cluster
from tests.chaos.model import UnreliableModel
from tests.chaos.traffic import MAX_COST_NANOS, Traffic, gated_cases
from tests.support.leaks import decoded_history
from tests.support.scripted_model.server import ScriptedModel
from tests.support.waiting import until

_SHARE_WITHIN_BUDGET = 0.95
_SECONDS_BETWEEN_REQUESTS = 0.1
_SECONDS_TO_DRAIN = 180
_MOST_CARRIED_OVER = 40
"""Unfinished evaluations that the next batch may meet. `overload` sets no such limit."""


async def storm(folder, seed, evaluations, rounds, entry="cli.main", say=lambda _: None):
    """Each round kills every part once. Gives the `Aftermath`."""
    chance, script = random.Random(seed), UnreliableModel(seed)
    victims = [part for _ in range(rounds) for part in chance.sample(PARTS, len(PARTS))] or [None]
    with ScriptedModel(script) as model:
        async with running_cluster(folder, model.url, entry) as cluster:
            jurat = await cluster.server.project()
            await jurat.set_policy()
            await jurat.set_budget(int(evaluations * _SHARE_WITHIN_BUDGET), 200 * MAX_COST_NANOS)
            caps, traffic = await jurat.budget(), Traffic(jurat, seed)
            await traffic.prepare()
            async with asyncio.TaskGroup() as tasks:
                endless = [
                    tasks.create_task(traffic.keep_sending()),
                    tasks.create_task(traffic.keep_deciding()),
                ]
                for index, victim in enumerate(victims):
                    await _drain(traffic, _MOST_CARRIED_OVER)
                    batch = range(index, evaluations, len(victims))
                    await _batch(cluster, traffic, batch, victim, chance)
                    say(f"{len(traffic.witnessed.evaluation_ids)} asked for; killed and restarted: {victim}")
                await _drain(traffic, 0)
                for task in endless:
                    task.cancel()
            return await aftermath(cluster.server, traffic.witnessed, caps, script)


async def _batch(cluster, traffic, numbers, victim, chance):
    """The kill comes part of the way through, so that it meets work at every stage."""
    kill_after, seconds_down = chance.choice(numbers[len(numbers) // 3 :]), chance.uniform(0, 3)
    async with asyncio.TaskGroup() as tasks:
        for number in numbers:
            tasks.create_task(traffic.ask(number))
            await asyncio.sleep(_SECONDS_BETWEEN_REQUESTS)
            if victim and number == kill_after:
                tasks.create_task(cluster.kill_and_restart(victim, seconds_down))


async def _drain(traffic, most):
    async def few_enough():
        await asyncio.sleep(0.5)
        return await traffic.unfinished() <= most

    with suppress(TimeoutError):  # The checks name what has not ended.
        await until(few_enough, _SECONDS_TO_DRAIN)


async def aftermath(server, witnessed, caps, script):
    stored, temporal = await checks.stored(server.db), await server.temporal()
    names = {row.workflow_id for row in (*stored["evaluations"], *stored["charges"])}
    names |= {workflow.id async for workflow in temporal.list_workflows()}
    return checks.Aftermath(
        witnessed=witnessed,
        caps=caps,
        cases_sent_to_the_model=set(script.calls),
        gated_cases_run=gated_cases(server),
        histories={name: await decoded_history(temporal, name) for name in names},
        logs=server.logs(),
        **stored,
    )
