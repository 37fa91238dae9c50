import asyncio
import re
import socket
from contextlib import AsyncExitStack, aclosing
from types import SimpleNamespace

import pytest
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

from clients.metrics import Metrics
from engine.access import Scope
from engine.options import Options
from jurat.errors import JuratError
from server.grpc_port import served_grpc
from server.process import listen, url_of
from services.tenancy.key_use import KeyUse
from services.traces import ingestion
from store.database import Database
from store.schema import migrate
from store.tenancy import keys, projects
from tests.support.captures import READER
from tests.support.client import Jurat
from tests.support.grpc_client import METHODS, call, export_a_run
from tests.support.metrics import log_lines
from tests.support.spans import support_run
from tests.support.waiting import until

KEY = "a-test-key"


@pytest.fixture
async def receiver(db):
    """The gRPC port alone, in this process."""
    async with db.write() as conn:
        project = await projects.create_organisation(conn, "acme", "shop")
        await keys.add(conn, project.project_id, "test", Scope, KEY)
    ctx = SimpleNamespace(db=db, options=Options(), reader=READER, metrics=Metrics(), key_use=KeyUse(db))
    async with aclosing(ctx.key_use), AsyncExitStack() as stack:
        listener = stack.enter_context(listen("127.0.0.1", 0))
        port = await stack.enter_async_context(served_grpc(ctx, listener, 0))
        yield SimpleNamespace(ctx=ctx, url=url_of(listener, port), stop=stack.aclose)


@pytest.fixture
def held(monkeypatch):
    """Holds each export just before it is stored."""
    gate, receive = SimpleNamespace(reached=asyncio.Event(), opened=asyncio.Event()), ingestion.receive

    async def when_opened(*arguments):
        gate.reached.set()
        await gate.opened.wait()
        return await receive(*arguments)

    monkeypatch.setattr(ingestion, "receive", when_opened)
    return gate


def counted(receiver, name, **labels):
    return receiver.ctx.metrics.registry.get_sample_value(f"jurat_{name}_total", labels)


@pytest.mark.slow
async def test_a_store_that_is_down_asks_for_a_retry_and_the_exporter_obeys(receiver, db, tmp_path, caplog):
    async with aclosing(Database(f"sqlite:///{tmp_path}/unmounted/jurat.db")) as receiver.ctx.db:
        error = await call(receiver.url, KEY, b"")
        status = status_pb2.Status.FromString(error.trailing_metadata()["grpc-status-details-bin"])
        assert status.details[0].Unpack(retry := error_details_pb2.RetryInfo())
        assert (error.code(), status.code, retry.retry_delay.seconds) == (StatusCode.UNAVAILABLE, 14, 2)
        exporting = asyncio.create_task(export_a_run(receiver.url, KEY))
        await until(lambda: "retrying in 2.00s" in caplog.text)
        receiver.ctx.db = db
    assert await exporting
    assert counted(receiver, "otlp_records", result="stored") == 1
    assert counted(receiver, "http_requests", method="POST", route=METHODS["traces"], status="503") >= 2


async def test_an_export_is_stored_though_its_exporter_has_stopped_waiting(receiver, held):
    sending = asyncio.create_task(call(receiver.url, KEY, support_run().body()))
    await held.reached.wait()
    sending.cancel()
    await asyncio.wait([sending])
    await call(receiver.url, "wrong", b"")  # The server has by now seen the cancellation.
    held.opened.set()
    assert await until(lambda: counted(receiver, "otlp_records", result="stored")) == 4


async def test_stopping_refuses_new_exports_and_answers_those_in_progress(receiver, held):
    sending = asyncio.create_task(call(receiver.url, KEY, support_run().body()))
    await held.reached.wait()
    stopping = asyncio.create_task(receiver.stop())

    async def refuses():
        return (await call(receiver.url, None, b"")).code() is StatusCode.UNAVAILABLE

    await until(refuses)
    held.opened.set()
    assert await sending == b""
    await stopping


async def test_an_export_that_outlasts_the_stop_is_told_to_retry(receiver, held, monkeypatch):
    monkeypatch.setattr("server.grpc_port.STOP_GRACE_SECONDS", 0.01)
    sending = asyncio.create_task(call(receiver.url, KEY, support_run().body()))
    await held.reached.wait()
    await receiver.stop()
    assert (await sending).code() in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)


async def test_a_port_is_not_shared_with_another_grpc_server():
    busy = socket.create_server(("127.0.0.1", 0), reuse_port=True)
    with busy, pytest.raises(JuratError, match="JURAT_GRPC_PORT"):
        async with served_grpc(None, busy, busy.getsockname()[1]):
            pass


@pytest.mark.parametrize("role", ["dev", "serve"])
async def test_a_busy_port_is_reported_before_anything_starts(unstarted, command, role):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as busy:
        ran = await command(role, "--port", 0, JURAT_GRPC_PORT=str(busy.getsockname()[1]))
    assert ran.code == 1
    assert re.fullmatch(r"Error: Cannot listen .* in use\. .* with JURAT_GRPC_PORT\.\n", ran.err)
    assert not (unstarted.folder / "data").exists()


@pytest.mark.slow
async def test_serve_opens_the_port_only_if_told_and_keeps_what_it_acknowledged(unstarted):
    await migrate(unstarted.db)
    unstarted.configure(bootstrap_key=KEY, log_level="debug")
    plain = await unstarted.start("serve")
    assert unstarted.grpc_url is None
    assert "start Jurat with JURAT_GRPC_PORT" in (await call(plain.url, KEY, b"")).details()

    unstarted.configure(grpc_port=0)
    killed = await unstarted.start("serve")
    run_id = await export_a_run(unstarted.grpc_url, KEY)
    await killed.kill()
    unstarted.configure(grpc_port=unstarted.grpc_url.rpartition(":")[2])
    restarted = await unstarted.start("serve")
    assert (await Jurat(unstarted, KEY).get(f"/runs/{run_id}"))["step_count"] == 1
    assert await export_a_run(unstarted.grpc_url, KEY)
    assert [await plain.stop(), await restarted.stop()] == [0, 0]
    assert KEY not in unstarted.logs()
    assert {line["level"] for line in log_lines(unstarted)} <= {"debug", "info"}
