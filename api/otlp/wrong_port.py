"""Tells a gRPC exporter that has reached the HTTP port what to change.

gRPC needs HTTP/2, and its clients show nothing of an HTTP/1 reply but its status.
"""

import asyncio
from contextlib import suppress

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived
from h2.exceptions import H2Error, StreamClosedError

_UNIMPLEMENTED = "12"
"""A code that exporters do not retry."""


class WrongPort:
    """An HTTP/2 connection that refuses every request."""

    def __init__(self, transport: asyncio.Transport, grpc_port: int | None) -> None:
        other = (
            f"send gRPC to Jurat's port {grpc_port} (JURAT_GRPC_PORT)"
            if grpc_port
            else "start Jurat with JURAT_GRPC_PORT=4317 and send gRPC to that port"
        )
        self._advice = (
            "This is Jurat's HTTP port, which does not take gRPC. "
            f"Use an OTLP/HTTP exporter (OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf), or {other}."
        )
        self._http2 = H2Connection(H2Configuration(client_side=False))
        self._transport = transport
        self._http2.initiate_connection()

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._http2.receive_data(data):
                if isinstance(event, RequestReceived):
                    self._refuse(event)
            # The bodies are thrown away, but later requests must not be left waiting for room to send.
            self._http2.increment_flow_control_window(len(data))
        except H2Error:
            self._transport.close()
        else:
            self._transport.write(self._http2.data_to_send())

    def _refuse(self, request: RequestReceived) -> None:
        # gRPC's refusals have the status 200, from which any other client would take its export as stored.
        headers = [(":status", "505")]
        if dict(request.headers).get(b"content-type", b"").startswith(b"application/grpc"):
            headers = [
                (":status", "200"),
                ("content-type", "application/grpc"),
                ("grpc-status", _UNIMPLEMENTED),
                ("grpc-message", self._advice),
            ]
        with suppress(StreamClosedError):
            self._http2.send_headers(request.stream_id, headers, end_stream=True)
            self._http2.reset_stream(request.stream_id)
