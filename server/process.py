"""What a server command does around its work: its port, its logs and its signals."""

import asyncio
import os
import signal
import socket
from collections.abc import Awaitable, Callable
from typing import TypeVar

import uvloop

from clients.logs import configure_logs
from jurat.errors import JuratError

Answer = TypeVar("Answer")

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRPC_PORT_SETTING = "JURAT_GRPC_PORT"


def listen(host: str, port: int, grpc_port: int | None = None) -> socket.socket:
    """Bound first of all, so that a busy port is reported before anything else has started.

    gRPC must bind its own socket later, so `grpc_port` is only tried.
    """
    listener = _bind(host, port, "--port")
    if grpc_port:
        _bind(host, grpc_port, GRPC_PORT_SETTING).close()
    return listener


def _bind(host: str, port: int, option: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise JuratError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            f"Stop what is using it, or choose another with {option}."
        ) from None
    # Accepted connections inherit this. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket, port: int | None = None) -> str:
    """The listener's `host:port`, or that of another port on its host."""
    host, own_port, *_ = listener.getsockname()
    host = f"[{host}]" if ":" in host else host
    return f"{host}:{own_port if port is None else port}"


def url_of(listener: socket.socket, port: int | None = None) -> str:
    return f"http://{address_of(listener, port)}"


def run(main: Callable[[asyncio.Event], Awaitable[Answer]], log_level: str) -> Answer:
    """A first signal sets the event. A second gives up on stopping gracefully, but still cleans up."""

    async def until_signalled() -> Answer:
        stop, task = asyncio.Event(), asyncio.current_task()
        for number in _SIGNALS:
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancel() if task and stop.is_set() else stop.set()
            )
        return await main(stop)

    configure_logs(log_level)
    try:
        return uvloop.run(until_signalled())
    except asyncio.CancelledError:
        raise JuratError(
            "Stopped before the work in hand had ended. The next start resumes it.", 130
        ) from None
