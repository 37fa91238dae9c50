"""Records the histories that tests/workflows/test_replay.py replays: `python -m tests.record_histories`.

It adds those that are missing and keeps the rest, which stand for workflows that an upgrade must not strand.
"""

import asyncio
import json
import os
import tempfile
from contextlib import aclosing
from pathlib import Path

from cli.stand_in import replies
from cli.stand_in.server import StandIn
from clients.orchestrator import Orchestrator
from tests.support.client import COMPLETED, GROUNDED
from tests.support.evaluations import asleep, awaiting_approval, mid_call
from tests.support.server import Server
from tests.support.spans import support_run

HISTORIES = Path(__file__).parent / "workflows/histories"


async def free(client, model):
    return await client.result(COMPLETED, await client.ingest(support_run()))


async def retried_with_tools(client, model):
    model.enqueue(
        replies.error(503), replies.text("Prose."), replies.tool_use(("list_steps", {}), ("other", {}))
    )
    return await client.result(
        GROUNDED | {"allowed_tools": ["list_steps"]}, await client.ingest(support_run())
    )


async def withheld(client, model):
    await client.set_policy(model_transcript={"judge_transfer": "deny"})
    return (await client.evaluate(GROUNDED, await client.ingest(support_run()))).json()


async def waiting_for_approval(client, model):
    [approval] = await awaiting_approval(client, model)
    await asleep(client, approval["evaluation_id"], "Wait for approval")
    return approval


async def decided_then_waited_for_money(client, model):
    first, second = await awaiting_approval(client, model, "a", "b")
    await client.set_budget(nanos=1)
    await client.decide(first)
    await client.decide(second, "reject")
    await asleep(client, first["evaluation_id"], "Wait for room in the budget")
    await client.set_budget()
    return first


async def approval_expired(client, model):
    return (await awaiting_approval(client, model, approval_timeout_seconds=1))[0]


async def cancelled_mid_call(client, model):
    running = await mid_call(client, model)
    await client.request("POST", f"/evaluation/evaluations/{running['evaluation_id']}/cancel")
    return running


SCENES = (
    free,
    retried_with_tools,
    withheld,
    waiting_for_approval,
    decided_then_waited_for_money,
    approval_expired,
    cancelled_mid_call,
)


def impersonal(fields):
    """A worker's name holds its host's, and a stack trace holds paths."""
    kept = {name: value for name, value in fields.items() if name not in ("identity", "stackTrace")}
    return kept | {"name": "sticky"} if kept.get("kind") == "TASK_QUEUE_KIND_STICKY" else kept


async def record(server, model, scene):
    model.reset()
    about = await scene(await (await server.project()).allow_judging(), model)
    workflow_id = f"evaluation-{about['evaluation_id']}"
    temporal = await server.temporal()
    if scene is not waiting_for_approval:
        await Orchestrator(temporal, "").ended(workflow_id)
    history = await temporal.get_workflow_handle(workflow_id).fetch_history()
    events = json.loads(history.to_json(), object_hook=impersonal)["events"]
    lines = ",\n".join(json.dumps(event, separators=(",", ":")) for event in events)
    (HISTORIES / f"{scene.__name__}.json").write_text(f'{{"events":[\n{lines}\n]}}\n')


async def main(folder, model):
    async with aclosing(Server(folder, f"sqlite:///{folder}/jurat.db", model.url, None)) as server:
        await server.start()
        for scene in SCENES:
            if not (HISTORIES / f"{scene.__name__}.json").exists():
                await record(server, model, scene)


if __name__ == "__main__":
    for name in [
        name for name in os.environ if name.startswith(("ANTHROPIC_", "JURAT_", "OTEL_", "TEMPORAL_"))
    ]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, StandIn() as model:
        os.environ["XDG_DATA_HOME"] = folder
        asyncio.run(main(Path(folder), model))
