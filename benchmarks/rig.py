"""What one row runs on: a Temporal, a database and a scripted model, all new."""

import tempfile
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from pathlib import Path

import psutil

from server.embedded.server import embedded_temporal
from tests.support.databases import fresh_database
from tests.support.scripted_model.server import ScriptedModel
from tests.support.server import Server, cold_start

_USUAL = {"tick_seconds": 5, "retry_seconds": 1, "search": False}
"""The defaults, which a test server shortens. Only the settle time stays at zero.

The search index has a row of its own. In any other, its backlog would slow the reference too.
"""


@dataclass(frozen=True)
class Plan:
    scale: float
    phoenix: Path | None
    pydantic_evals: Path | None

    def of(self, amount):
        return max(2, round(amount * self.scale))


class Rig:
    def __init__(self, plan, cluster):
        self.plan, self.cluster = plan, cluster

    async def __aenter__(self):
        async with AsyncExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jurat-bench-")))
            self.model = stack.enter_context(ScriptedModel())
            self.temporal = await stack.enter_async_context(embedded_temporal(self.folder / "temporal"))
            url = stack.enter_context(fresh_database(self.folder, self.cluster and self.cluster.url))
            server = Server(self.folder, url, self.model.url, self.temporal.address, **_USUAL)
            server.launch = cold_start
            self.server = await stack.enter_async_context(aclosing(server))
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *failure):
        await self._stack.__aexit__(*failure)

    async def start(self):
        """Starts `jurat dev`, and gives a project that may judge without limit."""
        self.process = await self.server.start()
        jurat = await self.server.project()
        await jurat.set_policy()
        await jurat.set_budget(10**6)
        return jurat

    def cpu_seconds(self, **others):
        """So far, by part. `others` are further process ids."""
        pids = {"Jurat": self.process.pid, "Temporal": self.temporal.pid, **others}
        used = {part: sum(psutil.Process(pid).cpu_times()[:2]) for part, pid in pids.items()}
        if self.cluster:
            first = psutil.Process(self.cluster.pid)
            used["PostgreSQL"] = sum(sum(each.cpu_times()[:4]) for each in (first, *first.children()))
        return {**used, "clients": sum(psutil.Process().cpu_times()[:2])}
