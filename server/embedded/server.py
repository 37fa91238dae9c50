"""Temporal's dev server as a child process, with its data, log and ports in one folder."""

import asyncio
import os
import re
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.client import Client

from jurat.errors import JuratError
from server.embedded.child import start_child, stop_child
from server.embedded.ports import HOST, Ports, free_ports, preferred_ports
from server.embedded.program import find_temporal

RETENTION = timedelta(days=30)
LOG_FILE = "server.log"

_START_ATTEMPTS = 3
_START_SECONDS = 60
_INHERITED_VARIABLES = ("PATH", "HOME", "TMPDIR", "GOMAXPROCS")
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL")
_DYNAMIC_CONFIG = (
    # Without these two, every activity waits 100 ms on the transfer queue.
    "history.transferProcessorMaxPollRPS=1000",
    "system.enableActivityEagerExecution=true",
    # This matcher honours task priorities, but only among the tasks of one partition.
    "matching.useNewMatcher=true",
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
    "frontend.enableServerVersionCheck=false",
)


@dataclass(frozen=True)
class EmbeddedTemporal:
    address: str
    ui_url: str
    pid: int
    log: Path
    _process: Process = field(repr=False)

    async def exited(self) -> None:
        """Returns when the server's process has ended, for whatever reason."""
        await self._process.wait()


@asynccontextmanager
async def embedded_temporal(folder: Path, namespace: str = "default") -> AsyncIterator[EmbeddedTemporal]:
    """Any server already on `folder` is taken for an orphan and replaced, so hold `exclusive` first."""
    program = await find_temporal()
    await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
    await stop_child(folder)
    server = None
    try:
        server = await _start(program, folder, namespace)
        await _raise_retention(server.address, namespace)
        yield server
    finally:
        await stop_child(folder)
        if server:
            await server.exited()


async def _start(program: Path, folder: Path, namespace: str) -> EmbeddedTemporal:
    log = folder / LOG_FILE
    env = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    env["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"
    with suppress(FileNotFoundError):
        log.replace(log.with_suffix(".previous.log"))
    for attempt in range(_START_ATTEMPTS):
        # A server that ends at once has usually lost a port to another process.
        ports = free_ports() if attempt else preferred_ports(folder)
        process = await start_child(folder, _command(program, ports, namespace), env, log)
        if await _becomes_ready(process, ports, log):
            ports.remember(folder)
            ui_url = f"http://{HOST}:{ports.ui}"
            return EmbeddedTemporal(f"{HOST}:{ports.grpc}", ui_url, process.pid, log, process)
        await stop_child(folder)
    raise _start_failure("ended as it started", log)


def _command(program: Path, ports: Ports, namespace: str) -> list[str]:
    return [
        *(str(program), "server", "start-dev", "--db-filename=temporal.db", f"--namespace={namespace}"),
        *(f"--ip={HOST}", f"--port={ports.grpc}", f"--ui-port={ports.ui}"),
        *(f"--sqlite-pragma={pragma}" for pragma in _PRAGMAS),
        *(f"--dynamic-config-value={setting}" for setting in _DYNAMIC_CONFIG),
    ]


async def _becomes_ready(process: Process, ports: Ports, log: Path) -> bool:
    """Waits for the child's own announcement, because an answer on its port could be another Temporal's."""
    announcement = re.compile(rb"UI: +http://\S+:%d\b" % ports.ui)
    try:
        async with asyncio.timeout(_START_SECONDS):
            while process.returncode is None:
                if announcement.search(await asyncio.to_thread(log.read_bytes)):
                    return True
                await asyncio.sleep(0.02)
    except TimeoutError:
        raise _start_failure(f"was not ready after {_START_SECONDS} s", log) from None
    return False


def _start_failure(what: str, log: Path) -> JuratError:
    return JuratError(
        f"The embedded Temporal {what}. Its log, {log}, says why. "
        "Mend that and try again, or set JURAT_TEMPORAL_ADDRESS to a running Temporal."
    )


async def _raise_retention(address: str, namespace: str) -> None:
    client = await Client.connect(address, namespace=namespace)
    config = NamespaceConfig()
    config.workflow_execution_retention_ttl.FromTimedelta(RETENTION)
    request = UpdateNamespaceRequest(namespace=namespace, config=config)
    await client.workflow_service.update_namespace(request, retry=True)
