import asyncio

import httpx2
import pytest

from tests.support.client import COMPLETED, GROUNDED
from tests.support.databases import POSTGRES
from tests.support.sampling import RULES, scored_refs, selected, set_rule
from tests.support.spans import PROTOBUF, agent, chat, trace
from tests.support.waiting import until

pytestmark = pytest.mark.slow

FREE_RATE, JUDGE_RATE = 0.05, 0.015
PATIENCE = 600


@pytest.mark.skipif(not POSTGRES, reason="Set JURAT_TEST_POSTGRES.")
@pytest.mark.timeout(2 * PATIENCE)
async def test_through_kills_exactly_the_selected_runs_are_scored_within_the_budget(deploy):
    server = await deploy("serve", "serve", "worker", "worker")
    apis, workers = server.processes[:2], server.processes[2:]
    jurat = await (await server.project()).allow_judging()
    runs = [trace(agent(chat(question="Where is it?", answer="It has shipped."))) for _ in range(2000)]
    run_ids = [run.run_id for run in runs]
    judged = selected(run_ids, JUDGE_RATE)
    cap = len(judged) * 3 // 4
    await jurat.set_budget(cap)
    free = await set_rule(jurat, COMPLETED, FREE_RATE, per_tick_limit=5)
    judge = await set_rule(jurat, GROUNDED, JUDGE_RATE, per_tick_limit=2)

    async def export(batch, turn):
        """As an exporter does, it sends again whatever was not acknowledged."""
        body, headers = (
            b"".join(run.body() for run in batch),
            {"Authorization": f"Bearer {jurat.key}", **PROTOBUF},
        )
        for api in (apis[turn % 2], apis[1 - turn % 2]):
            try:
                return (
                    await server.http.post(f"{api.url}/v1/traces", content=body, headers=headers)
                ).raise_for_status()
            except httpx2.TransportError:
                continue
        raise AssertionError("Neither API answered.")

    async def at_work():
        return any(rule["running"] for rule in await jurat.items(RULES))

    for index, (group, role) in enumerate([(workers, "worker"), (apis, "serve"), (workers, "worker")]):
        share = runs[index::3]
        exports = asyncio.gather(*(export(share[turn::10], turn) for turn in range(10)))
        await until(at_work, PATIENCE)
        await group[0].kill()
        await exports
        group[:] = [group[-1], await server.start(role)]
        assert (await jurat.budget())["consumed_today"] <= cap

    async def settled(over_budget):
        await asyncio.sleep(0.3)
        rules = {rule["rule_id"]: rule for rule in await jurat.items(RULES)}
        idle = all((r["runs_seen"], r["backlog"], r["running"]) == (2000, 0, 0) for r in rules.values())
        return idle and rules[judge["rule_id"]]["over_budget"] == over_budget

    await until(lambda: settled(len(judged) - cap), PATIENCE)
    assert (await jurat.budget())["consumed_today"] == cap
    await jurat.set_budget(len(judged))
    await until(lambda: settled(0), PATIENCE)
    for rule in (free, judge):
        scored = await scored_refs(jurat, evaluator_id=rule["evaluator"]["evaluator_id"])
        assert scored == sorted(selected(run_ids, rule["sampling_rate"]))
    assert (await jurat.budget())["consumed_today"] == len(judged)
