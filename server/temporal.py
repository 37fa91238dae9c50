"""Connecting to Temporal."""

import asyncio
import functools
import logging
from pathlib import Path

import structlog
from temporalio.client import Client, TLSConfig
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter

from clients.temporal import Orchestrator, TemporalUnavailable
from jurat.errors import JuratError
from server.settings import Settings

log = structlog.get_logger(__name__)

_PATIENCE_SECONDS = 30


async def connect(settings: Settings, lazy: bool = False) -> Orchestrator:
    """A lazy client connects on first use, so that the API takes traces while Temporal is down."""
    address, key = settings.require_temporal(), settings.temporal_api_key
    try:
        client = await Client.connect(
            address,
            namespace=settings.temporal_namespace,
            api_key=key.get_secret_value() if key else None,
            tls=_tls(settings),
            runtime=_runtime(),
            lazy=lazy,
        )
    except (RuntimeError, ValueError) as error:
        if lazy or isinstance(error, ValueError):
            raise JuratError(
                f"Cannot set up a connection to {address}. Check JURAT_TEMPORAL_ADDRESS and the TLS settings."
            ) from None
        raise TemporalUnavailable("UNAVAILABLE") from None
    return Orchestrator(client, settings.temporal_task_queue)


async def connect_when_up(settings: Settings, stop: asyncio.Event | None = None) -> Orchestrator:
    """Waits a while, since Temporal may be starting too."""
    deadline = asyncio.get_running_loop().time() + _PATIENCE_SECONDS
    while True:
        try:
            orchestrator = await connect(settings)
            await orchestrator.ping()
            return orchestrator
        except TemporalUnavailable as error:
            if asyncio.get_running_loop().time() > deadline or (stop and stop.is_set()):
                raise JuratError(
                    f"Temporal at {settings.temporal_address} does not serve the namespace "
                    f"{settings.temporal_namespace} ({error}). Start it, or correct JURAT_TEMPORAL_ADDRESS "
                    "and JURAT_TEMPORAL_NAMESPACE."
                ) from None
            log.warning("waiting for Temporal", address=settings.temporal_address, status=str(error))
            await asyncio.sleep(1)


def _tls(settings: Settings) -> TLSConfig | bool:
    files = (settings.temporal_ca_file, settings.temporal_cert_file, settings.temporal_key_file)
    if not any(files):
        return settings.temporal_tls or settings.temporal_api_key is not None
    if bool(settings.temporal_cert_file) != bool(settings.temporal_key_file):
        raise JuratError("JURAT_TEMPORAL_CERT_FILE and JURAT_TEMPORAL_KEY_FILE go together. Set both.")
    authority, certificate, key = (_read(file) if file else None for file in files)
    return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise JuratError(f"Cannot read {file}, for TLS to Temporal: {error.strerror}.") from None


@functools.cache
def _runtime() -> Runtime:
    """The SDK's Rust core would otherwise print plain text among the JSON logs."""
    forwarding = LogForwardingConfig(logging.getLogger("temporalio.core"), prepend_target_on_message=False)
    logs = LoggingConfig(TelemetryFilter(core_level="ERROR", other_level="ERROR"), forwarding)
    return Runtime(telemetry=TelemetryConfig(logging=logs))
