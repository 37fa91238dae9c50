import asyncio
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from datetime import timedelta

import httpx2
import pytest
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import (
    DescribeNamespaceRequest,
    DescribeTaskQueueRequest,
    PollWorkflowTaskQueueRequest,
)
from temporalio.client import Client
from temporalio.common import Priority

from jurat.errors import JuratError
from server.embedded.child import PID_FILE, stop_child
from server.embedded.lock import exclusive
from server.embedded.ports import Ports, preferred_ports
from server.embedded.server import embedded_temporal
from tests.support.waiting import until

pytestmark = pytest.mark.slow

HOLDER = """
import asyncio, pathlib, sys
from server.embedded.lock import exclusive
from server.embedded.server import embedded_temporal

async def hold(folder):
    with exclusive(folder):
        async with embedded_temporal(folder) as server:
            print(server.address, flush=True)
            await server.exited()

asyncio.run(hold(pathlib.Path(sys.argv[1])))
"""


@asynccontextmanager
async def held_elsewhere(folder, root):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", HOLDER, str(folder)),
        cwd=root,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    try:
        yield process, (await process.stdout.readline()).decode().strip()
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
        await stop_child(folder)


async def test_a_server_has_its_namespace_ui_wal_and_priorities(tmp_path):
    folder = tmp_path / "my data" / "temporal"
    async with embedded_temporal(folder, "jurat") as server, httpx2.AsyncClient(timeout=60) as http:
        client = await Client.connect(server.address, namespace="jurat")
        service = client.workflow_service
        described = await service.describe_namespace(DescribeNamespaceRequest(namespace="jurat"))
        assert described.config.workflow_execution_retention_ttl.ToTimedelta() == timedelta(days=30)
        assert server.address.startswith("127.0.0.1:")
        assert (await http.get(server.ui_url, follow_redirects=True)).status_code == 200
        with closing(sqlite3.connect(folder / "temporal.db")) as database:
            assert database.execute("pragma journal_mode").fetchone() == ("wal",)

        for number in range(12):
            await client.start_workflow("w", id=f"bulk-{number}", task_queue="q", priority=Priority(5))
        await client.start_workflow("w", id="urgent", task_queue="q", priority=Priority(1))
        await until(lambda: backlog_is(service, 13))
        poll = PollWorkflowTaskQueueRequest(namespace="jurat", task_queue=TaskQueue(name="q"))
        first = [(await service.poll_workflow_task_queue(poll)).workflow_execution for _ in range(3)]
        assert "urgent" in [execution.workflow_id for execution in first]
    with pytest.raises(ProcessLookupError):
        os.kill(server.pid, 0)


async def backlog_is(service, count):
    request = DescribeTaskQueueRequest(
        namespace="jurat", task_queue=TaskQueue(name="q"), task_queue_type=1, report_stats=True
    )
    return (await service.describe_task_queue(request)).stats.approximate_backlog_count == count


async def test_after_kill_9_the_orphan_is_replaced_and_its_data_found(tmp_path, pytestconfig):
    async with held_elsewhere(tmp_path, pytestconfig.rootpath) as (holder, address):
        await (await Client.connect(address)).start_workflow("w", id="kept", task_queue="q")
        orphan = int((tmp_path / PID_FILE).read_text())
        with pytest.raises(JuratError, match="Another `jurat dev`"), exclusive(tmp_path):
            pass
        holder.kill()
        await holder.wait()
        with exclusive(tmp_path):
            async with embedded_temporal(tmp_path) as server:
                assert server.pid != orphan
                client = await Client.connect(server.address)
                assert (await client.get_workflow_handle("kept").describe()).workflow_type == "w"
                os.kill(server.pid, signal.SIGKILL)
                await server.exited()


async def test_ctrl_c_stops_the_server(tmp_path, pytestconfig):
    async with held_elsewhere(tmp_path, pytestconfig.rootpath) as (holder, _):
        holder.send_signal(signal.SIGINT)
        await holder.wait()
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / PID_FILE).read_text()), 0)


async def test_a_stranger_with_the_old_pid_is_left_alone(tmp_path):
    stranger = await asyncio.create_subprocess_exec("cat", stdin=subprocess.PIPE, start_new_session=True)
    (tmp_path / PID_FILE).write_text(str(stranger.pid))
    await stop_child(tmp_path)
    stranger.stdin.close()
    assert await stranger.wait() == 0


async def test_a_server_that_cannot_start_names_its_log(tmp_path):
    (tmp_path / "temporal.db").write_text("This is no database. " * 100)
    with pytest.raises(JuratError, match=r"ended as it started.*server\.log"):
        async with embedded_temporal(tmp_path):
            pass


def test_remembered_ports_are_used_unless_they_are_taken(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        ports = Ports(grpc=one.getsockname()[1], ui=two.getsockname()[1])
        ports.remember(tmp_path)
        assert preferred_ports(tmp_path).grpc != ports.grpc
    assert preferred_ports(tmp_path) == ports


def test_a_data_folder_that_cannot_be_made_names_the_remedy(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(JuratError, match="--data-dir"), exclusive(tmp_path / "file" / "data"):
        pass
