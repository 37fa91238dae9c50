"""The production roles, each a process of its own."""

import asyncio
import socket

from server import database, http, temporal, worker
from server.grpc_port import served_grpc
from server.process import url_of
from server.settings import Settings
from server.wiring import api_context


async def serve(settings: Settings, listener: socket.socket, stop: asyncio.Event) -> None:
    orchestrator = await temporal.connect(settings, lazy=True)
    async with (
        database.opened(settings) as db,
        api_context(settings, db, orchestrator) as context,
        served_grpc(context, listener, settings.grpc_port) as grpc_port,
    ):
        if invented := await database.bootstrap(db, settings):
            print(f"The first API key, shown only this once: {invented}", flush=True)
        if grpc_port:
            print(f"Jurat is serving OTLP over gRPC at {url_of(listener, grpc_port)}", flush=True)
        print(f"Jurat is serving at {url_of(listener)}", flush=True)
        await http.serve(context, listener, grpc_port, stop)


async def work(settings: Settings, stop: asyncio.Event) -> None:
    settings.require_temporal()
    async with database.opened(settings) as db:
        orchestrator = await temporal.connect_when_up(settings, stop)
        await worker.prepare_namespace(orchestrator)
        async with api_context(settings, db, orchestrator) as shared:
            await worker.work(settings, shared, stop)
