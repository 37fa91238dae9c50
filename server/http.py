"""The API role: uvicorn on a socket that is already bound."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from api.app import create_app
from api.otlp.wrong_port import WrongPort
from services.context import Context

STOP_GRACE_SECONDS = 3
_HTTP2_PREFACE = b"PRI * HTTP/2.0"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles them, so that its other parts stop too."""
        yield


def _protocol(grpc_port: int | None) -> type[asyncio.Protocol]:
    """uvicorn's own, except that a connection which opens as HTTP/2 is told that this is the wrong port."""

    class Protocol(AutoHTTPProtocol):  # type: ignore[misc,valid-type]
        _is_new = True
        _wrong_port: WrongPort | None = None

        def data_received(self, data: bytes) -> None:
            if self._is_new and data.startswith(_HTTP2_PREFACE):
                self._wrong_port = WrongPort(self.transport, grpc_port)
            self._is_new = False
            if self._wrong_port:
                self._wrong_port.data_received(data)
            else:
                super().data_received(data)

    return Protocol


async def serve(
    context: Context, listener: socket.socket, grpc_port: int | None, stop: asyncio.Event
) -> None:
    config = uvicorn.Config(
        create_app(context),
        http=_protocol(grpc_port),
        log_config=None,
        # A URL may hold a session key.
        access_log=False,
        lifespan="off",
        # Longer than clients keep an idle connection, so that it is they who close it.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=STOP_GRACE_SECONDS,
    )
    server = _Server(config)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(server.serve([listener]))
        await stop.wait()
        server.should_exit = True
