"""PostgreSQL, Temporal, an API and two workers, any of which can be killed and started again."""

import asyncio
import os
import signal
import sys
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from server.embedded.server import embedded_temporal
from tests.support.postgres import Postgres
from tests.support.server import ROOT, Server, cold_start

PARTS = ("worker 1", "worker 2", "api", "temporal", "postgres")
EVALUATION_SECONDS = 20


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self._folder, self._processes = stack, folder, {}

    async def start(self, model_url, entry, release=ROOT, config=""):
        """`release` is a folder with Jurat's source."""
        self.postgres = await self._stack.enter_async_context(Postgres())
        self._temporal_stack = await self._stack.enter_async_context(AsyncExitStack())
        await self._start("temporal")
        server = Server(
            self._folder,
            self.postgres.url,
            model_url,
            self._temporal.address,
            config,
            evaluation_timeout_seconds=EVALUATION_SECONDS,
            tick_seconds=1,
        )
        server.entry, server.launch = entry, cold_start
        self.server = await self._stack.enter_async_context(aclosing(server))
        await self.upgrade(release)

    async def upgrade(self, release):
        """Stops Jurat's processes, migrates, and starts those of another release, as the manual says to."""
        await asyncio.gather(*(process.stop() for process in self._processes.values()))
        self.server.env["PYTHONPATH"] = str(release)
        await self.command("migrate")
        await asyncio.gather(*map(self._start, PARTS[:3]))

    async def command(self, *arguments):
        """Runs a command of the current release, and gives what it printed."""
        command = (sys.executable, "-m", "cli.main", *arguments)
        options = {"env": self.server.env, "cwd": self._folder, "stdout": asyncio.subprocess.PIPE}
        process = await asyncio.create_subprocess_exec(*command, **options)
        printed, _ = await process.communicate()
        assert process.returncode == 0, arguments
        return printed

    async def kill_and_restart(self, part, seconds_down):
        if part == "postgres":
            await self.postgres.crash()
        elif part == "temporal":
            os.kill(self._temporal.pid, signal.SIGKILL)
            await self._temporal_stack.aclose()
        else:
            await self._processes[part].kill()
        await asyncio.sleep(seconds_down)
        await self._start(part)

    async def _start(self, part):
        if part == "postgres":
            await self.postgres.start()
        elif part == "temporal":
            started = embedded_temporal(self._folder / "temporal")
            self._temporal = await self._temporal_stack.enter_async_context(started)
        else:
            self._processes[part] = await self.server.start("serve" if part == "api" else "worker")


@asynccontextmanager
async def running_cluster(folder, model_url, entry, **options):
    async with AsyncExitStack() as stack:
        cluster = Cluster(stack, folder)
        await cluster.start(model_url, entry, **options)
        yield cluster
