"""Jurat as real processes, on a real database and a real Temporal. Only the model is scripted."""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
from pathlib import Path

import httpx2
from temporalio.client import Client

from engine.access import Scope
from server.embedded.child import stop_child
from store.database import Database
from store.tenancy import keys, projects
from tests.support import tool_server
from tests.support.client import Jurat
from tests.support.forks import Fork
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
QUICK = {"settle_seconds": 0, "tick_seconds": 0.2, "retry_seconds": 0.05, "check_seconds": 1}
_READY = {"dev": "Temporal's UI|Data ", "serve": "is serving at", "worker": "worker started"}


def cold_start(module, arguments, env, log):
    with log.open("ab") as file:
        streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
        return subprocess.Popen(
            [sys.executable, "-m", module, *arguments], env=env, cwd=log.parent, **streams
        )


class Process:
    def __init__(self, arguments, env, log, entry="cli.main", launch=cold_start):
        self.log = log
        log.write_bytes(b"")
        self._popen = launch(entry, arguments, env, log)
        self.pid = self._popen.pid

    async def says(self, pattern):
        def found():
            running = self._popen.poll() is None
            match = re.search(pattern, self.log.read_text())
            assert match or running, self.log.read_text()
            return match

        return await until(found, 120)

    async def stop(self, how=signal.SIGTERM):
        """Gives the exit code."""
        self._popen.send_signal(how)
        await until(lambda: self._popen.poll() is not None)
        return self._popen.poll()

    async def kill(self):
        await self.stop(signal.SIGKILL)


class Server:
    """A deployment: one database and task queue, and any processes on them.

    `settings` are the JURAT_* variables in lower case, `config` is TOML, and a `temporal_address` of None has
    `jurat dev` embed its own. The tool server `test` is always there, and its tool `gated` needs approval.
    """

    entry = "cli.main"
    launch = Fork

    def __init__(self, folder, database_url, model_url, temporal_address, config="", env=None, **settings):
        self.folder, self.database_url, self.temporal_address = folder, database_url, temporal_address
        self.tool_log = folder / "tool-calls.jsonl"
        self.db = Database(database_url)
        self.http = httpx2.AsyncClient(
            timeout=200, trust_env=False, limits=httpx2.Limits(max_connections=None)
        )
        self.processes, self.url, self.grpc_url = [], None, None
        (folder / "jurat.toml").write_text(
            f"{config}\n[tool_servers.test]\ncommand = {json.dumps(tool_server.command(self.tool_log))}\n"
            "[tool_servers.test.tools.gated]\nrequires_approval = true\n"
        )
        self.env = {
            **os.environ,
            "PYTHONPATH": str(ROOT),
            "PYTHONUNBUFFERED": "1",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": model_url,
        }
        self.configure(
            config=folder / "jurat.toml",
            data_dir=folder / "data",
            database_url=database_url,
            temporal_address=temporal_address or "",
            temporal_task_queue=f"jurat-{secrets.token_hex(4)}",
            **QUICK,
        )
        self.configure(**settings)
        self.env |= env or {}

    def configure(self, **settings):
        """For the processes that start from now on."""
        for name, value in settings.items():
            self.env[f"JURAT_{name.upper()}"] = (
                json.dumps(value) if isinstance(value, dict | list) else str(value)
            )

    async def start(self, role="dev"):
        """`dev`, `serve` or `worker`. Requests go to the API that started last."""
        arguments = [role] if role == "worker" else [role, "--port", "0"]
        log = self.folder / f"{role}-{len(self.processes)}.log"
        process = Process(arguments, self.env, log, self.entry, self.launch)
        self.processes.append(process)
        await process.says(_READY[role])
        if role != "worker":
            process.url = self.url = (await process.says(r"(?:API|serving at) +(http://\S+)"))[1]
            served = re.search(r"over gRPC(?: at)? +(http://\S+)", log.read_text())
            self.grpc_url = served and served[1]
        return process

    async def project(self, organisation=None):
        """A new project, in a new organisation unless one is named. An organisation has its first's name."""
        name, key = f"project-{secrets.token_hex(4)}", keys.new_secret()
        async with self.db.write() as conn:
            if organisation:
                project = await projects.create_project(conn, name, organisation)
            else:
                project = await projects.create_organisation(conn, name, name)
            await keys.add(conn, project.project_id, "test", Scope, key)
        return Jurat(self, key, project)

    async def temporal(self):
        if self.temporal_address:
            return await Client.connect(self.temporal_address)
        ports = json.loads((self.folder / "data/temporal/ports.json").read_text())
        return await Client.connect(f"127.0.0.1:{ports['grpc']}")

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes)

    def tool_calls(self):
        return tool_server.calls(self.tool_log)

    async def aclose(self):
        await self.http.aclose()
        for process in self.processes:
            await process.stop()
        if (self.folder / "data/temporal").exists():
            await stop_child(self.folder / "data/temporal")
        await self.db.aclose()
