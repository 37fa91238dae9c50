"""The whole of Jurat in one process. It embeds whichever of the database and Temporal is not configured."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from jurat.errors import JuratError
from server.embedded.lock import exclusive
from server.embedded.server import EmbeddedTemporal, embedded_temporal
from server.process import url_of
from server.settings import Settings

if TYPE_CHECKING:
    from store.database import Database

KEY_FILE = "key"


class ProcessRole:
    """A part of the process that runs until told to stop, and can then start again."""

    def __init__(self, run: Callable[[asyncio.Event], Awaitable[None]], ended: asyncio.Event) -> None:
        self._run, self._ended = run, ended
        self.start()

    def start(self) -> None:
        self._stop = stop = asyncio.Event()
        self._task = asyncio.ensure_future(self._run(stop))
        self._task.add_done_callback(lambda _: None if stop.is_set() else self._ended.set())

    async def stop(self) -> None:
        self._stop.set()
        await self._task


@dataclass(frozen=True)
class LocalJurat:
    url: str
    grpc_url: str | None
    key: str
    key_is_new: bool
    temporal_ui_url: str | None
    worker: ProcessRole
    db: "Database"


@asynccontextmanager
async def local_jurat(
    settings: Settings, listener: socket.socket, stop: asyncio.Event, grpc_port: int | None = None
) -> AsyncIterator[LocalJurat]:
    """Sets `stop` if one of its parts dies, and raises that failure on leaving.

    `grpc_port` is not read from the settings, since the demo and experiments may run beside a `jurat dev`.
    """
    async with AsyncExitStack() as stack:
        stack.enter_context(exclusive(settings.data_dir))
        # Temporal's start and these imports each take over a second, so they overlap.
        importing = asyncio.create_task(asyncio.to_thread(import_module, "server.roles"))
        found = {"public_url": settings.public_url or url_of(listener)}
        if not settings.temporal_address:
            server = await stack.enter_async_context(
                embedded_temporal(settings.data_dir / "temporal", settings.temporal_namespace)
            )
            stack.push_async_callback(ProcessRole(lambda done: _watch(server, done), stop).stop)
            found |= {"temporal_address": server.address, "temporal_ui_url": server.ui_url}
        settings = settings.model_copy(update=found)
        await importing
        from server import database, http, temporal, wiring, worker
        from server.grpc_port import served_grpc

        db = await stack.enter_async_context(database.opened(settings, migrating=True))
        key, key_is_new = await _local_key(db, settings)
        orchestrator = await temporal.connect_when_up(settings, stop)
        await worker.prepare_namespace(orchestrator)
        context = await stack.enter_async_context(wiring.api_context(settings, db, orchestrator))
        grpc_port = await stack.enter_async_context(served_grpc(context, listener, grpc_port))
        # The API goes first, or the worker's slow imports would hold up its start.
        serving = ProcessRole(lambda done: http.serve(context, listener, grpc_port, done), stop)
        working = ProcessRole(lambda done: worker.work(settings, context, done), stop)
        stack.push_async_callback(working.stop)
        stack.push_async_callback(serving.stop)
        grpc_url = url_of(listener, grpc_port) if grpc_port else None
        yield LocalJurat(url_of(listener), grpc_url, key, key_is_new, settings.temporal_ui_url, working, db)


async def _watch(server: EmbeddedTemporal, done: asyncio.Event) -> None:
    waits = [asyncio.ensure_future(each) for each in (server.exited(), done.wait())]
    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    for wait in waits:
        wait.cancel()
    if not done.is_set():
        raise JuratError(
            f"The embedded Temporal has ended; {server.log} may say why. Start again to carry on."
        )


async def _local_key(db: "Database", settings: Settings) -> tuple[str, bool]:
    """The configured key, or else one that is kept in the data folder for the client commands."""
    from server.database import bootstrap
    from store.tenancy import keys

    if settings.bootstrap_key:
        await bootstrap(db, settings)
        return settings.bootstrap_key.get_secret_value().strip(), False
    file = settings.data_dir / KEY_FILE
    file.touch(mode=0o600)
    async with db.read() as conn:
        if await keys.authenticate(conn, kept := file.read_text().strip()):
            return kept, False
    invented = await bootstrap(db, settings, even_if_keys_exist=True)
    assert invented is not None
    file.write_text(invented)
    return invented, True
