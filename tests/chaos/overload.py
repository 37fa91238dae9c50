"""A chaos run that never waits for Jurat to catch up.

Two projects ask for several times what a rate-limited provider takes, and a rule adds more. The run begins on
the first release, and upgrades while work is queued and approvals are open. Then the newer kinds of
evaluator join in, and every part is killed once.
"""

import asyncio
import json
import random
import shutil
import subprocess
import sys
from contextlib import suppress

from tests.chaos.cluster import PARTS, running_cluster
from tests.chaos.model import RateLimitedModel
from tests.chaos.storm import aftermath
from tests.chaos.traffic import CAPS, MAX_COST_NANOS, Traffic, Witnessed
from tests.support.client import GROUNDED, INTENT, Jurat
from tests.support.sampling import set_rule
from tests.support.scripted_model.server import ScriptedModel
from tests.support.server import ROOT
from tests.support.waiting import until

FIRST_RELEASE = "fe87a82"
CALLS_A_SECOND = 5
_REQUESTS_A_SECOND = 20
_SHARE_WITHIN_BUDGET = 0.75
"""Expressions and functions are free, so a higher cap would never be reached."""
_SAMPLED = "sampled"
_EXPRESSION = {"expression": "tool_calls.exists(c, c.name == 'lookup_order')"}
_FUNCTION = (
    "from jurat import check\n\n@check\ndef looked_up(run) -> bool:\n    return bool(run.tool_calls)\n"
)


async def overload(folder, seed, evaluations, say=lambda _: None):
    """Gives the `Aftermath`."""
    chance, script, witnessed = random.Random(seed), RateLimitedModel(seed, CALLS_A_SECOND), Witnessed()
    options = {"release": _first_release(folder), "config": _function_server(folder)}
    with ScriptedModel(script) as model:
        async with running_cluster(folder, model.url, "cli.main", **options) as cluster:
            projects = [await _project(cluster, "orgs", "shop"), await _project(cluster, "projects", "help")]
            await projects[0].set_budget(int(evaluations * _SHARE_WITHIN_BUDGET), 200 * MAX_COST_NANOS)
            caps, clients = await projects[0].budget(), [Traffic(each, seed, witnessed) for each in projects]
            for client in clients:
                await client.prepare()
            ruled = await projects[1].evaluator(GROUNDED, **CAPS)
            await set_rule(projects[1], ruled, filters={"agent_name": _SAMPLED})
            async with asyncio.TaskGroup() as tasks:
                endless = [tasks.create_task(client.keep_deciding()) for client in clients]
                async with asyncio.TaskGroup() as asking:
                    await _flood(asking, clients, range(evaluations // 3))
                    say(f"Upgrading from {FIRST_RELEASE}, with {await _unfinished(clients)} unfinished.")
                    await cluster.upgrade(ROOT)
                    for jurat, client in zip(projects, clients, strict=True):
                        client.evaluators += await _newer_kinds(jurat)
                    asking.create_task(_flood(asking, clients, range(evaluations // 3, evaluations)))
                    for victim in chance.sample(PARTS, len(PARTS)):
                        await asyncio.sleep(chance.uniform(3, 8))
                        say(f"Killing {victim}, with {await _unfinished(clients)} unfinished.")
                        await cluster.kill_and_restart(victim, chance.uniform(0, 3))
                await _drain(projects[1], clients, ruled, seconds=180 + 3 * evaluations / CALLS_A_SECOND)
                for task in endless:
                    task.cancel()
            say(f"The provider refused {script.refused} calls, and took {script.calls.total()}.")
            return await aftermath(cluster.server, witnessed, caps, script)


def _first_release(folder):
    archive = folder / "first-release.tar"
    subprocess.run(["git", "archive", "--output", archive, FIRST_RELEASE], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder / "first-release")
    return folder / "first-release"


def _function_server(folder):
    (folder / "checks.py").write_text(_FUNCTION)
    command = json.dumps([sys.executable, "-m", "cli.main", "checks", "serve", str(folder / "checks.py")])
    return f"[tool_servers.own]\ncommand = {command}\nenv = {{ PYTHONPATH = {json.dumps(str(ROOT))} }}\n"


async def _project(cluster, group, name):
    jurat = Jurat(cluster.server, json.loads(await cluster.command(group, "create", name, "--json"))["key"])
    await jurat.set_policy()
    return jurat


async def _newer_kinds(jurat):
    return [
        await jurat.evaluator(INTENT, max_cost_nanos=MAX_COST_NANOS),
        await jurat.evaluator(_EXPRESSION),
        await jurat.evaluator({"check": "own__looked_up"}, kind="code"),
    ]


async def _flood(tasks, clients, numbers):
    """The first project asks for four in five. The second also sends runs for its rule."""
    for number in numbers:
        tasks.create_task(clients[number % 5 == 0].ask(number))
        if number % 10 == 0:
            tasks.create_task(clients[1].send(f"case-{10**6 + number}", name=_SAMPLED))
        await asyncio.sleep(1 / _REQUESTS_A_SECOND)


async def _unfinished(clients):
    return sum([await client.unfinished() for client in clients])


async def _drain(jurat, clients, ruled, seconds):
    async def has_ended():
        await asyncio.sleep(2)
        return not await _unfinished(clients)

    with suppress(TimeoutError):  # The checks name what has not ended.
        await until(has_ended, seconds)
        # The rule retries what failed, and nothing may be running while the checks read the database.
        await set_rule(jurat, ruled, filters={"agent_name": _SAMPLED}, enabled=False)
        await until(has_ended, seconds)
