"""Serving OTLP over gRPC, on a port of its own. gRPC is imported only if a port is set."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from engine.traces import limits
from jurat.errors import JuratError
from server.http import STOP_GRACE_SECONDS
from server.process import GRPC_PORT_SETTING, address_of
from services.context import Context

_OPTIONS = (
    # With gRPC's default, a second server would share a busy port and take some of its exports.
    ("grpc.so_reuseport", 0),
    # It applies after decompression too.
    ("grpc.max_receive_message_length", limits.REQUEST_BYTES),
)


@asynccontextmanager
async def served_grpc(
    context: Context, listener: socket.socket, port: int | None
) -> AsyncIterator[int | None]:
    """Serves on the host of the HTTP `listener`, and gives the port that it took. With no port, it is off."""
    if port is None:
        yield None
        return
    # Every child of this process runs a new program at once, so gRPC need not stop its threads for a fork.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    # gRPC's own log lines are not JSON, and may quote a request's headers.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    import grpc

    from api.otlp.grpc_receiver import GrpcReceiver

    async with aclosing(GrpcReceiver(context)) as receiver:
        server = grpc.aio.server(handlers=[receiver], options=_OPTIONS)
        address = address_of(listener, port)
        try:
            port = server.add_insecure_port(address)
        except RuntimeError:
            raise JuratError(
                f"Cannot listen on {address}. "
                f"Stop what is using it, or choose another with {GRPC_PORT_SETTING}."
            ) from None
        try:
            await server.start()
            yield port
        finally:
            await server.stop(STOP_GRACE_SECONDS)
